"""The first stage: one scan of the rows, then chunks of equal work."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from components.errors import InputError
from components.files.table import Columns, Table
from components.records import Chunk, Task
from components.settings import Settings
from components.text.limits import is_usable

SAMPLE_A_CLASS, SAMPLE_IN_ALL, FEWEST_A_CLASS = 64, 4096, 3
CHUNK_QUOTA, TASK_QUOTA = 400, 32


@dataclass(frozen=True)
class Plan:
    settings: Settings
    labelled: bool
    rows: int
    sizes: dict[str, int]
    names: dict[str, str]  # each class's label, as first spelt
    samples: dict[str, list[str]]
    digest: str  # of every text and label

    @property
    def requested(self) -> int:
        return self.rows * self.settings.per_row


def make_plan(table: Table, columns: Columns, settings: Settings) -> Plan:
    if columns.label is None and set(settings.methods) == {"invent"}:
        raise InputError("Inventing rows needs labels; name a label column, or paraphrase.")
    random, digest, rows = Random(settings.seed), hashlib.sha256(), 0
    sizes: Counter[str] = Counter()
    names: dict[str, str] = {}
    samples: dict[str, list[str]] = defaultdict(list)
    for row in table.rows():
        text, label = columns.read(row)
        digest.update(ascii((text, label)).encode())
        rows += 1
        if label is None:
            continue
        sizes[label] += 1
        names.setdefault(label, str(row[columns.label]))
        if is_usable(text):
            sample = samples[label]
            if len(sample) < SAMPLE_A_CLASS:
                sample.append(text)
            elif (place := random.randrange(sizes[label])) < SAMPLE_A_CLASS:
                sample[place] = text
    each = max(SAMPLE_IN_ALL // max(len(samples), 1), FEWEST_A_CLASS)
    kept = {label: random.sample(texts, min(each, len(texts))) for label, texts in samples.items()}
    return Plan(
        settings, columns.label is not None, rows, dict(sizes), names, kept, digest.hexdigest()
    )


def cut_chunks(plan: Plan, table: Table, columns: Columns) -> Iterator[Chunk]:
    """Chunks of equal quota. A row whose quota is large may stand in several."""
    count = max(-(-plan.requested // CHUNK_QUOTA), 1)
    size = -(-plan.requested // count)
    chunk, room = Chunk(0, []), size
    for index, row in enumerate(table.rows()):
        text, label = columns.read(row)
        quota = plan.settings.per_row
        while quota:
            share = min(quota, TASK_QUOTA)
            chunk.tasks.append(Task(index, text, label, share))
            quota, room = quota - share, room - share
            if room <= 0:
                yield chunk
                chunk, room = Chunk(chunk.number + 1, []), room + size
    if chunk.tasks:
        yield chunk
