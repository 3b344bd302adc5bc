"""Parquet, with its column types."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from components.batching import groups
from components.errors import InputError
from components.files.file import MAX_CELL, File, check_cell
from components.files.table import Layout, Row, Table

READ_AT_ONCE, ROW_GROUP = 1024, 20_000


def read_parquet(file: File) -> Table:
    def rows() -> Iterator[Row]:
        with file.path.open("rb") as binary:
            parquet = pq.ParquetFile(binary, buffer_size=1 << 20, pre_buffer=False)
            for batch in parquet.iter_batches(READ_AT_ONCE, use_threads=False):
                found = batch.to_pylist()
                if batch.nbytes > MAX_CELL:
                    check_cell(found, str(file))
                yield from found

    with file.path.open("rb") as binary:
        schema = pq.read_schema(binary)
    return Table(str(file), schema.names, rows, schema=schema)


def output_schema(layout: Layout) -> pa.Schema:
    like = layout.like
    schema = inferred_schema(like) if like.schema is None else like.schema
    # Invented rows leave cells empty, and pandas' notes on the old rows no longer hold.
    return pa.schema([*(field.with_nullable(True) for field in schema), *layout.added.items()])


def write_parquet(layout: Layout, file: IO[bytes], rows: Iterable[Row]) -> None:
    with pq.ParquetWriter(file, schema := output_schema(layout)) as writer:
        for group in groups(rows, ROW_GROUP):
            typed = with_floats(group) if layout.like.schema is None else group
            writer.write_table(pa.Table.from_pylist(typed, schema))


def inferred_schema(table: Table) -> pa.Schema:
    try:
        types = (pa.array(with_floats(group)).type for group in groups(table.rows(), ROW_GROUP))
        found = pa.unify_schemas([*map(pa.schema, types)], promote_options="permissive")
        schema = pa.schema(found.field(column) for column in table.columns)
        pq.write_metadata(schema, pa.BufferOutputStream())  # Arrow has types that Parquet lacks
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(
            f"A column of {table.name} fits no one Parquet type ({error}); write .jsonl instead."
        ) from error
    return schema


def with_floats(value: Any) -> Any:
    """JSON's numbers were read as decimals."""
    if isinstance(value, dict):
        return {name: with_floats(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [with_floats(inner) for inner in value]
    return float(value) if isinstance(value, Decimal) else value
