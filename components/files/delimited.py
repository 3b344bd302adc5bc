"""CSV, TSV and plain text, as spreadsheets and people write them."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from components.errors import InputError
from components.files.file import MAX_CELL, File
from components.files.header import HEADER_WITHIN, Header, find_header
from components.files.json_files import as_json
from components.files.table import Generated, Layout, Row, Table

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # in a file of one column, a comma is text
FENCE = "```"  # around a table that was copied from a chat
FORMULA_SIGNS = ("=", "+", "-", "@")
csv.field_size_limit(MAX_CELL)


def read_delimited(file: File) -> Table:
    lines = [line[:100_000] for line in islice(file.lines(), HEADER_WITHIN)]
    header = find_header(
        best_split(number, line, file)
        for number, line in enumerate(lines)
        if line.strip(SEPARATORS + ' "\r\n') and not line.lower().startswith("sep=")
    )
    if header is None:
        return Table.empty(str(file))
    names, line = header.columns(file), lines[header.line]
    separator = header.separator if len(header.names) > 1 else NO_SEPARATOR
    spaced = line.count(separator) == line.count(f"{separator} ") > 0
    fenced = header.line > 0 and lines[0].startswith(FENCE)

    def rows() -> Iterator[Row]:
        body: Iterable[str] = islice(file.lines(), header.line + 1, None)
        body = (line for line in body if not (fenced and line.strip() == FENCE))
        reader = csv.reader(body, delimiter=separator, skipinitialspace=spaced, strict=True)
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells[len(names) :]):
                    raise csv.Error(f"{len(cells)} cells under {len(names)} column names")
                if any(cell.strip() for cell in cells):
                    yield dict(zip(names, cells + [""] * len(names), strict=False))
        except csv.Error as error:
            raise InputError(
                f"{file}, line {header.line + 1 + reader.line_num}: {error}; put a cell that "
                "holds a separator or a quote in double quotes, and double the quotes in it."
            ) from error

    is_csv = ".csv" in file.path.name.lower()
    return Table(str(file), names, rows, separator=header.separator if is_csv else None)


def best_split(number: int, line: str, file: File) -> Header:
    splits = (
        Header.of(
            number,
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)),
            file.known,
            separator,
        )
        for separator in SEPARATORS
    )
    return max(splits, key=lambda header: (header.known, len(header.names)))


def write_csv(layout: Layout, file: IO[str], rows: Iterable[Row], separator: str = "") -> None:
    writer = csv.writer(file, delimiter=separator or layout.like.separator or ",")
    writer.writerow(columns := layout.columns)
    writer.writerows([as_cell(row.get(column)) for column in columns] for row in rows)


def as_cell(value: object) -> object:
    if isinstance(value, Generated) and value.lstrip().startswith(FORMULA_SIGNS):
        return f"'{value}"
    return as_json(value) if isinstance(value, dict | list) else value


def read_plain(file: File) -> Table:
    def rows() -> Iterator[Row]:
        return ({"text": line.rstrip("\r\n")} for line in file.lines() if line.strip())

    tabbed = ["\t" in row["text"].strip() for row in islice(rows(), HEADER_WITHIN)]
    if len(tabbed) > 1 and all(tabbed):
        raise InputError(
            f"Every line of {file} holds a tab, as if it had columns; name it .tsv, with a header."
        )
    return Table(str(file), ["text"], rows)


def check_plain(layout: Layout) -> None:
    layout.require_only([layout.roles and layout.roles.text], "Plain text")
    for number, row in enumerate(layout.like.rows(), start=1):
        (text,) = row.values() or [None]
        if not isinstance(text, str) or not text.strip() or {"\r", "\n"} & set(text):
            raise InputError(
                f"{layout.like.name}, row {number} is not one line of text; write .csv or .jsonl."
            )


def write_plain(layout: Layout, file: IO[str], rows: Iterable[Row]) -> None:
    file.writelines(f"{row[layout.columns[0]]}\n" for row in rows)
