"""What passes between the stages of a job."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Task(NamedTuple):
    """An input row, and how many new rows it should give."""

    row: int
    text: str
    label: str | None
    quota: int


class Chunk(NamedTuple):
    number: int
    tasks: list[Task]


@dataclass
class Candidate:
    text: str
    method: str
    score: float | None = None
    reason: str | None = None  # why it was rejected


@dataclass
class Outcome:
    row: int
    quota: int
    kept: list[Candidate] = field(default_factory=list)  # best first, with a few spares
    rejected: list[Candidate] = field(default_factory=list)
    skipped: str | None = None  # why nothing was tried
