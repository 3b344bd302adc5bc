"""The one place that starts or joins Ray."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol
from unittest.mock import patch

import ray
from ray._private import ray_constants, services

from components.errors import InputError

# Workers inherit these. They then reuse freed tensors, and get huge pages for new ones.
ALLOCATOR = {
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


class Watcher(Protocol):
    """Hears how a job is going."""

    def advance(self, done: float) -> None: ...

    def say(self, message: str) -> None: ...


@dataclass(frozen=True)
class Cluster:
    address: str | None = None
    workers: int | None = None

    @contextmanager
    def session(self) -> Iterator[None]:
        """Join the cluster at `address`, or run a private one that talks only on loopback."""
        if ray.is_initialized():
            yield
            return
        with TemporaryDirectory(prefix="rayphrase-") as home, self.environment():
            # Ray puts the current folder on its workers' path, where a user's own `components`
            # package would hide ours.
            with chdir(home), quiet_api_server(Path(home)):
                self.start()
            try:
                yield
            finally:
                ray.shutdown()

    @contextmanager
    def environment(self) -> Iterator[None]:
        variables = ALLOCATOR | dict(os.environ) | {"RAY_USAGE_STATS_ENABLED": "0"}
        # Ray has already read these from the environment, on import.
        constants: dict[str, Any] = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": False}
        if not self.address:
            variables.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
            variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # listen on loopback alone
            constants["ENABLE_RAY_CLUSTER"] = False
        with patch.dict(os.environ, variables), patch.multiple(ray_constants, **constants):
            yield

    def start(self) -> None:
        try:
            ray.init(
                address=self.address or "local",
                include_dashboard=None if self.address else False,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
        except ConnectionError as error:
            raise InputError(
                f"No Ray cluster answers at {self.address}; check --address."
            ) from error

    def staff(self, device: str | None, gigabytes_each: float) -> tuple[int, bool]:
        """How many workers to run, and whether each takes a GPU."""
        resources = ray.cluster_resources()
        gpu = device != "cpu" and (device is not None or "GPU" in resources)
        kind = "GPU" if gpu else "CPU"
        room = int(min(resources.get(kind, 0), resources.get("CPU", 0)))
        if (self.workers or 1) > room:
            raise InputError(
                f"Each worker needs a {kind}, and Ray has {room}; "
                + ("lower --workers." if room else "use another --device or cluster.")
            )
        fitting = max(int(resources.get("memory", 0) / 2**30 / gigabytes_each), 1)
        return self.workers or min(room, fitting), gpu


@contextmanager
def quiet_api_server(home: Path) -> Iterator[None]:
    """Ray's API server asks cloud metadata addresses unless its HOME holds a launcher's config."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {"HOME": str(home), "RAY_USAGE_STATS_REPORT_URL": "disabled"}
    start = patch.dict(os.environ, environment)(services.start_api_server)
    with patch.object(services, "start_api_server", start):
        yield
