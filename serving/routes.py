"""The HTTP face of the service."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from components.errors import InputError
from components.files.json_files import as_json
from serving import schemas
from serving.batches import ModelError
from serving.guards import check_caller
from serving.service import MAX_REQUESTS, Busy, Service

PAGE = Path(__file__).with_name("page.html")
Extension = Literal["csv", "tsv", "txt", "json", "jsonl", "ndjson", "yml", "yaml"]
REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The API key is missing or wrong."},
    413: {"description": f"The body is over {schemas.MAX_BODY:,} bytes."},
    429: {"description": "The queue is full; see Retry-After."},
}


def reply(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    # A lone surrogate becomes the escape that it arrived as.
    body = as_json(content).encode(errors="backslashreplace")
    return Response(body, status, headers, "application/json")


def make_api(service: Service, key: str | None, ready: Callable[[], Awaitable[bool]]) -> FastAPI:
    # The interactive docs would load their scripts from elsewhere.
    api = FastAPI(title="rayphrase", docs_url=None, redoc_url=None)

    async def guard(request: Request) -> None:
        check_caller(request, key)

    guards = [Depends(guard), Depends(HTTPBearer(auto_error=False))]
    api.include_router(work_routes(service), dependencies=guards)
    api.add_middleware(RequestBodyLimitMiddleware, max_body_size=schemas.MAX_BODY)
    for kind in (InputError, Busy, ModelError, RequestValidationError):
        api.add_exception_handler(kind, explain)

    @api.get("/", response_class=HTMLResponse)
    async def page() -> str:
        return PAGE.read_text(encoding="utf-8")

    @api.get("/healthz", responses={503: {"description": "A model is not loaded."}})
    async def health() -> Response:
        return reply({"ready": (up := await ready())}, 200 if up else 503)

    @api.get("/metrics", dependencies=guards)
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics), media_type=CONTENT_TYPE_LATEST)

    @api.middleware("http")
    async def timed(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        started, response = time.monotonic(), await answer(request)
        route = getattr(request.scope.get("route"), "path", "other")
        service.seconds.labels(route, response.status_code).observe(time.monotonic() - started)
        return response

    return api


def work_routes(service: Service) -> APIRouter:
    router = APIRouter(responses=REFUSALS)
    # More threads than the queue has places, so that a refusal never waits.
    threads = ThreadPoolExecutor(MAX_REQUESTS + 4)

    async def done(work: Callable[..., object], *arguments: object) -> Response:
        return reply(await asyncio.get_running_loop().run_in_executor(threads, work, *arguments))

    @router.post("/v1/paraphrase", response_model=schemas.ParaphraseResponse)
    async def paraphrase(asked: schemas.ParaphraseRequest) -> Response:
        return await done(service.paraphrase, asked)

    @router.post("/v1/augment", response_model=schemas.AugmentResponse)
    async def augment(asked: schemas.AugmentRequest) -> Response:
        return await done(service.augment, asked)

    @router.post("/v1/augment-file", response_model=schemas.FileResponse)
    async def augment_file(
        request: Request, extension: Extension, per_row: Annotated[schemas.Each, Query()] = 4
    ) -> Response:
        """The body is the file itself."""
        return await done(service.augment_file, await request.body(), extension, per_row)

    @router.post("/v1/match", response_model=schemas.MatchResponse)
    async def match(asked: schemas.MatchRequest) -> Response:
        return await done(service.match, asked)

    return router


async def explain(request: Request, error: Exception) -> Response:
    match error:
        case Busy():
            return reply({"detail": "The queue is full; try again."}, 429, {"Retry-After": "5"})
        case ModelError():
            return reply({"detail": "A model failed on this request."}, 500)
        case RequestValidationError():
            faults = [{k: each[k] for k in ("loc", "msg", "type")} for each in error.errors()[:10]]
        case _:
            faults = [{"loc": ["body"], "msg": str(error), "type": "value_error"}]
    return reply({"detail": faults}, 422)
