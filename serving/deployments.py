"""The four models as deployments, and the blocking proxies through which they are called."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from ray import serve
from ray.exceptions import ActorDiedError, ActorUnavailableError
from torch import Tensor

from components.loading import Loader
from components.protocols import Encoded, Request
from components.settings import ModelChoice
from components.text.spans import Span
from serving.batches import MOST_CALLS, Batched

ATTEMPTS = 3
deployment = serve.deployment(
    max_ongoing_requests=2 * MOST_CALLS, logging_config={"enable_access_log": False}
)


@deployment
class Encoder(Batched):
    """Reads texts: their embeddings, and the names in them."""

    def __init__(self, choice: ModelChoice, threads: int) -> None:
        super().__init__(threads)
        models = Loader(choice)
        self.encode, self.disturb = models.encoder.encode, models.encoder.disturb
        self.find = models.entities.find


@deployment
class Retriever(Batched):
    def __init__(self, choice: ModelChoice, threads: int) -> None:
        super().__init__(threads)
        self.transfers = Loader(choice).retriever.transfers


@deployment
class Generator(Batched):
    def __init__(self, choice: ModelChoice, threads: int) -> None:
        super().__init__(threads)
        self.model = Loader(choice).generator

    def generate(self, seeded: Sequence[tuple[Request, int]]) -> list[list[str]]:
        """Callers that share a batch share the first one's seed."""
        return self.model.generate([request for request, _ in seeded], seeded[0][1])


@deployment
class Classifier(Batched):
    def __init__(self, choice: ModelChoice, threads: int) -> None:
        super().__init__(threads)
        self.score = Loader(choice).classifier.score


@dataclass(frozen=True)
class Proxy:
    handle: Any

    def call(self, method: str, items: Sequence[Any], *settings: Any, tries: int = ATTEMPTS) -> Any:
        """A call whose replica dies waits for the next one."""
        try:
            return self.handle.call.remote(method, items, *settings).result() if items else []
        except (ActorDiedError, ActorUnavailableError):
            if tries == 1:
                raise
        return self.call(method, items, *settings, tries=tries - 1)

    def find(self, sentences: Sequence[str]) -> list[list[Span]]:
        return list(self.call("find", sentences))

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        return list(self.call("encode", texts))

    def disturb(self, texts: Sequence[str], dropout: float, seed: int) -> Tensor:
        return torch.stack(self.call("disturb", texts, dropout, seed))

    def transfers(self, wanted: Sequence[tuple[Encoded, int]]) -> list[list[Tensor]]:
        return list(self.call("transfers", wanted))

    def generate(self, requests: Sequence[Request], seed: int) -> list[list[str]]:
        return list(self.call("generate", [(request, seed) for request in requests]))

    def score(self, pairs: Sequence[tuple[Encoded, Encoded]], question: int) -> list[float]:
        return list(self.call("score", pairs, question))


@dataclass(frozen=True)
class RemoteModels:
    encoder: Proxy
    retriever: Proxy
    generator: Proxy
    classifier: Proxy

    @property
    def entities(self) -> Proxy:
        return self.encoder
