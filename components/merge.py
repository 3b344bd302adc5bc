"""The third stage: new rows in order, with no repeat across chunks, and the shortfall counted."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby
from typing import NamedTuple

import pyarrow as pa

from components.files.table import Generated, Layout, Row, Table
from components.plan import Plan
from components.records import Candidate, Harvest, Outcome
from components.source import Source
from components.summary import Summary
from components.text.words import fingerprint

ADDED = {"source_row": pa.int64(), "method": pa.string(), "score": pa.float64()}
REJECTED = {"text": pa.string(), "source": pa.string(), **ADDED, "reason": pa.string()}
REJECTS = Layout(Table.empty(), REJECTED)


def layout_of(source: Source, plan: Plan) -> Layout:
    return Layout(source.table, source.table.additions(ADDED), source.columns, plan.requested)


class Settled(NamedTuple):
    """An input row with its final outcome, or a text of the pool with a stand-in for its row."""

    cells: Row
    outcome: Outcome


class Merge:
    def __init__(
        self,
        source: Source,
        plan: Plan,
        harvests: Callable[[], Iterable[Harvest]],
        resumed: int = 0,
    ) -> None:
        self.source, self.columns, self.plan, self.harvests = source, source.columns, plan, harvests
        self.added = source.table.additions(ADDED)
        self.summary = Summary(plan.rows, plan.requested, resumed_rows=resumed)

    def all_rows(self) -> Iterator[Row]:
        for row in self.source.table.rows():
            yield row | dict.fromkeys(self.added)
        yield from self.new_rows()

    def new_rows(self) -> Iterator[Row]:
        """Once these have all been read, `summary` is complete."""
        self.summary = Summary(
            self.plan.rows, self.plan.requested, resumed_rows=self.summary.resumed_rows
        )
        for cells, outcome in self.settled():
            self.count(cells, outcome)
            for new in outcome.kept:
                ours = zip(self.added, (outcome.row, new.method, new.score), strict=True)
                yield (
                    self.cells_for(new, cells)
                    | {self.columns.text: Generated(new.text)}
                    | dict(ours)
                )

    def cells_for(self, new: Candidate, cells: Row) -> Row:
        if new.method in ("paraphrase", "mcpg"):
            return self.source.reworded(cells, new.text)
        # The other cells were facts about another text.
        label = self.columns.label
        return dict.fromkeys(self.source.table.columns) | {label: cells[label]}

    def rejected_rows(self) -> Iterator[Row]:
        for cells, outcome in self.settled():
            for each in outcome.rejected:
                texts = Generated(each.text), Generated(self.columns.read(cells)[0])
                values = (*texts, outcome.row, each.method, each.score, each.reason)
                yield dict(zip(REJECTED, values, strict=True))

    def settled(self) -> Iterator[Settled]:
        # An unnamed SQLite database moves to disk as it grows, so memory stays flat.
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE seen (mark BLOB PRIMARY KEY) WITHOUT ROWID")

            def is_new(text: str) -> bool:
                mark = blake2b(fingerprint(text).encode(errors="replace"), digest_size=12).digest()
                return (
                    database.execute("INSERT OR IGNORE INTO seen VALUES (?)", [mark]).rowcount > 0
                )

            for row in self.source.table.rows():
                is_new(self.columns.read(row)[0])
            rows = enumerate(self.source.table.rows())
            outcomes = (outcome for harvest in self.harvests() for outcome in harvest.outcomes)
            for index, parts in groupby(outcomes, key=lambda outcome: outcome.row):
                cells = next(row for number, row in rows if number == index)
                yield Settled(cells, settle(list(parts), is_new))
            if self.source.pool:
                yield from self.settled_pool(is_new)

    def settled_pool(self, is_new: Callable[[str], bool]) -> Iterator[Settled]:
        for pooled in (each for harvest in self.harvests() for each in harvest.pooled):
            candidate, outcome = pooled.candidate, Outcome(pooled.row, quota=0)
            if not candidate.reason and not is_new(candidate.text):
                candidate = replace(candidate, reason="repeat")
            (outcome.rejected if candidate.reason else outcome.kept).append(candidate)
            label = None if pooled.label is None else self.plan.classes[pooled.label].label
            yield Settled({self.columns.label: label}, outcome)

    def count(self, cells: Row, outcome: Outcome) -> None:
        summary, reasons = self.summary, Counter(str(each.reason) for each in outcome.rejected)
        summary.new_rows += len(outcome.kept)
        summary.methods.update(new.method for new in outcome.kept)
        summary.rejected.update(reasons)
        if outcome.skipped:
            summary.skipped[outcome.skipped] += 1
        if (missing := outcome.quota - len(outcome.kept)) > 0:
            commonest = max(reasons, key=reasons.__getitem__, default="no_candidates")
            summary.shortfall += missing
            summary.shortfall_reasons[outcome.skipped or commonest] += missing
            if self.plan.settings.balance is not None and (label := self.columns.read(cells)[1]):
                summary.unfilled[str(self.plan.classes[label].label)] += missing


def settle(parts: list[Outcome], is_new: Callable[[str], bool]) -> Outcome:
    """Joins the parts of one row's quota. Spares take the place of repeats."""
    rejected = [each for part in parts for each in part.rejected]
    joined = replace(parts[0], quota=sum(p.quota for p in parts), kept=[], rejected=rejected)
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
