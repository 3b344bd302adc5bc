"""Nearest neighbours with FAISS: rows of a class, and MCPG's exemplar pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import faiss
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from components.batching import groups
from components.files.places import Place
from components.models.folder import Trained, write_trained
from components.protocols import Encoded, TextEncoder, vectors_of
from components.text.words import english, spacy_pipeline

Tagger = Callable[[str], list[str]]
ENCODE_AT_ONCE = 512
EXACT_UP_TO, PROBED_SHARE = 20_000, 1 / 8


def nearest(queries: Tensor, vectors: Tensor, count: int) -> list[list[int]]:
    """For each query, the indices of the vectors with the highest inner product, best first."""
    count = min(count, len(vectors))
    found = faiss.knn(queries.numpy(), vectors.numpy(), count, faiss.METRIC_INNER_PRODUCT)[1]
    indices: list[list[int]] = found.tolist()
    return indices


def shapes(text: str) -> list[str]:
    """Stands in for part-of-speech tags: function words as they are, other words by shape."""
    return [token.lower_ if token.is_stop else token.shape_[:2] for token in english()(text)]


def parts_of_speech(spacy_model: str, text: str) -> list[str]:
    return [token.pos_ for token in spacy_pipeline(spacy_model)(text)]


def index_of(vectors: Tensor, exact: bool) -> Any:
    """Either every vector is compared, or those in the nearest of √n clusters."""
    clusters = round(len(vectors) ** 0.5)
    kind = "Flat" if exact else f"IVF{clusters},SQfp16"
    index: Any = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    if not exact:
        index.nprobe = max(round(clusters * PROBED_SHARE), 1)
        index.train(vectors.numpy())
    index.add(vectors.numpy())
    return index


@dataclass(frozen=True)
class Exemplars:
    pairs: Sequence[Sequence[str]]
    index: Any  # of each pair's mean embedding
    shifts: Tensor  # from its first text's embedding to its second's

    @classmethod
    def encode(cls, pairs: Sequence[tuple[str, str]], encoder: TextEncoder) -> "Exemplars":
        texts = (text for pair in pairs for text in pair)
        both = torch.cat([vectors_of(encoder.encode(t)) for t in groups(texts, ENCODE_AT_ONCE)])
        means = torch.nn.functional.normalize(both[::2] + both[1::2])
        index = index_of(means, exact=len(pairs) <= EXACT_UP_TO)
        return cls(pairs, index, (both[1::2] - both[::2]).half())

    @classmethod
    def load(cls, saved: Trained) -> "Exemplars":
        weights = saved.weights()
        index = faiss.deserialize_index(weights["index"].numpy())
        return cls(saved.config["pairs"], index, weights["shifts"])

    def save(self, folder: Place, encoder: str) -> None:
        weights = {"index": torch.tensor(faiss.serialize_index(self.index)), "shifts": self.shifts}
        write_trained(folder, "index", {"encoder": encoder, "pairs": self.pairs}, weights)


class Retriever:
    def __init__(self, exemplars: Exemplars | None, tagger: Tagger, gpu: bool = False) -> None:
        self.exemplars, self.tagger = exemplars, tagger
        if exemplars:
            self.index = exemplars.index
            if gpu and faiss.get_num_gpus():
                self.index = faiss.index_cpu_to_all_gpus(self.index)

    def transfers(self, wanted: Sequence[tuple[Encoded, int]]) -> list[list[Tensor]]:
        """MCPG's equation 4 for each text's nearest pairs: each leads away from its syntax."""
        if not self.exemplars or not wanted:
            return [[] for _ in wanted]
        sources, counts = zip(*wanted, strict=True)
        found = self.index.search(vectors_of(sources).numpy(), max(counts))[1].tolist()
        return [
            [self.transfer(tags, i) for i in nearby[:count] if i >= 0]
            for tags, count, nearby in zip(
                (self.tagger(source.text) for source in sources), counts, found, strict=True
            )
        ]

    def transfer(self, tags: list[str], pair: int) -> Tensor:
        assert self.exemplars
        p, q = (Levenshtein.distance(tags, self.tagger(t)) for t in self.exemplars.pairs[pair])
        return self.exemplars.shifts[pair].float() * (1 if p <= q else -1)
