"""Joins the calls of different callers into one call of a model."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import ray
import torch
from ray import serve

MOST_CALLS = 64
logger = logging.getLogger("ray.serve")


class ModelError(RuntimeError):
    """Names only the kind of fault, since its message could quote a user's text."""


def send_tensors_as_arrays() -> None:
    """A pickled tensor is slow, and brings along all of the batch that it is a view of."""
    ray.util.register_serializer(
        torch.Tensor, serializer=torch.Tensor.numpy, deserializer=torch.tensor
    )


class Batched:
    """A replica's one model thread. Its event loop stays free for health checks."""

    def __init__(self, threads: int) -> None:
        send_tensors_as_arrays()
        self.thread = ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(threads,))

    async def ready(self) -> bool:
        return True

    async def call(self, method: str, items: Sequence[Any], *settings: Any) -> Any:
        found = await self.batch((method, settings, items))
        if isinstance(found, ModelError):
            raise found
        return found

    @serve.batch(max_batch_size=MOST_CALLS, batch_wait_timeout_s=0.005)
    async def batch(self, calls: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self.thread, self.answer, calls)

    def answer(self, calls: list[tuple[str, tuple[Any, ...], Sequence[Any]]]) -> list[Any]:
        answers: dict[int, Any] = {}
        for method, settings in dict.fromkeys(call[:2] for call in calls):
            alike = {i: call[2] for i, call in enumerate(calls) if call[:2] == (method, settings)}
            found = together(getattr(self, method), [*alike.values()], settings)
            answers.update(zip(alike, found, strict=True))
        return [answers[i] for i in range(len(calls))]


def together(
    model: Callable[..., Sequence[Any]], calls: list[Sequence[Any]], settings: Sequence[Any] = ()
) -> list[Any]:
    """Each call's results. After a fault each is run by itself, so that only its cause fails."""
    try:
        results = iter(model([item for items in calls for item in items], *settings))
        return [list(islice(results, len(items))) for items in calls]
    except Exception as error:
        if len(calls) == 1:
            logger.error("A request failed with %s.", kind := type(error).__name__)
            return [ModelError(kind)]
    return [found for items in calls for found in together(model, [items], settings)]
