"""What the pipeline asks of its models, whether they run in this process or elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from components.models.encoder import Encoded
from components.models.generator import Request, Sampling
from components.text.spans import Span


class EntityFinder(Protocol):
    def find(self, sentences: Sequence[str]) -> list[list[Span]]: ...


class TextEncoder(Protocol):
    def encode(self, texts: Sequence[str]) -> list[Encoded]: ...

    def disturb(self, texts: Sequence[str], dropout: float, seed: int) -> Tensor: ...


class ExemplarRetriever(Protocol):
    def transfers(self, source: Encoded, count: int) -> list[Tensor]: ...


class TextGenerator(Protocol):
    def generate(
        self, requests: Sequence[Request], sampling: Sampling, seed: int
    ) -> list[list[str]]: ...


class PairClassifier(Protocol):
    def score(self, pairs: Sequence[tuple[Encoded, Encoded]], question: int) -> list[float]: ...


@dataclass(frozen=True)
class Models:
    entities: EntityFinder
    encoder: TextEncoder
    retriever: ExemplarRetriever
    generator: TextGenerator
    classifier: PairClassifier
