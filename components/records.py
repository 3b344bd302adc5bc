"""What passes between the stages of a job."""

from dataclasses import dataclass, field
from typing import NamedTuple

from components.text.limits import text_fault


class Task(NamedTuple):
    """An input row, and how many new rows it should give."""

    row: int
    text: str
    label: str | None
    quota: int
    slots: tuple[tuple[int, int], ...] | None = ()  # None: an annotation does not fit the text


class Chunk(NamedTuple):
    number: int
    tasks: list[Task]
    pool: list[str]
    fatal: frozenset[str] = frozenset()  # texts that kill a worker, and are passed over

    def fault(self, text: str) -> str | None:
        return "killed_worker" if text in self.fatal else text_fault(text)


@dataclass
class Candidate:
    text: str
    method: str
    score: float | None = None
    reason: str | None = None  # why it was rejected


@dataclass
class Outcome:
    row: int | None
    quota: int
    kept: list[Candidate] = field(default_factory=list)  # best first, with a few spares
    rejected: list[Candidate] = field(default_factory=list)
    skipped: str | None = None  # why nothing was tried
    looks_like: str | None = None  # another class that the input row is much nearer to
    spans: list[tuple[int, int]] = field(default_factory=list)  # what was protected


@dataclass
class Pooled:
    """A text of the pool, with the class and the input row nearest to it."""

    candidate: Candidate
    label: str | None = None
    row: int | None = None


@dataclass
class Harvest:
    """What one chunk gave."""

    outcomes: list[Outcome]
    pooled: list[Pooled]
