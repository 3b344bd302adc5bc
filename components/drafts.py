"""One row's state while the pipeline works on it."""

from collections import Counter
from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

from components.judge import Judged
from components.models.encoder import Encoded
from components.protect import Passage
from components.records import Candidate, Task

# Samples for each row still wanted: in the first round, and in later ones.
FIRST_DRAW, LATER_DRAW = 2.0, 3.0
FEWEST_SAMPLES, MOST_SAMPLES = 3, 48


@dataclass(eq=False)
class Draft:
    task: Task
    passage: Passage
    source: Encoded
    margin: float
    methods: list[str]
    passed: list[Judged] = field(default_factory=list)
    rejected: list[Candidate] = field(default_factory=list)

    def reject(self, text: str, method: str, reason: str, score: float | None = None) -> None:
        self.rejected.append(Candidate(text, method, score, reason))

    @property
    def shares(self) -> dict[str, int]:
        """The quota, split evenly. Rows take turns with what is left over."""
        count = len(self.methods)
        return {
            method: (self.task.quota + (self.task.row + i) % count) // count
            for i, method in enumerate(self.methods)
        }

    def orders(self, round_number: int) -> list["Order"]:
        """What to sample next. After two rounds, any method may make up for another."""
        missing = self.task.quota - len(self.passed)
        if missing <= 0:
            return []
        have = Counter(each.candidate.method for each in self.passed)
        if round_number < 2:
            wanted = {m: min(share - have[m], missing) for m, share in self.shares.items()}
        else:
            wanted = dict.fromkeys(self.methods, ceil(missing / len(self.methods)))
        draw = LATER_DRAW if round_number else FIRST_DRAW
        return [
            Order(self, method, min(max(ceil(count * draw), FEWEST_SAMPLES), MOST_SAMPLES))
            for method, count in wanted.items()
            if count > 0
        ]


class Order(NamedTuple):
    draft: Draft
    method: str
    samples: int


class Proposal(NamedTuple):
    """A whole new text that has passed its method's own checks."""

    draft: Draft
    candidate: Candidate
