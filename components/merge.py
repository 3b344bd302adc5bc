"""The third stage: new rows in order, with no repeat across chunks, and the shortfall counted."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby

import pyarrow as pa

from components.files.table import Columns, Row, Table
from components.files.writing import Generated
from components.plan import Plan
from components.records import Outcome
from components.summary import Summary
from components.text.words import fingerprint

ADDED = {"source_row": pa.int64(), "method": pa.string(), "score": pa.float64()}
REJECTED = {"text": pa.string(), "source": pa.string(), **ADDED, "reason": pa.string()}


class Merge:
    def __init__(
        self, table: Table, columns: Columns, plan: Plan, outcomes: Callable[[], Iterable[Outcome]]
    ) -> None:
        self.table, self.columns, self.plan, self.outcomes = table, columns, plan, outcomes
        self.added = table.additions(ADDED)
        self.summary = Summary(plan.rows, plan.requested)

    def all_rows(self) -> Iterator[Row]:
        for row in self.table.rows():
            yield row | dict.fromkeys(self.added)
        yield from self.new_rows()

    def new_rows(self) -> Iterator[Row]:
        """Once these have all been read, `summary` is complete."""
        self.summary = Summary(self.plan.rows, self.plan.requested)
        for source, outcome in self.settled():
            self.count(outcome)
            for new in outcome.kept:
                # The other cells were facts about another text, unless this one means the same.
                cells = source if new.method != "invent" else dict.fromkeys(source)
                label = (
                    {self.columns.label: source[self.columns.label]} if self.plan.labelled else {}
                )
                ours = zip(self.added, (outcome.row, new.method, new.score), strict=True)
                yield cells | {self.columns.text: Generated(new.text)} | label | dict(ours)

    def rejected_rows(self) -> Iterator[Row]:
        for source, outcome in self.settled():
            for each in outcome.rejected:
                texts = Generated(each.text), Generated(source[self.columns.text])
                cells = (*texts, outcome.row, each.method, each.score, each.reason)
                yield dict(zip(REJECTED, cells, strict=True))

    def settled(self) -> Iterator[tuple[Row, Outcome]]:
        """Each input row that had a quota, with its outcome cut down to that quota."""
        # An unnamed SQLite database moves to disk as it grows, so memory stays flat.
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE seen (mark BLOB PRIMARY KEY) WITHOUT ROWID")

            def is_new(text: str) -> bool:
                mark = blake2b(fingerprint(text).encode(errors="replace"), digest_size=12).digest()
                return (
                    database.execute("INSERT OR IGNORE INTO seen VALUES (?)", [mark]).rowcount > 0
                )

            for row in self.table.rows():
                is_new(self.columns.read(row)[0])
            sources = enumerate(self.table.rows())
            for index, parts in groupby(self.outcomes(), key=lambda outcome: outcome.row):
                source = next(row for number, row in sources if number == index)
                yield source, settle(list(parts), is_new)

    def count(self, outcome: Outcome) -> None:
        summary, reasons = self.summary, Counter(str(each.reason) for each in outcome.rejected)
        summary.new_rows += len(outcome.kept)
        summary.methods.update(new.method for new in outcome.kept)
        summary.rejected += reasons
        if outcome.skipped:
            summary.skipped[outcome.skipped] += 1
        if missing := outcome.quota - len(outcome.kept):
            commonest = max(reasons, key=reasons.__getitem__, default="no_candidates")
            summary.shortfall += missing
            summary.shortfall_reasons[outcome.skipped or commonest] += missing


def settle(parts: list[Outcome], is_new: Callable[[str], bool]) -> Outcome:
    """Joins the parts of one row's quota. Spares take the place of repeats."""
    joined = Outcome(parts[0].row, sum(part.quota for part in parts), skipped=parts[0].skipped)
    joined.rejected = [each for part in parts for each in part.rejected]
    best = [each for part in parts for each in part.kept[: part.quota]]
    spares = [each for part in parts for each in part.kept[part.quota :]]
    for candidate in best + spares:
        if len(joined.kept) == joined.quota:
            break
        if is_new(candidate.text):
            joined.kept.append(candidate)
        else:
            joined.rejected.append(replace(candidate, reason="repeat"))
    return joined
