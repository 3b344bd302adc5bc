"""What the plan's sample says about each class: the label check."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize

from components.plan import Plan
from components.protocols import Encoded, TextEncoder, vectors_of
from components.retriever import nearest
from components.text.prompts import label_name

PRIOR_WEIGHT, SUSPICIOUS_MARGIN = 1.5, 0.15
OUTLYING_SHARE, USUAL_LIKENESS = 0.1, 0.5


class Classes:
    def __init__(self, plan: Plan, encoder: TextEncoder) -> None:
        samples = {label: each.sample for label, each in plan.classes.items() if each.sample}
        self.labels = list(samples)
        self.index = {label: i for i, label in enumerate(samples)}
        self.names = {label: label_name(plan.classes[label].name) for label in samples}
        self.with_slots = {label for label in samples if plan.classes[label].has_slots}
        self.row_of = {(label, text): row for label, rows in samples.items() for row, text in rows}
        texts = [*filter(None, self.names.values()), *(text for _, text in self.row_of)]
        encoded = dict(zip(texts, encoder.encode(texts), strict=True))
        self.rows = {label: [encoded[text] for _, text in rows] for label, rows in samples.items()}
        # A name that means something counts as one more example of its class.
        self.members = [
            vectors_of([*rows, *([encoded[name]] if name else [])])
            for rows, name in zip(self.rows.values(), self.names.values(), strict=True)
        ]

    @cached_property
    def centres(self) -> Tensor:
        return normalize(torch.stack([members.sum(0) for members in self.members]))

    @cached_property
    def whitening(self) -> Tensor:
        """Shrinks the directions in which rows of one class differ, such as their phrasing.

        The fewer the rows, the less that estimate is trusted.
        """
        spread = torch.cat([members - members.mean(0) for members in self.members]).double()
        variances, directions = torch.linalg.eigh(spread.T @ spread)
        prior = PRIOR_WEIGHT * variances.sum() / len(spread) + 1e-6
        whitening: Tensor = (directions * (variances + prior).rsqrt()).float()
        return whitening

    @cached_property
    def whitened_centres(self) -> Tensor:
        return normalize(torch.stack([normalize(m @ self.whitening).sum(0) for m in self.members]))

    @cached_property
    def spacing(self) -> Tensor:
        """The usual distance from a class's centre to the next."""
        likeness = (self.whitened_centres @ self.whitened_centres.T).fill_diagonal_(-1)
        return (1 - likeness.amax(1)).median().clamp_min(0.01)

    def whitened(self, texts: Sequence[Encoded]) -> Tensor:
        return normalize(vectors_of(texts) @ self.whitening)

    def margins(self, texts: Sequence[Encoded], labels: Sequence[str | None]) -> list[float]:
        """How much nearer each text is to its own class's centre than to any other, in spacings."""
        if len(self.labels) < 2 or not texts:
            return [1.0] * len(texts)
        likeness = self.whitened(texts) @ self.whitened_centres.T / self.spacing
        own = torch.tensor([self.index[label] for label in labels if label is not None])[:, None]
        return (
            likeness.gather(1, own)[:, 0] - likeness.scatter(1, own, -torch.inf).amax(1)
        ).tolist()

    def neighbours(self, label: str, text: Encoded, count: int) -> list[Encoded]:
        rows, vectors = self.rows[label], self.members[self.index[label]]
        return [rows[i] for i in nearest(text.vector[None], vectors[: len(rows)], count)[0]]

    def looks_like(self, label: str | None, text: Encoded) -> str | None:
        """Another class that an input row is much nearer to than to the rest of its own."""
        if label is None or len(members := self.members[self.index[label]]) < 3:
            return None
        rest = members.sum(0) - text.vector * ((label, text.text) in self.row_of)
        likeness = self.centres @ text.vector
        likeness[self.index[label]] = normalize(rest, dim=0) @ text.vector + SUSPICIOUS_MARGIN
        best = self.labels[int(likeness.argmax())]
        return None if best == label else best

    def nearest_classes(self, texts: Sequence[Encoded]) -> list[str | None]:
        """None for a text that lies further from every class than nearly all input rows do."""
        if not self.labels or not texts:
            return [None] * len(texts)
        found = nearest(self.whitened(texts), self.whitened_centres, 1)
        return [
            self.labels[i] if text.vector @ self.centres[i] >= self.least_likeness else None
            for text, (i,) in zip(texts, found, strict=True)
        ]

    @cached_property
    def least_likeness(self) -> float:
        to_the_rest = [
            (normalize(members.sum(0) - members) * members).sum(1)[: len(rows)]
            for members, rows in zip(self.members, self.rows.values(), strict=True)
            if len(rows) > 1
        ]
        return (
            float(torch.cat(to_the_rest).quantile(OUTLYING_SHARE))
            if to_the_rest
            else USUAL_LIKENESS
        )
