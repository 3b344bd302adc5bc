"""The one way in for every file that a command reads."""

import csv
import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq
import simplejson

from components.errors import InputError
from components.files.delimited import read_delimited
from components.files.table import LABEL_NAMES, PAIR_NAMES, TEXT_NAMES, Row, Table, plain

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
MAX_CELL = 10_000_000
csv.field_size_limit(MAX_CELL)


def format_of(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in FORMATS or (suffix == ".parquet" and is_gzipped(path)):
        raise InputError(
            f"{path} is in no known format; use .csv, .tsv or .jsonl (or their .gz), or .parquet."
        )
    return FORMATS[suffix]


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def read_table(path: Path, named: Sequence[str | None] = (), encoding: str | None = None) -> Table:
    """`named` are the columns that the user asked for, which help to find the header."""
    if not path.is_file():
        raise InputError(f"There is no file {path}; check the path.")
    opener: Callable[..., TextIO] = gzip.open if is_gzipped(path) else open
    # Either UTF-8, with or without a byte-order mark, or what the user named.
    codec = "utf-8-sig" if (encoding or "utf8").lower().replace("-", "") == "utf8" else encoding
    opened = partial(opener, path, "rt", encoding=codec, newline="")
    with explained(path):
        match format_of(path):
            case "parquet":
                table = read_parquet(path)
            case "jsonl":
                table = read_json_lines(str(path), opened)
            case _:
                known = {*TEXT_NAMES, *LABEL_NAMES, *PAIR_NAMES, *(plain(n) for n in named if n)}
                table = read_delimited(str(path), opened, known)

    def rows() -> Iterator[Row]:
        with explained(path):
            yield from table.rows()

    if next(rows(), None) is None:
        raise InputError(f"{path} has no rows; give a file with a header and at least one row.")
    return replace(table, rows=rows)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path} is not in the expected encoding; save it as UTF-8, or name its own with "
            "--encoding (such as cp1252 or utf-16)."
        ) from error
    except (OSError, EOFError, LookupError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read ({error}); check the file.") from error


def read_parquet(path: Path) -> Table:
    def rows() -> Iterator[Row]:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(4096):
                yield from batch.to_pylist()

    schema = pq.read_schema(path)
    return Table(str(path), schema.names, rows, schema=schema)


def read_json_lines(name: str, opened: Callable[[], TextIO]) -> Table:
    def rows() -> Iterator[Row]:
        with opened() as file:
            for number, line in enumerate(file, start=1):
                if line.strip():
                    yield json_row(line, f"{name}, line {number}")

    return Table(name, columns_of(rows()), rows)


def json_row(line: str, place: str) -> Row:
    try:
        # Decimals, because a float would round a long number.
        row = simplejson.loads(line, use_decimal=True, allow_nan=True)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place} is not JSON ({error}); give one object a line.") from error
    if not isinstance(row, dict):
        raise InputError(f"{place} is not a JSON object; give one object a line.")
    return row


def columns_of(rows: Iterable[Row]) -> list[Any]:
    return list({column: None for row in rows for column in row})
