"""Who may call: holders of the key or, without one, this machine alone."""

import os
from hmac import compare_digest
from ipaddress import ip_address

from fastapi import HTTPException, Request

from components.errors import InputError

KEY_VARIABLE = "RAYPHRASE_API_KEY"
SHORTEST_KEY = 16


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def api_key(host: str) -> str | None:
    """The key, which a service that listens on `host` may need."""
    key = os.environ.get(KEY_VARIABLE)
    if not is_loopback(host) and len(key or "") < SHORTEST_KEY:
        raise InputError(
            f"Other machines could reach {host or 'every address'}; set {KEY_VARIABLE} to a secret "
            f"of {SHORTEST_KEY} characters or more."
        )
    return key or None


def check_caller(request: Request, key: str | None) -> None:
    if key:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        given = token if scheme.lower() == "bearer" else request.headers.get("x-api-key", "")
        if not compare_digest(given.encode("latin-1"), key.encode()):
            raise HTTPException(
                401, "Send the key as `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"}
            )
        return
    # A foreign page in the user's browser can reach loopback, but cannot forge these.
    origin = request.headers.get("origin", "").partition("://")[2]
    foreign = "origin" in request.headers and origin != request.url.netloc
    if foreign or not is_loopback(request.url.hostname):
        raise HTTPException(403, f"Call it at localhost, or set {KEY_VARIABLE}.")
