"""Writes a table whole or not at all, in the format of its extension."""

import csv
import gzip
import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
import simplejson

from components.errors import InputError
from components.files.reading import format_of, is_gzipped
from components.files.table import Row, Table

ROW_GROUP = 20_000
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


class Generated(str):
    """A text that rayphrase wrote. Unlike the user's own cells, it may be escaped."""


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, outputs that would destroy a file or cannot be written."""
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        for other in taken:
            if path.resolve() == other.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise InputError(f"Writing {path} would overwrite {other}; choose another name.")
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"{path} cannot be written; name a file in a folder that exists.")
        taken.append(path)


@contextmanager
def whole(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes its name only once it is complete."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Writer:
    """Writes rows with the columns of `like`, and some more."""

    def __init__(self, path: Path, like: Table, added: Mapping[str, pa.DataType]) -> None:
        self.path, self.format, self.like = path, format_of(path), like
        self.columns = [*like.columns, *added]
        if self.format == "parquet":
            self.schema = inferred_schema(like) if like.schema is None else like.schema
            # Invented rows leave cells empty, and pandas' notes on the old rows no longer hold.
            fields = [field.with_nullable(True) for field in self.schema]
            self.schema = pa.schema([*fields, *added.items()])

    def write(self, rows: Iterable[Row]) -> None:
        with whole(self.path) as file:
            if self.format == "parquet":
                self.write_parquet(file, rows)
                return
            # No name and no time in the gzip header, so that equal rows give equal bytes.
            zipped = (
                gzip.GzipFile("", "wb", fileobj=file, mtime=0) if is_gzipped(self.path) else None
            )
            with zipped or nullcontext(file) as binary:
                text = io.TextIOWrapper(binary, "utf-8", "backslashreplace", newline="")
                if self.format == "jsonl":
                    text.writelines(as_json(row) + "\n" for row in rows)
                else:
                    self.write_delimited(text, rows)
                text.detach()

    def write_delimited(self, file: IO[str], rows: Iterable[Row]) -> None:
        kept = self.like.separator if self.like.name.lower().endswith((".csv", ".csv.gz")) else None
        writer = csv.writer(file, delimiter="\t" if self.format == "tsv" else kept or ",")
        writer.writerow(self.columns)
        writer.writerows([as_cell(row.get(column)) for column in self.columns] for row in rows)

    def write_parquet(self, file: IO[bytes], rows: Iterable[Row]) -> None:
        with pq.ParquetWriter(file, self.schema) as writer:
            for group in groups(rows):
                typed = with_floats(group) if self.like.schema is None else group
                writer.write_table(pa.Table.from_pylist(typed, self.schema))


def inferred_schema(table: Table) -> pa.Schema:
    try:
        schemas = [pa.schema(pa.array(with_floats(group)).type) for group in groups(table.rows())]
        found = pa.unify_schemas(schemas, promote_options="permissive")
        return pa.schema(found.field(column) for column in table.columns)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(
            f"A column of {table.name} fits no one Parquet type ({error}); write .jsonl instead."
        ) from error


def groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rows = iter(rows)
    return iter(lambda: list(islice(rows, ROW_GROUP)), [])


def with_floats(rows: list[Row]) -> Any:
    return json.loads(as_json(rows))


def as_json(value: object) -> str:
    return simplejson.dumps(
        value,
        ensure_ascii=False,
        allow_nan=True,
        encoding=None,
        default=str,
    )


def as_cell(value: object) -> object:
    if isinstance(value, Generated) and value.lstrip().startswith(FORMULA_SIGNS):
        return f"'{value}"
    return as_json(value) if isinstance(value, dict | list) else value
