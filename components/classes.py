"""What the plan's sample says about each class."""

from collections.abc import Sequence

import torch
from torch.nn.functional import normalize

from components.models.encoder import Encoded, vectors_of
from components.plan import Plan
from components.protocols import TextEncoder
from components.retriever import nearest
from components.text.prompts import label_name


class Classes:
    def __init__(self, plan: Plan, encoder: TextEncoder) -> None:
        self.index = {label: i for i, label in enumerate(plan.samples)}
        self.names = {label: label_name(plan.names[label]) for label in plan.samples}
        named = [name for name in self.names.values() if name]
        texts = [*named, *(text for sample in plan.samples.values() for text in sample)]
        encoded = dict(zip(texts, encoder.encode(texts), strict=True))
        self.rows = {label: [encoded[t] for t in sample] for label, sample in plan.samples.items()}
        # A name that means something counts as one more example of its class.
        self.centres = [
            normalize(vectors_of([*rows, *([encoded[name]] if name else [])]).sum(0), dim=0)
            for rows, name in zip(self.rows.values(), self.names.values(), strict=True)
        ]

    def margins(self, texts: Sequence[Encoded], labels: Sequence[str | None]) -> list[float]:
        """How much nearer each text is to its own class's centre than to any other."""
        if len(self.centres) < 2 or not texts:
            return [1.0] * len(labels)
        similarity = vectors_of(texts) @ torch.stack(self.centres).T
        own = torch.tensor([self.index[label] for label in labels if label is not None])[:, None]
        return (similarity.gather(1, own)[:, 0] - similarity.scatter(1, own, -1).amax(1)).tolist()

    def neighbours(self, label: str, text: Encoded, count: int) -> list[Encoded]:
        rows = self.rows[label]
        return [rows[i] for i in nearest(text.vector[None], vectors_of(rows), count)[0]]
