"""What the pipeline asks of its models, whether they run in this process or elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from components.text.spans import Span

MEANING, INTENT = 0, 1  # the two questions that the classifier answers about a pair


class Encoded(NamedTuple):
    text: str
    vector: Tensor  # unit length
    states: Tensor  # one row a token


def vectors_of(encoded: Sequence[Encoded]) -> Tensor:
    return torch.stack([each.vector for each in encoded])


class Sampling(NamedTuple):
    top_k: int = 50
    top_p: float = 0.95
    temperature: float = 1.0


class Request(NamedTuple):
    prompt: str
    embedding: Tensor
    samples: int
    like: str  # a text of about the length that an answer should have
    sampling: Sampling


class EntityFinder(Protocol):
    def find(self, sentences: Sequence[str]) -> list[list[Span]]: ...


class TextEncoder(Protocol):
    def encode(self, texts: Sequence[str]) -> list[Encoded]: ...

    def disturb(self, texts: Sequence[str], dropout: float, seed: int) -> Tensor: ...


class ExemplarRetriever(Protocol):
    def transfers(self, wanted: Sequence[tuple[Encoded, int]]) -> list[list[Tensor]]: ...


class TextGenerator(Protocol):
    def generate(self, requests: Sequence[Request], seed: int) -> list[list[str]]: ...


class PairClassifier(Protocol):
    def score(self, pairs: Sequence[tuple[Encoded, Encoded]], question: int) -> list[float]: ...


class Models(Protocol):
    @property
    def entities(self) -> EntityFinder: ...

    @property
    def encoder(self) -> TextEncoder: ...

    @property
    def retriever(self) -> ExemplarRetriever: ...

    @property
    def generator(self) -> TextGenerator: ...

    @property
    def classifier(self) -> PairClassifier: ...
