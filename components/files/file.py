"""An input file, opened anew for each pass, and the limits that hold in every format."""

import gzip
import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import IO

from components.errors import InputError
from components.files.places import Place

FORMATS = {
    ".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json",
    ".txt": "txt", ".yml": "rasa", ".yaml": "rasa", ".parquet": "parquet", ".xlsx": "excel",
}  # fmt: skip
MAX_CELL, MAX_DEPTH = 10_000_000, 100


@dataclass(frozen=True)
class File:
    path: Place
    encoding: str | None = None
    known: Collection[str] = ()  # names of columns, which help to find the header

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        # Either UTF-8, with or without a byte-order mark, or what the user named.
        utf8 = (self.encoding or "utf8").lower().replace("-", "") == "utf8"
        with self.path.open("rb") as file:
            binary = gzip.GzipFile(fileobj=file) if is_gzipped(self.path) else file
            yield io.TextIOWrapper(binary, "utf-8-sig" if utf8 else self.encoding, newline="")

    def lines(self) -> Iterator[str]:
        with self.text() as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_CELL + 1), ""), start=1):
                if len(line) > MAX_CELL:
                    raise too_long(f"{self}, line {number}")
                yield line

    def read(self, limit: int, remedy: str) -> str:
        """For formats that cannot be streamed."""
        with self.text() as file:
            if len(text := file.read(limit + 1)) > limit:
                raise InputError(f"{self} has over {limit:,} characters; {remedy}.")
        return text


def known_format(path: Place) -> str | None:
    found = FORMATS.get(PurePath(path.name.lower().removesuffix(".gz")).suffix)
    return None if found in ("parquet", "excel") and is_gzipped(path) else found


def format_of(path: Place) -> str:
    if (found := known_format(path)) is None:
        raise InputError(f"{path} is in no known format; use one of {', '.join(FORMATS)}.")
    return found


def is_gzipped(path: Place) -> bool:
    return path.name.lower().endswith(".gz")


def too_long(where: str) -> InputError:
    return InputError(f"{where} is over {MAX_CELL:,} characters long; shorten or remove it.")


def too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested over {MAX_DEPTH} levels deep; flatten it.")


def check_cell(cell: object, where: str, depth: int = 0) -> None:
    if isinstance(cell, str | bytes) and len(cell) > MAX_CELL:
        raise too_long(f"A cell of {where}")
    if isinstance(cell, dict | list):
        if depth == MAX_DEPTH:
            raise too_deep(where)
        for inner in cell.values() if isinstance(cell, dict) else cell:
            check_cell(inner, where, depth + 1)
