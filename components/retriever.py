"""Nearest neighbours with FAISS: rows of a class, and MCPG's exemplar pairs."""

from collections.abc import Callable, Sequence

import faiss
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from components.models.encoder import Encoded, Encoder, vectors_of
from components.text.words import english

Tagger = Callable[[str], list[str]]
ENCODE_AT_ONCE = 512


def nearest(queries: Tensor, vectors: Tensor, count: int) -> list[list[int]]:
    """For each query, the indices of the vectors with the highest inner product, best first."""
    count = min(count, len(vectors))
    found = faiss.knn(queries.numpy(), vectors.numpy(), count, faiss.METRIC_INNER_PRODUCT)[1]
    indices: list[list[int]] = found.tolist()
    return indices


def shapes(text: str) -> list[str]:
    """Stands in for part-of-speech tags: function words as they are, other words by shape."""
    return [token.lower_ if token.is_stop else token.shape_[:2] for token in english()(text)]


class Retriever:
    def __init__(
        self, exemplars: Sequence[tuple[str, str]], encoder: Encoder, tagger: Tagger = shapes
    ) -> None:
        self.exemplars, self.tagger = exemplars, tagger
        self.index = faiss.IndexFlatIP(encoder.width)
        self.shifts = torch.empty(len(exemplars), encoder.width)
        for start in range(0, len(exemplars), ENCODE_AT_ONCE):
            some = exemplars[start : start + ENCODE_AT_ONCE]
            p, q = (vectors_of(encoder.encode(side)) for side in zip(*some, strict=True))
            self.index.add(torch.nn.functional.normalize(p + q).numpy())
            self.shifts[start : start + len(some)] = q - p

    def transfers(self, source: Encoded, count: int) -> list[Tensor]:
        """MCPG's equation 4 for the nearest pairs: each leads away from the source's syntax."""
        if not self.exemplars:
            return []
        found = self.index.search(source.vector[None].numpy(), min(count, len(self.exemplars)))[1]
        tags, vectors = self.tagger(source.text), []
        for i in found[0]:
            p, q = (Levenshtein.distance(tags, self.tagger(side)) for side in self.exemplars[i])
            vectors.append(self.shifts[i] if p <= q else -self.shifts[i])
        return vectors
