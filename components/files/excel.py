"""Excel workbooks. No text is ever written as a formula."""

import warnings
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from itertools import islice
from math import isfinite
from typing import IO, Any
from zipfile import ZipFile

from components.errors import InputError
from components.files.file import File, check_cell
from components.files.header import HEADER_WITHIN, Header, find_header, is_blank
from components.files.json_files import as_json
from components.files.table import Layout, Row, Table, listed

MAX_UNZIPPED = 80_000_000
MAX_ROWS, MAX_COLUMNS, MAX_TEXT, DIGITS = 1_048_575, 16_384, 32_767, 15  # Excel's own
DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"
}  # fmt: skip


def read_excel(file: File) -> Table:
    with file.path.open("rb") as binary, warnings.catch_warnings(action="ignore"):
        if sum(part.file_size for part in ZipFile(binary).infolist()) > MAX_UNZIPPED:
            raise InputError(
                f"{file} unzips to over {MAX_UNZIPPED // 10**6} MB; remove huge cells, or save it "
                "as CSV."
            )
        from openpyxl import load_workbook  # late, as it takes long

        shown, typed = (load_workbook(binary, True, data_only=only) for only in (True, False))
        name, header = find_sheet(shown, file)
        if header is None:
            return Table.empty(str(file))
        formats: dict[int, str] = {}
        rows = list(filled_rows(shown[name], typed[name], header.line + 2, formats))
    check_cell(rows, str(file))
    # A table need not start in the first column.
    left = min(next(i for i, c in enumerate(r) if not is_blank(c)) for r in (header.names, *rows))
    width = max(
        (i + 1 for row in rows for i, cell in enumerate(row) if cell is not None), default=0
    )
    names = [None if name is None else str(name) for name in header.names[left:]]
    names = header._replace(names=names).columns(file, width - left)
    found = [dict(zip(names, row[left:] + [None] * len(names), strict=False)) for row in rows]
    named = {name: formats[i] for i, name in enumerate(names, left) if i in formats}
    return Table(str(file), names, lambda: iter(found), number_formats=named)


def find_sheet(workbook: Any, file: File) -> tuple[str, Header | None]:
    """The sheet whose header has the most columns that we know."""
    headers = {}
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size
        first = enumerate(islice(sheet.values, HEADER_WITHIN))
        if header := find_header(Header.of(line, row, file.known) for line, row in first):
            headers[sheet.title] = header
    most = max((header.known for header in headers.values()), default=0)
    best = [name for name, header in headers.items() if header.known == most]
    if most and len(best) > 1:
        raise InputError(f"{file} has rows in the sheets {listed(best)}; save one by itself.")
    return (best[0], headers[best[0]]) if best else ("", None)


def filled_rows(shown: Any, typed: Any, first: int, formats: dict[int, str]) -> Iterator[list[Any]]:
    """A formula gives the value that Excel stored, or else its own text."""
    from openpyxl.utils.escape import unescape

    typed.reset_dimensions()
    sources = typed.iter_rows(min_row=first, values_only=True)
    for cells, formulas in zip(shown.iter_rows(min_row=first), sources, strict=True):
        row = []
        for i, (cell, formula) in enumerate(zip(cells, formulas, strict=True)):
            value = formula if cell.value is None and cell.data_type == "n" else cell.value
            if isinstance(value, str):
                value = unescape(value)
            elif value is not None:
                alike = formats.get(i, cell.number_format) == cell.number_format
                formats[i] = cell.number_format if alike else ""
            row.append(value)
        if not all(map(is_blank, row)):
            yield row


def check_excel(layout: Layout) -> None:
    rows = 0
    for row in layout.like.rows():
        rows += 1
        for cell in row.values():
            storable(cell)
    check_size(rows + layout.new_rows, len(layout.columns))


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"An Excel sheet holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} columns; write .csv."
        )


def write_excel(layout: Layout, file: IO[bytes], rows: Iterable[Row]) -> None:
    from xlsxwriter import Workbook

    # Zipped in memory: XlsxWriter leaves a half-closed archive behind if the disk is full.
    workbook = Workbook(zipped := BytesIO(), {"constant_memory": True})
    workbook.set_properties({"created": datetime(2000, 1, 1)})  # equal rows give equal bytes
    sheet, columns, own = workbook.add_worksheet(), layout.columns, layout.like.number_formats
    codes = dict.fromkeys(filter(None, [*own.values(), *DATE_FORMATS.values()]))
    styles = {code: workbook.add_format({"num_format": code}) for code in codes}
    for i, column in enumerate(columns):
        write_text(sheet, 0, i, str(column))
    for number, row in enumerate(rows, start=1):
        check_size(number, len(columns))
        for i, column in enumerate(columns):
            if isinstance(cell := storable(row.get(column)), str):
                write_text(sheet, number, i, cell)
            elif cell is not None:
                code = own.get(column) or DATE_FORMATS.get(type(cell), "")
                sheet.write(number, i, cell, styles.get(code))
    workbook.close()
    file.write(zipped.getbuffer())


def write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)


def storable(cell: Any) -> Any:
    """The cell, or its text where Excel would round it or has no such type."""
    if cell is None or isinstance(cell, bool):
        return cell
    if isinstance(cell, int | float | Decimal) and isfinite(number := float(Decimal(cell))):
        return (
            cell
            if isinstance(cell, float) or Decimal(f"{number:.{DIGITS}g}") == cell
            else str(cell)
        )
    naive = type(cell) in DATE_FORMATS and not getattr(cell, "tzinfo", None)
    if naive and getattr(cell, "year", 1901) > 1900:
        return cell
    text = as_json(cell) if isinstance(cell, dict | list) else str(cell)
    if len(text) > MAX_TEXT:
        raise InputError(f"An Excel cell holds {MAX_TEXT:,} characters; write .csv or .jsonl.")
    return text.encode(errors="backslashreplace").decode()
