"""One row's state while the pipeline works on it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from components.judge import Judged
from components.methods import METHODS
from components.protect import Passage
from components.protocols import Encoded
from components.records import Candidate, Task

# The share of samples that pass, until a row has shown its own.
USUAL_RATES, PRIOR_SAMPLES = {"paraphrase": 0.4, "invent": 0.5, "mcpg": 0.3}, 6
FEWEST_SAMPLES, MOST_SAMPLES = 3, 32


@dataclass(eq=False)
class Draft:
    task: Task
    passage: Passage
    source: Encoded
    margin: float
    methods: list[str]
    passed: list[Judged] = field(default_factory=list)
    rejected: list[Candidate] = field(default_factory=list)
    sampled: Counter[str] = field(default_factory=Counter)

    def reject(self, text: str, method: str, reason: str, score: float | None = None) -> None:
        self.rejected.append(Candidate(text, method, score, reason))

    @cached_property
    def shares(self) -> Counter[str]:
        """The quota by the methods' weights, with a row for each if it can. Rows take turns."""
        quota = self.task.quota
        turns = [method for method in self.methods for _ in range(METHODS[method])]
        shares = Counter(turns[(self.task.row * quota + i) % len(turns)] for i in range(quota))
        for method in self.methods:
            if not shares[method] and quota >= len(self.methods):
                shares[shares.most_common(1)[0][0]] -= 1
                shares[method] += 1
        return shares

    def orders(self, round_number: int) -> list["Order"]:
        """What to sample next. The method that does best makes up for the others' shares."""
        have = Counter(each.candidate.method for each in self.passed)
        missing = self.task.quota - len(self.passed)
        rates = {
            method: (have[method] + PRIOR_SAMPLES * USUAL_RATES[method])
            / (self.sampled[method] + PRIOR_SAMPLES)
            for method in self.methods
        }
        # A method has a second round for its share only if its first gave something.
        trying = [m for m in self.methods if round_number == 0 or (round_number == 1 and have[m])]
        wanted = Counter({m: max(min(self.shares[m] - have[m], missing), 0) for m in trying})
        wanted[max(rates, key=rates.__getitem__)] += max(missing - wanted.total(), 0)
        orders = []
        for method, rate in rates.items():
            # No method that has a share gives up with nothing.
            if (count := max(wanted[method], self.shares[method] and not have[method])) > 0:
                samples = min(max(round(count / rate), FEWEST_SAMPLES), MOST_SAMPLES)
                self.sampled[method] += samples
                orders.append(Order(self, method, samples))
        return orders


class Order(NamedTuple):
    draft: Draft
    method: str
    samples: int


class Proposal(NamedTuple):
    """A whole new text that has passed its method's own checks."""

    draft: Draft
    candidate: Candidate
