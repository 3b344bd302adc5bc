"""The one place that starts or joins Ray."""

import logging
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Protocol
from unittest.mock import patch

import ray
from ray._private import ray_constants, services, state

from components.errors import InputError, JobError

# Workers inherit these. They then reuse freed tensors, get huge pages for new ones, and leave
# a core to others while they wait.
TUNING = {
    "OMP_WAIT_POLICY": "PASSIVE",
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_ARENA_MAX": "1",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
QUIET = {"RAY_USAGE_STATS_ENABLED": "0"}
# How long to wait for a free CPU: on a cluster of a fixed size, and on one that starts machines.
PATIENCE, AUTOSCALING_PATIENCE = 60, 1200


class Staff(NamedTuple):
    workers: int
    gpu: bool  # whether each takes one


class Watcher(Protocol):
    """Hears how a job is going."""

    def advance(self, done: float) -> None: ...

    def say(self, message: str) -> None: ...


@dataclass(frozen=True)
class Cluster:
    address: str | None = None
    workers: int | None = None

    @classmethod
    def of(cls, address: str | None, workers: int | None) -> "Cluster":
        """Under `ray job submit`, the job's own cluster."""
        submitted = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
        return cls(address or (os.environ.get("RAY_ADDRESS") if submitted else None), workers)

    @contextmanager
    def session(self) -> Iterator[None]:
        """Join the cluster at `address`, or run a private one that talks only on loopback."""
        if ray.is_initialized():
            yield
            return
        with TemporaryDirectory(prefix="rayphrase-") as home, self.environment():
            # Ray puts the current folder on its workers' path, where a user's own `components`
            # package would hide ours.
            with chdir(home), quiet_api_server(Path(home)), muted():
                self.start()
            try:
                yield
            finally:
                ray.shutdown()

    @contextmanager
    def environment(self) -> Iterator[None]:
        # Ray's core would print a false alarm about every Ray Data worker that may restart.
        variables = TUNING | {"RAY_BACKEND_LOG_LEVEL": "fatal"} | dict(os.environ) | QUIET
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

    def staff(self, device: str | None, gigabytes_each: float) -> Staff:
        """By default, as many workers as there is room for now. Returns once one could start."""
        present, growth = (
            ray.cluster_resources(),
            state.state.get_max_resources_from_cluster_config(),
        )
        possible = present | (growth or {})
        gpu = device != "cpu" and (device is not None or "GPU" in present)
        kind = "GPU" if gpu else "CPU"

        def room(resources: dict[str, float]) -> int:
            return int(min(resources.get(kind, 0), resources.get("CPU", 0)))

        if (self.workers or 1) > (most := room(possible)):
            raise InputError(
                f"Each worker needs a {kind}, and Ray has {most}; "
                + ("lower --workers." if most else "use another --device or cluster.")
            )
        trial = ray.util.placement_group([{"CPU": 1, kind: 1}])
        placed = trial.wait(AUTOSCALING_PATIENCE if growth else PATIENCE)
        ray.util.remove_placement_group(trial)
        if not placed:
            raise JobError(f"Other work holds every {kind} of the cluster; try again later.")
        fitting = int(present.get("memory", 0) / 2**30 / gigabytes_each)
        return Staff(self.workers or max(min(room(present), fitting), 1), gpu)


@contextmanager
def quiet_api_server(home: Path) -> Iterator[None]:
    """Ray's API server asks cloud metadata addresses unless its HOME holds a launcher's config."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {"HOME": str(home), "RAY_USAGE_STATS_REPORT_URL": "disabled"}
    start = patch.dict(os.environ, environment)(services.start_api_server)
    with patch.object(services, "start_api_server", start):
        yield


@contextmanager
def muted() -> Iterator[None]:
    """Ray's core announces its log level straight to the standard error descriptor."""
    sys.stderr.flush()
    with open(os.devnull, "w") as nowhere, open(os.dup(2), "w") as saved:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved.fileno(), 2)
