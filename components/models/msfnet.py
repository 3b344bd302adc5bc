"""MSF-Net: a Bi-GRU and LDA topics, fused with a pair's self-attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

PLACES = 64
FOLD_IN_STEPS, TOPIC_PRIOR = 8, 0.1
ALIGNMENT_SHARPNESS, OWN_SHARE = 12, 0.3


@dataclass(frozen=True)
class Shape:
    vocabulary: int
    word_width: int
    static: bool  # word vectors come from its own table, not from the encoder's token states
    topics: int = 32
    width: int = 128
    heads: int = 4
    dropout: float = 0.1


class Sentence(NamedTuple):
    words: Tensor  # vocabulary ids; 0 is unknown
    states: Tensor | None


class MSFNet(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.table = nn.Embedding(shape.vocabulary, shape.word_width) if shape.static else None
        self.word_topics = nn.Buffer(torch.zeros(shape.vocabulary, shape.topics))
        self.narrow = nn.Sequential(
            nn.LayerNorm(shape.word_width), nn.Linear(shape.word_width, width)
        )
        self.overlap, self.gap = nn.Linear(1, width), nn.Linear(2 * width, width)
        self.gru = nn.ModuleList(nn.GRU(width, width // 2, batch_first=True) for _ in range(2))
        self.segment, self.position = nn.Embedding(2, width), nn.Embedding(PLACES, width)
        nn.init.normal_(self.segment.weight, std=0.1)
        nn.init.normal_(self.position.weight, std=0.1)
        self.self_attention = nn.MultiheadAttention(width, shape.heads, batch_first=True)
        fused = width + shape.topics
        self.topic_attention = nn.MultiheadAttention(
            width, shape.heads, kdim=fused, vdim=fused, batch_first=True
        )
        self.feed_forward = nn.Sequential(
            nn.Linear(3 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(shape.dropout)
        self.head = nn.Sequential(nn.Linear(4 * width + 1, width), nn.GELU(), nn.Linear(width, 2))

    def forward(self, first: Sequence[Sentence], second: Sequence[Sentence]) -> Tensor:
        """Two logits a pair: for the same meaning, and for the same intent."""
        vectors, present, topics = self.read([*first, *second])
        share = (present / present.sum(1, keepdim=True))[..., None]
        means = (vectors * share).sum(1)
        # Each text meets the other of its pair, so that both sides share every weight.
        x = self.dropout(self.aligned(vectors, means, present))

        themed = torch.cat([self.bi_gru(x, present), topics[:, None].expand(-1, x.shape[1], -1)], 2)

        places = torch.arange(x.shape[1], device=x.device).clamp_max(PLACES - 1)
        x = x + self.position(places)
        own, theirs = (self.norms[0](x + segment) for segment in self.segment.weight)
        pair, absent = torch.cat([own, other(theirs)], 1), ~torch.cat([present, other(present)], 1)
        heard = self.self_attention(own, pair, pair, absent, need_weights=False)[0]
        x = self.norms[1](own + self.dropout(heard))

        found = self.topic_attention(x, other(themed), other(themed), ~other(present), False)[0]
        compared = self.feed_forward(torch.cat([x, found, x * found], 2))
        x = self.norms[2](x + found + self.dropout(compared))

        pooled = torch.cat([(x * share).sum(1), x.masked_fill(share == 0, -9).amax(1)], 1)
        (a, b), (mean_a, mean_b) = pooled.chunk(2), means.chunk(2)
        cosine = torch.cosine_similarity(mean_a, mean_b)[:, None]
        logits: Tensor = self.head(torch.cat([a + b, (a - b).abs(), 8 * cosine - 4], 1))
        return logits

    def aligned(self, vectors: Tensor, means: Tensor, present: Tensor) -> Tensor:
        """Each word, mostly as its difference from its match in the other text."""
        unit = nn.functional.normalize(vectors - means[:, None], dim=2)
        likeness = (unit @ other(unit).mT).masked_fill(~other(present)[:, None], -9)
        x = self.narrow(vectors)
        gap = x - (ALIGNMENT_SHARPNESS * likeness).softmax(2) @ other(x)
        x = OWN_SHARE * x + self.gap(torch.cat([gap, gap.abs()], 2))
        found: Tensor = x + self.overlap(4 * likeness.amax(2, keepdim=True) - 2)
        return found

    def read(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor, Tensor]:
        """Word vectors, which of them are not padding, and each sentence's topics."""
        device = self.word_topics.device
        words = pad_sequence([s.words for s in sentences], batch_first=True).to(device)
        rows = [s.words if s.states is None else s.states for s in sentences]
        lengths = torch.tensor([len(row) for row in rows], device=device)
        given = pad_sequence(rows, batch_first=True).to(device)
        vectors = self.table(given) if self.table else given.float()
        present = torch.arange(given.shape[1], device=device) < lengths[:, None]
        return vectors, present, self.topics(words)

    def topics(self, words: Tensor) -> Tensor:
        """Folds sentences into the trained LDA. Unknown words and padding belong to no topic."""
        likelihood = self.word_topics[words]
        mix = torch.ones_like(likelihood[:, 0])
        for _ in range(FOLD_IN_STEPS):
            assigned = nn.functional.normalize(likelihood * mix[:, None], p=1, dim=2)
            mix = nn.functional.normalize(assigned.sum(1) + TOPIC_PRIOR, p=1, dim=1)
        return mix

    def bi_gru(self, x: Tensor, present: Tensor) -> Tensor:
        # Reversing each sentence in place keeps padding last, and is faster than packing.
        places = torch.arange(x.shape[1], device=x.device)
        mirror = ((present.sum(1, keepdim=True) - 1 - places) % x.shape[1])[..., None]
        backward = self.gru[1](x.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        return torch.cat([self.gru[0](x)[0], backward], 2)


def other(both: Tensor) -> Tensor:
    return both.roll(len(both) // 2, 0)
