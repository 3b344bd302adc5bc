"""The first stage: a scan of the rows, then chunks of equal work."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import count
from random import Random
from typing import Any

from components.batching import groups
from components.errors import InputError
from components.files.annotations import Phrase, phrase
from components.records import Chunk, Task
from components.settings import LARGEST, MAX_PER_ROW, Settings
from components.source import Source
from components.text.limits import is_usable

SAMPLE_A_CLASS, SAMPLE_IN_ALL, FEWEST_A_CLASS = 64, 4096, 3
CHUNK_QUOTA, TASK_QUOTA, POOL_CHUNK = 400, 32, 2000
SLOT_VALUES = 100_000
SHORT_TEXT = 200  # characters


@dataclass
class Census:
    """What the scan learnt of one class."""

    label: Any  # the cell, as it first stood
    name: str
    size: int = 0
    usable: int = 0
    has_slots: bool = False
    slot_values: set[Phrase] = field(default_factory=set)
    sample: list[tuple[int, str]] = field(default_factory=list)  # rows and their texts

    def add(self, row: int, text: str, random: Random) -> None:
        self.size += 1
        if is_usable(text):
            self.usable += 1
            if len(self.sample) < SAMPLE_A_CLASS:
                self.sample.append((row, text))
            elif (place := random.randrange(self.usable)) < SAMPLE_A_CLASS:
                self.sample[place] = (row, text)


@dataclass(frozen=True)
class Plan:
    settings: Settings
    labelled: bool
    rows: int
    classes: dict[str, Census]
    slot_values: set[Phrase]  # of all classes
    digest: str  # of all that the chunks will hold

    def deficits(self) -> dict[str, int]:
        """The rows that each class lacks, when balancing."""
        if (target := self.settings.balance) is None:
            return {}
        if target == LARGEST:
            target = max(census.size for census in self.classes.values())
        return {label: max(target - census.size, 0) for label, census in self.classes.items()}

    @property
    def requested(self) -> int:
        if self.settings.balance is None:
            return self.rows * self.settings.per_row
        return sum(self.deficits().values())


def make_plan(source: Source, settings: Settings) -> Plan:
    random, digest, rows = Random(settings.seed), sha256(), 0
    classes: dict[str, Census] = {}
    values = set(map(phrase, source.table.slot_values))
    digest.update(ascii(source.table.slot_values).encode())
    for row in source.table.rows():
        (text, label), slots = source.columns.read(row), source.slots(row)
        digest.update(ascii((text, label, slots)).encode())
        if label is not None:
            if (census := classes.get(label)) is None:
                cell = row[source.columns.label]
                census = classes[label] = Census(cell, source.label_name(cell))
            census.add(rows, text, random)
            census.has_slots |= slots != ()
            if slots and len(values) < SLOT_VALUES:
                census.slot_values.update(found := [phrase(text[a:b]) for a, b in slots])
                values.update(found)
        rows += 1
    for text in source.pool_texts():
        digest.update(ascii(text).encode())
    each = max(SAMPLE_IN_ALL // max(len(classes), 1), FEWEST_A_CLASS)
    for census in classes.values():
        census.sample = random.sample(census.sample, min(each, len(census.sample)))
        digest.update(ascii(census.label).encode())
    labelled = source.columns.label is not None
    return checked(Plan(settings, labelled, rows, classes, values, digest.hexdigest()))


def checked(plan: Plan) -> Plan:
    if not plan.classes:
        if plan.labelled:
            raise InputError("The label column is empty; name another, or give --no-labels.")
        if plan.settings.methods == ("invent",) or plan.settings.balance is not None:
            raise InputError("Inventing or balancing needs labels; name a label column.")
    for label, deficit in plan.deficits().items():
        census = plan.classes[label]
        if deficit > (most := MAX_PER_ROW * (census.usable or census.size)):
            raise InputError(
                f"The class {label!r:.60} has too few rows to gain {deficit:,}; "
                f"give --balance {census.size + most} or less."
            )
    return plan


def tasks(plan: Plan, source: Source) -> Iterator[Task]:
    """Each row's quota, in pieces if it is large. A class's deficit is spread over its rows."""
    deficits, passed = plan.deficits(), Counter[str]()
    for index, row in enumerate(source.table.rows()):
        text, label = source.columns.read(row)
        quota = plan.settings.per_row if plan.settings.balance is None else 0
        if label in deficits and (is_usable(text) or not plan.classes[label].usable):
            census = plan.classes[label]
            quota = (deficits[label] + passed[label]) // (census.usable or census.size)
            passed[label] += 1
        for given in range(0, quota, TASK_QUOTA):
            yield Task(index, text, label, min(quota - given, TASK_QUOTA), source.slots(row))


def load(task: Task) -> int:
    """A long text costs as much time and memory as several short ones."""
    return task.quota * (max(len(task.text) // SHORT_TEXT, 1) if is_usable(task.text) else 1)


def cut_chunks(plan: Plan, source: Source) -> Iterator[Chunk]:
    """Chunks of equal load, then the pool's."""
    size = -(-plan.requested // max(-(-plan.requested // CHUNK_QUOTA), 1))
    numbers, some, room = count(), [], size
    for task in tasks(plan, source):
        some.append(task)
        if (room := room - load(task)) <= 0:
            yield Chunk(next(numbers), some, [])
            some, room = [], room + size
    if some:
        yield Chunk(next(numbers), some, [])
    for texts in groups(source.pool_texts(), POOL_CHUNK):
        yield Chunk(next(numbers), [], texts)
