"""CSV and TSV, as spreadsheets and people write them."""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from components.errors import InputError
from components.files.table import Row, Table, plain

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # in a file of one column, a comma is text
HEADER_WITHIN = 30


class Header(NamedTuple):
    known: int  # how many of its names rayphrase is looking for
    line: int
    separator: str
    names: list[str]
    spaced: bool  # typed with a space after each separator


def read_delimited(name: str, opened: Callable[[], TextIO], known: Collection[str]) -> Table:
    with opened() as file:
        header = find_header(list(islice(file, HEADER_WITHIN)), known)
    if header is None:
        return Table.empty(name)
    names = list(header.names)
    while not names[-1].strip():
        names.pop()
    if twice := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} has two columns named {twice[0]!r}; rename one.")
    separator = header.separator if len(header.names) > 1 else NO_SEPARATOR

    def rows() -> Iterator[Row]:
        with opened() as file:
            reader = csv.reader(
                islice(file, header.line + 1, None),
                delimiter=separator,
                skipinitialspace=header.spaced,
                strict=True,
            )
            try:
                for cells in reader:
                    if any(cell.strip() for cell in cells[len(names) :]):
                        raise csv.Error(f"{len(cells)} cells under {len(names)} column names")
                    if any(cell.strip() for cell in cells):
                        yield dict(zip(names, cells + [""] * len(names), strict=False))
            except csv.Error as error:
                raise InputError(
                    f"{name}, line {header.line + 1 + reader.line_num}: {error}; put a cell that "
                    "holds a separator or a quote in double quotes, and double the quotes in it."
                ) from error

    return Table(name, names, rows, separator=header.separator)


def find_header(lines: list[str], known: Collection[str]) -> Header | None:
    """The first line that names a column we know and has only titles above it; else the first."""
    first, widest = None, 0
    for number, line in enumerate(lines):
        if not line.strip(SEPARATORS + ' "\r\n') or line.lower().startswith("sep="):
            continue
        header = max(
            (split_header(number, line, separator, known) for separator in SEPARATORS),
            key=lambda header: (header.known, len(header.names)),
        )
        width = sum(bool(name.strip()) for name in header.names)
        # One known name could be a cell under an unknown header, which would be as wide.
        if header.known > 1 or (header.known and width > widest):
            return header
        first, widest = first or header, max(widest, width)
    return first


def split_header(number: int, line: str, separator: str, known: Collection[str]) -> Header:
    names = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    spaced = line.count(separator) == line.count(f"{separator} ") > 0
    return Header(sum(plain(name) in known for name in names), number, separator, names, spaced)
