"""Writes a table whole or not at all, in the format of its extension."""

import gzip
import io
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import IO, Any, NamedTuple

from components.files.delimited import check_plain, write_csv, write_plain
from components.files.excel import check_excel, write_excel
from components.files.file import format_of, is_gzipped
from components.files.json_files import write_json, write_json_lines
from components.files.parquet import output_schema, write_parquet
from components.files.places import Place, whole
from components.files.rasa import check_rasa, write_rasa
from components.files.table import Layout, Row


class Format(NamedTuple):
    write: Callable[[Layout, IO[Any], Iterable[Row]], None]
    check: Callable[[Layout], object] | None = None  # refuses a table that it cannot hold
    binary: bool = False


WRITERS = {
    "csv": Format(write_csv),
    "tsv": Format(partial(write_csv, separator="\t")),
    "txt": Format(write_plain, check_plain),
    "jsonl": Format(write_json_lines),
    "json": Format(write_json),
    "rasa": Format(write_rasa, check_rasa),
    "parquet": Format(write_parquet, output_schema, binary=True),
    "excel": Format(write_excel, check_excel, binary=True),
}


class Writer:
    """Make it before the work begins: it refuses a format that cannot hold the rows."""

    def __init__(self, path: Place, layout: Layout) -> None:
        self.path, self.layout, self.format = path, layout, WRITERS[format_of(path)]
        if self.format.check:
            self.format.check(layout)

    def write(self, rows: Iterable[Row]) -> None:
        with whole(self.path) as file:
            if self.format.binary:
                self.format.write(self.layout, file, rows)
                return
            # No name and no time in the gzip header, so that equal rows give equal bytes.
            zipped = is_gzipped(self.path) and gzip.GzipFile("", "wb", fileobj=file, mtime=0)
            with zipped or nullcontext(file) as binary:
                text = io.TextIOWrapper(binary, "utf-8", "backslashreplace", newline="")
                self.format.write(self.layout, text, rows)
                text.detach()
