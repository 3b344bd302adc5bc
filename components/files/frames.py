"""pandas DataFrames as tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from components.errors import InputError
from components.files.table import Row, Table

ADDED_TYPES = ("Int64", "string", "Float64")


def frame_table(frame: pd.DataFrame) -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, not {type(frame).__name__}.")
    if frame.empty:
        raise InputError("The frame has no rows; give at least one.")
    if not frame.columns.is_unique:
        raise InputError("The frame has two columns of one name; rename one.")

    def rows() -> Iterator[Row]:
        for cells in frame.itertuples(index=False, name=None):
            yield dict(zip(frame.columns, cells, strict=True))

    return Table("The frame", list(frame.columns), rows)


def extended(frame: pd.DataFrame, new_rows: Sequence[Row], added: Sequence[str]) -> pd.DataFrame:
    """The frame, then the new rows. Integers beside an empty cell stay integers."""
    columns = {}
    for name, old in frame.items():
        cells = [row[name] for row in new_rows]
        if old.dtype.kind in "iub" and any(cell is None for cell in cells):
            old = old.convert_dtypes()
        if isinstance(old.dtype, pd.CategoricalDtype):
            unseen = pd.Index(cells).dropna().difference(old.cat.categories)
            old = old.cat.add_categories(unseen) if len(unseen) else old
        plain = [str(cell) if isinstance(cell, str) else cell for cell in cells]
        columns[name] = pd.concat([old, pd.Series(plain, dtype=old.dtype)], ignore_index=True)
    for name, kind in zip(added, ADDED_TYPES, strict=True):
        columns[name] = pd.Series([None] * len(frame) + [row[name] for row in new_rows], dtype=kind)
    return pd.DataFrame(columns)


def shaped_like(given: Any, column: pd.Series) -> Any:
    """The column in the kind of container that the caller used."""
    if isinstance(given, pd.DataFrame):
        return column.to_frame(given.columns[0])
    if isinstance(given, pd.Series):
        return column.rename(given.name)
    if isinstance(given, np.ndarray):
        return column.to_numpy().reshape(-1, *given.shape[1:])
    return column.tolist()
