"""MSF-Net: a Bi-GRU and LDA topics, fused with a pair's self-attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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
    gru_width: int = 64  # in each direction
    alignment: bool = True  # ours, not the paper's
    topic_module: bool = True
    attention_module: bool = True


PUBLISHED: dict[str, Any] = {"gru_width": 200, "dropout": 0.3, "alignment": False}


class Sentence(NamedTuple):
    words: Tensor  # vocabulary ids; 0 is unknown
    states: Tensor | None

    @property
    def tokens(self) -> Tensor:
        return self.words if self.states is None else self.states


class MSFNet(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.table = nn.Embedding(shape.vocabulary, shape.word_width) if shape.static else None
        self.word_topics = nn.Buffer(torch.zeros(shape.vocabulary, shape.topics))
        self.narrow = nn.Sequential(
            nn.LayerNorm(shape.word_width), nn.Linear(shape.word_width, width)
        )
        themed = 2 * shape.gru_width + shape.topics if shape.topic_module else width
        if shape.alignment:
            self.overlap, self.gap = nn.Linear(1, width), nn.Linear(2 * width, width)
        if shape.topic_module:
            self.gru = nn.ModuleList(
                nn.GRU(width, shape.gru_width, batch_first=True) for _ in range(2)
            )
        if shape.attention_module:
            self.add_attention(width, themed)
        self.dropout = nn.Dropout(shape.dropout)
        pooled = 4 * (width if shape.attention_module else themed)
        self.head = nn.Sequential(nn.Linear(pooled + 1, width), nn.GELU(), nn.Linear(width, 2))

    def add_attention(self, width: int, themed: int) -> None:
        self.segment, self.position = nn.Embedding(2, width), nn.Embedding(PLACES, width)
        nn.init.normal_(self.segment.weight, std=0.1)
        nn.init.normal_(self.position.weight, std=0.1)
        self.self_attention = nn.MultiheadAttention(width, self.shape.heads, batch_first=True)
        self.topic_attention = nn.MultiheadAttention(
            width, self.shape.heads, kdim=themed, vdim=themed, batch_first=True
        )
        self.feed_forward = nn.Sequential(
            nn.Linear(3 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def forward(self, first: Sequence[Sentence], second: Sequence[Sentence]) -> Tensor:
        """Two logits a pair: for the same meaning, and for the same intent."""
        vectors, present, topics = self.read([*first, *second])
        share = (present / present.sum(1, keepdim=True))[..., None]
        means, shape = (vectors * share).sum(1), self.shape
        # Each text meets the other of its pair, so that both sides share every weight.
        x = self.aligned(vectors, means, present) if shape.alignment else self.narrow(vectors)
        themed = x = self.dropout(x)
        if shape.topic_module:
            topics = topics[:, None].expand(-1, x.shape[1], -1)
            themed = torch.cat([self.bi_gru(x, present), topics], 2)
        x = self.attended(x, themed, present) if shape.attention_module else themed

        pooled = torch.cat([(x * share).sum(1), x.masked_fill(share == 0, -9).amax(1)], 1)
        (a, b), (mean_a, mean_b) = pooled.chunk(2), means.chunk(2)
        cosine = torch.cosine_similarity(mean_a, mean_b)[:, None]
        logits: Tensor = self.head(torch.cat([a + b, (a - b).abs(), 8 * cosine - 4], 1))
        return logits

    def attended(self, x: Tensor, themed: Tensor, present: Tensor) -> Tensor:
        """Words attend to the whole pair, then to the other text's Bi-GRU states and topics."""
        places = torch.arange(x.shape[1], device=x.device).clamp_max(PLACES - 1)
        x = x + self.position(places)
        own, theirs = (self.norms[0](x + segment) for segment in self.segment.weight)
        pair, absent = torch.cat([own, other(theirs)], 1), ~torch.cat([present, other(present)], 1)
        heard = self.self_attention(own, pair, pair, absent, need_weights=False)[0]
        x = self.norms[1](own + self.dropout(heard))

        found = self.topic_attention(x, other(themed), other(themed), ~other(present), False)[0]
        compared = self.feed_forward(torch.cat([x, found, x * found], 2))
        x = self.norms[2](x + found + self.dropout(compared))
        return x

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
        rows = [s.tokens for s in sentences]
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
