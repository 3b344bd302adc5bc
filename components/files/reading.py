"""The one way in for every file that a command reads."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pyarrow as pa

from components.errors import InputError
from components.files.delimited import read_delimited, read_plain
from components.files.excel import read_excel
from components.files.file import File, format_of, known_format
from components.files.json_files import read_json, read_json_lines
from components.files.parquet import read_parquet
from components.files.places import Location, Place, place
from components.files.rasa import read_rasa
from components.files.table import LABEL_NAMES, PAIR_NAMES, TEXT_NAMES, Row, Table, listed, plain

READERS: dict[str, Callable[[File], Table]] = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "txt": read_plain,
    "jsonl": read_json_lines,
    "json": read_json,
    "parquet": read_parquet,
    "excel": read_excel,
    "rasa": read_rasa,
}
DAMAGE = (OSError, EOFError, LookupError, zlib.error, pa.ArrowException, BadZipFile, ParseError)


def read_table(
    location: Location | Place, named: Sequence[str | None] = (), encoding: str | None = None
) -> Table:
    """`named` are the columns that the user asked for, which help to find the header."""
    path = place(location)
    known = {*TEXT_NAMES, *LABEL_NAMES, *PAIR_NAMES, *(plain(name) for name in named if name)}
    with explained(path):
        if path.is_dir():
            table = joined(path, [read_file(File(p, encoding, known)) for p in shards(path)])
        elif path.is_file():
            table = read_file(File(path, encoding, known))
        else:
            raise InputError(f"There is no file {path}; check the path.")
    if next(table.rows(), None) is None:
        raise InputError(f"{path} has no rows; give a file with a header and at least one row.")
    return table


def read_file(file: File) -> Table:
    with explained(file.path):
        table = READERS[format_of(file.path)](file)

    def rows() -> Iterator[Row]:
        with explained(file.path):
            yield from table.rows()

    return replace(table, rows=rows)


@contextmanager
def explained(path: Place) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path} is not in the expected encoding; save it as UTF-8, or name its own with "
            "--encoding (such as cp1252 or utf-16)."
        ) from error
    except DAMAGE as error:
        raise InputError(f"{path} cannot be read ({error}); check the file.") from error


def shards(folder: Place) -> list[Place]:
    """In the order of their names. Hidden files, markers like `_SUCCESS` and notes are left out."""
    found = [
        p for p in folder.iterdir() if not p.name.lower().startswith((".", "_", "~$", "readme"))
    ]
    if inner := [path.name for path in found if not known_format(path) and path.is_dir()]:
        raise InputError(f"{folder} holds the folders {listed(inner)}; name one that holds files.")
    formats = {known_format(path) for path in found} - {None}
    if len(formats) > 1 or "rasa" in formats:
        raise InputError(
            f"{folder} holds {listed(sorted(map(str, formats)))} files; give shards of one "
            "tabular format, or one file."
        )
    return sorted(filter(known_format, found), key=lambda path: path.name)


def joined(folder: Place, tables: list[Table]) -> Table:
    """Shards may spell a column differently; the first spelling is kept."""
    spelling: dict[str, object] = {}
    renamings = []
    for table in tables:
        names = [spelling.get(plain(column), column) for column in table.columns]
        names = names if len(set(names)) == len(names) else table.columns
        renamings.append(dict(zip(table.columns, names, strict=True)))
        spelling = {plain(name): name for name in names} | spelling

    def rows() -> Iterator[Row]:
        for table, names in zip(tables, renamings, strict=True):
            yield from ({names[c]: cell for c, cell in row.items()} for row in table.rows())

    columns = list(dict.fromkeys(name for names in renamings for name in names.values()))
    first = tables[0] if tables else Table.empty()
    alike = all(table.schema == first.schema for table in tables)
    return replace(
        first, name=str(folder), columns=columns, rows=rows, schema=first.schema if alike else None
    )
