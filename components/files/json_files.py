"""JSON Lines, and JSON that holds a list of rows."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import IO, Any

import simplejson

from components.errors import InputError
from components.files.file import MAX_DEPTH, File, check_cell, too_deep
from components.files.table import Layout, Row, Table

MAX_DOCUMENT = 50_000_000
# Decimals, because a float would round a long number.
DECODER = simplejson.JSONDecoder(parse_float=Decimal, allow_nan=True)


def read_json_lines(file: File) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), start=1):
            if line.strip():
                if not isinstance(row := parsed(line, f"{file}, line {number}"), dict):
                    raise InputError(
                        f"{file}, line {number} is not a JSON object; give one object a line, "
                        "or name a file that holds one list .json."
                    )
                yield row

    return Table(str(file), columns_of(rows()), rows)


def read_json(file: File) -> Table:
    """A list of rows, bare or as an object's only value. pandas also calls JSON Lines .json."""
    text = file.read(MAX_DOCUMENT, "save it as JSON Lines (.jsonl), which has no such limit")
    first = list(islice(filter(str.strip, text[:1_000_000].split("\n")), 2))
    if all(line.startswith("{") and line.rstrip().endswith("}") for line in first) and first[1:]:
        return read_json_lines(file)
    rows = parsed(text, str(file)) if first else []
    if isinstance(rows, dict) and len(rows) == 1:
        (rows,) = rows.values()
    if isinstance(rows, list) and all(isinstance(row, str) for row in rows):
        rows = [{"text": row} for row in rows]
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(
            f'{file} is not a list of rows; give [{{"text": ..., "label": ...}}, ...], '
            'as pandas writes with orient="records".'
        )
    return Table(str(file), columns_of(rows), lambda: iter(rows))


def parsed(text: str, where: str) -> Any:
    try:
        value = DECODER.decode(text)
    except RecursionError as error:
        raise too_deep(where) from error
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{where} is not JSON ({error}); mend it.") from error
    if len(text) > 2 * MAX_DEPTH:
        check_cell(value, where)
    return value


def columns_of(rows: Iterable[Row]) -> list[Any]:
    return list({column: None for row in rows for column in row})


def write_json_lines(layout: Layout, file: IO[str], rows: Iterable[Row]) -> None:
    file.writelines(as_json(row) + "\n" for row in rows)


def write_json(layout: Layout, file: IO[str], rows: Iterable[Row]) -> None:
    file.write("[")
    file.writelines(("," if i else "") + "\n" + as_json(row) for i, row in enumerate(rows))
    file.write("\n]\n")


def as_json(value: object) -> str:
    return simplejson.dumps(value, ensure_ascii=False, allow_nan=True, encoding=None, default=str)
