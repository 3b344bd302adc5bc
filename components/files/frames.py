"""pandas DataFrames as tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from components.errors import InputError
from components.files.json_files import columns_of
from components.files.table import Row, Table

ADDED_TYPES = ("Int64", "string", "Float64")


def as_frame(rows: Any) -> pd.DataFrame:
    """From a DataFrame, a Hugging Face `Dataset` or a list of dicts, with no cell retyped."""
    if isinstance(rows, pd.DataFrame):
        return rows
    records = rows.to_list() if hasattr(rows, "features") else rows
    if not isinstance(records, Sequence) or not all(isinstance(r, Mapping) for r in records):
        raise InputError(
            f"Expected a DataFrame, a Dataset or a list of dicts, not {type(rows).__name__}."
        )
    columns = {name: [row.get(name) for row in records] for name in columns_of(records)}
    return pd.DataFrame(
        {
            name: pd.Series(cells, dtype=None if len(set(map(type, cells))) == 1 else object)
            for name, cells in columns.items()
        }
    )


def label_names(rows: Any) -> dict[str, Sequence[str]]:
    """What the numbers in a `Dataset`'s columns stand for."""
    features = {} if isinstance(rows, pd.DataFrame) else getattr(rows, "features", {})
    return {column: kind.names for column, kind in features.items() if hasattr(kind, "names")}


def frame_table(frame: pd.DataFrame, names: Mapping[str, Sequence[str]] | None = None) -> Table:
    if frame.empty:
        raise InputError("The frame has no rows; give at least one.")
    if not frame.columns.is_unique:
        raise InputError("The frame has two columns of one name; rename one.")

    def rows() -> Iterator[Row]:
        for cells in frame.itertuples(index=False, name=None):
            known = (None if cell is pd.NA or cell is pd.NaT else cell for cell in cells)
            yield dict(zip(frame.columns, known, strict=True))

    return Table("The frame", list(frame.columns), rows, label_names=names or {})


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
