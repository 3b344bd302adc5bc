"""A table of any origin, and the columns that rayphrase looks for in it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from math import isnan
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from components.errors import InputError

Row = dict[Any, Any]
TEXT_NAMES = ("text", "utterance", "sentence", "query", "question", "message", "example", "review")
LABEL_NAMES = ("label", "labels", "intent", "category", "class", "sentiment", "topic")
PAIR_NAMES = ("a", "b")


class Generated(str):
    """A text that rayphrase wrote. Unlike the user's own cells, it may be escaped."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[Any]
    rows: Callable[[], Iterator[Row]]  # reads from the start, each time
    # What some formats know beside the cells.
    separator: str | None = None
    schema: pa.Schema | None = None
    number_formats: Mapping[Any, str] = field(default_factory=dict)
    document: Any = None
    slot_values: Sequence[str] = ()
    label_names: Mapping[Any, Sequence[str]] = field(default_factory=dict)  # by column, by number

    @classmethod
    def empty(cls, name: str = "") -> "Table":
        return cls(name, [], lambda: iter([]), schema=pa.schema([]))

    @classmethod
    def of_texts(cls, texts: Sequence[str]) -> "Table":
        return cls("The list of texts", ["text"], lambda: ({"text": text} for text in texts))

    def find(self, names: Sequence[str], option: str) -> Any | None:
        """The one column that has one of `names`. The first name wins over the others."""
        exact = [column for column in self.columns if column == names[0]]
        loose = [column for column in self.columns if plain(column) == plain(names[0])]
        found = exact or loose or [column for column in self.columns if plain(column) in names]
        if len(found) > 1:
            raise InputError(
                f"{self.name} has the columns {listed(found)}; pick one with {option}."
            )
        return found[0] if found else None

    def require(self, names: Sequence[str], remedy: str) -> Any:
        if (found := self.find(names, remedy)) is None:
            raise InputError(
                f"{self.name} has no column {names[0]!r}, only {listed(self.columns)}; "
                f"name one with {remedy}."
            )
        return found

    def unused(self, name: str) -> str:
        """A name for a column of ours that overwrites none of the user's."""
        while name in map(plain, self.columns):
            name = f"rayphrase_{name}"
        return name

    def additions(self, wanted: dict[str, pa.DataType]) -> dict[str, pa.DataType]:
        return {self.unused(name): kind for name, kind in wanted.items()}


@dataclass(frozen=True)
class Columns:
    text: Any
    label: Any | None

    @classmethod
    def of(
        cls, table: Table, text: str | None = None, label: str | None = None, labels: bool = True
    ) -> "Columns":
        if label is not None and not labels:
            raise InputError("--label-column and --no-labels contradict each other; give one.")
        found = table.require(TEXT_NAMES if text is None else [text], "--text-column")
        if not labels or (len(table.columns) == 1 and label is None):
            return cls(found, None)
        names = LABEL_NAMES if label is None else [label]
        columns = cls(found, table.require(names, "--label-column, or give --no-labels"))
        if columns.text == columns.label:
            raise InputError(f"{found!r} cannot be both text and label; name two columns.")
        return columns

    def read(self, row: Row) -> tuple[str, str | None]:
        """The row's text and its class."""
        label = None if self.label is None else class_of(row.get(self.label))
        return text_of(row.get(self.text)), label


@dataclass(frozen=True)
class Layout:
    """What an output holds: the columns of `like`, and some more."""

    like: Table
    added: Mapping[str, pa.DataType] = field(default_factory=dict)
    roles: Columns | None = None  # given when the rows are examples, and the added only notes
    new_rows: int = 0

    @property
    def columns(self) -> list[Any]:
        return [*self.like.columns, *self.added]

    def require_only(self, held: Sequence[Any], kind: str) -> None:
        others = [column for column in self.like.columns if column not in held]
        if lost := others if self.roles else self.columns:
            raise InputError(f"{kind} has no place for {listed(lost)}; write .csv or .jsonl.")


def text_of(cell: object) -> str:
    return cell if isinstance(cell, str) else ""


def class_of(cell: object) -> str | None:
    """Labels that differ only in case or surrounding space are one class; so is a set of labels."""
    if isinstance(cell, list | tuple | set | np.ndarray):
        return " + ".join(sorted({name for each in cell if (name := class_of(each))})) or None
    if isinstance(cell, float | np.floating | Decimal):  # beside a gap, pandas makes 1 into 1.0
        return None if isnan(cell) else repr(float(cell)).removesuffix(".0")
    return None if cell is None else plain(cell) or None


def plain(name: object) -> str:
    return " ".join(normalize("NFKC", str(name)).split()).casefold()


def listed(columns: Sequence[object]) -> str:
    shown = ", ".join(repr(str(column)[:40]) for column in columns[:12])
    return shown + (", ..." if len(columns) > 12 else "")
