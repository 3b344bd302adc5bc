"""Composes the four deployments behind the ingress."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
import yaml
from fastapi import FastAPI
from ray import serve
from ray.exceptions import RayError
from ray.serve.context import _get_global_client

from components.errors import InputError, JobError
from components.settings import ModelChoice
from ray_jobs.cluster import Cluster
from serving.batches import send_tensors_as_arrays
from serving.deployments import Classifier, Encoder, Generator, Proxy, RemoteModels, Retriever
from serving.guards import KEY_VARIABLE, api_key
from serving.routes import make_api
from serving.service import MAX_REQUESTS, Service

NAME = "rayphrase"
CONFIG = Path(__file__).with_name("config.yaml")
CPUS_A_SET = 2  # for one replica of everything
HEALTH_SECONDS = 5


@serve.deployment(
    max_ongoing_requests=2 * MAX_REQUESTS,
    max_queued_requests=2 * MAX_REQUESTS,
    backpressure_config={"status_code": 429, "retry_after_s": 5},
    logging_config={"enable_access_log": False},
)
@serve.ingress()
class Ingress:
    def __init__(self, *handles: Any) -> None:
        send_tensors_as_arrays()
        # Asked of Serve itself, since a config file sets the host where the app cannot see it.
        self.key = api_key(_get_global_client().http_config.host or "")
        self.handles = handles

    def __serve_build_asgi_app__(self) -> FastAPI:
        return make_api(Service(RemoteModels(*map(Proxy, self.handles))), self.key, self.ready)

    async def ready(self) -> bool:
        calls = [handle.ready.remote() for handle in self.handles]
        try:
            async with asyncio.timeout(HEALTH_SECONDS):
                return all([await call for call in calls])
        except (TimeoutError, RayError):
            for call in calls:
                call.cancel()
            return False


def build(args: dict[str, Any]) -> Any:
    """The entry point for `serve deploy`. The file's own resources then replace the defaults."""
    models = dict(args)
    threads = models.pop("threads", CPUS_A_SET)
    return graph(ModelChoice.of(**models), threads, default_options())


def default_options() -> dict[str, dict[str, Any]]:
    (application,) = yaml.safe_load(CONFIG.read_bytes())["applications"]
    return {options.pop("name"): options for options in application["deployments"]}


def graph(choice: ModelChoice, threads: int, options: dict[str, dict[str, Any]]) -> Any:
    choice.check_encoders()
    models: tuple[Any, ...] = (Encoder, Retriever, Generator, Classifier)
    bound = [model.options(**options[model.name]).bind(choice, threads) for model in models]
    return Ingress.options(**options["Ingress"]).bind(*bound)  # type: ignore[attr-defined]


def fitted_options(cpus: int, gpu: bool) -> dict[str, dict[str, Any]]:
    """No more replicas than all fit at once: a waiting one would take a dead one's place."""
    if cpus < CPUS_A_SET:
        raise InputError(f"The service needs {CPUS_A_SET} CPUs, and Ray has {cpus}; give it more.")
    options = default_options()
    sets = min(cpus // CPUS_A_SET, int(ray.cluster_resources()["GPU"]) if gpu else cpus)
    for name, each in options.items():
        if scaling := each.get("autoscaling_config"):
            scaling["max_replicas"] = min(scaling["max_replicas"], sets)
            each["ray_actor_options"]["num_gpus"] = 0.25 * gpu
        elif key := os.environ.get(KEY_VARIABLE):
            options[name]["ray_actor_options"]["runtime_env"] = {"env_vars": {KEY_VARIABLE: key}}
    return options


@contextmanager
def serving(choice: ModelChoice, host: str, port: int, cluster: Cluster) -> Iterator[None]:
    """The service answers within this block."""
    api_key(host)
    if not cluster.address:
        choice.download()
    with cluster.session():
        cpus = int(ray.cluster_resources().get("CPU", 0))
        options = fitted_options(cpus, cluster.staff(choice.device, 1).gpu)
        logging.getLogger("ray.serve").setLevel(logging.ERROR)
        try:
            start(graph(choice, CPUS_A_SET, options), host, port)
            yield
        finally:
            if cluster.address:  # where others may have applications too
                serve.delete(NAME)
            else:
                serve.shutdown()


def start(application: Any, host: str, port: int) -> None:
    try:
        serve.start(http_options={"host": host, "port": port}, proxy_location="HeadOnly")
        serve.run(application, name=NAME)
    except (RayError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[-1]
        raise JobError(f"The service did not start on {host}:{port}. {cause}") from error
