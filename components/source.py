"""What a job reads: the user's table, and perhaps a pool of unlabelled texts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from components.errors import InputError
from components.files.annotations import Bounds, annotation, is_annotation, items_of
from components.files.places import Location
from components.files.reading import read_table
from components.files.table import TEXT_NAMES, Columns, Row, Table, text_of


@dataclass(frozen=True)
class Source:
    table: Table
    columns: Columns
    pool: Table | None = None

    @classmethod
    def read(
        cls,
        path: Location,
        pool: Location | None = None,
        labels: bool = True,
        text_column: str | None = None,
        label_column: str | None = None,
        encoding: str | None = None,
    ) -> "Source":
        table = read_table(path, [text_column, label_column], encoding)
        columns = Columns.of(table, text_column, label_column, labels)
        return cls(table, columns, read_table(pool, [text_column], encoding) if pool else None)

    @classmethod
    def of_texts(cls, texts: Sequence[str]) -> "Source":
        return cls(Table.of_texts(texts), Columns("text", None))

    def __post_init__(self) -> None:
        if self.pool and self.columns.label is None:
            raise InputError("A pool's texts need classes to join; name a label column.")

    def pool_texts(self) -> Iterator[str]:
        if self.pool:
            column = self.pool.require([str(self.columns.text), *TEXT_NAMES], "its header")
            yield from (text_of(row.get(column)) for row in self.pool.rows())

    def label_name(self, cell: Any) -> str:
        names = self.table.label_names.get(self.columns.label, ())
        return names[cell] if isinstance(cell, int) and 0 <= cell < len(names) else str(cell)

    @cached_property
    def annotated(self) -> list[Any]:
        """The columns of BIO tags or character offsets."""
        others = [c for c in self.table.columns if c not in (self.columns.text, self.columns.label)]
        found = {
            column
            for row in (self.table.rows() if others else [])
            for column in others
            if is_annotation(row.get(column), self.columns.read(row)[0])
        }
        return [column for column in others if column in found]

    def slots(self, row: Row) -> tuple[Bounds, ...] | None:
        """Where the row's annotations point; None if one does not fit the text."""
        slots: list[Bounds] = []
        for column in self.annotated:
            if found := annotation(row.get(column), self.columns.read(row)[0]):
                slots += found.slots
            elif items_of(row.get(column)):
                return None
        return tuple(slots)

    def reworded(self, row: Row, new: str) -> Row:
        """The row's cells, with whatever points into its text moved to fit `new`."""
        old, cells = self.columns.read(row)[0], dict(row)
        for column, cell in row.items():
            if column in self.annotated:
                found = annotation(cell, old)
                cells[column] = found.moved(old, new) if found else cell
            elif self.annotated and isinstance(cell, list) and cell == old.split():
                cells[column] = new.split()
        return cells
