"""Finds the header among the first rows of a sheet or a CSV file."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from components.errors import InputError
from components.files.table import plain

HEADER_WITHIN = 30


class Header(NamedTuple):
    known: int  # how many of its names rayphrase is looking for
    line: int
    names: Sequence[Any]
    separator: str = ""

    @classmethod
    def of(
        cls, line: int, names: Sequence[Any], known: Collection[str], separator: str = ""
    ) -> "Header":
        return cls(sum(plain(name) in known for name in names), line, names, separator)

    def columns(self, file: object, width: int = 0) -> list[Any]:
        """Without empty names at the end, unless they are needed to reach `width`."""
        names = [*self.names, *[None] * (width - len(self.names))]
        while len(names) > width and is_blank(names[-1]):
            names.pop()
        if sum(map(is_blank, names)) > 1 or None in names:
            names = [f"column {i}" if is_blank(name) else name for i, name in enumerate(names, 1)]
        if twice := [column for column, count in Counter(names).items() if count > 1]:
            raise InputError(f"{file} has two columns named {twice[0]!r}; rename one.")
        return names


def find_header(lines: Iterable[Header]) -> Header | None:
    """The first line that names a column we know and has only titles above it; else the first."""
    first, widest = None, 0
    for header in lines:
        if width := sum(not is_blank(name) for name in header.names):
            # One known name could be a cell under an unknown header, which would be as wide.
            if header.known > 1 or (header.known and width > widest):
                return header
            first, widest = first or header, max(widest, width)
    return first


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
