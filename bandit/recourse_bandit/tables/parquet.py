"""Parquet files. A row's line number is its place in the file, from 1."""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.tables.layout import Block, name_columns, rows_per_block


def parquet_blocks(stream: IO[bytes], expected: Sequence[str], most_rows: int) -> Iterator[Block]:
    try:
        file = ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        names = name_columns(file.schema_arrow.names, expected)
        yield Block(np.arange(0), dict.fromkeys(names, pa.array([], pa.string())), {})
        done = 0
        for batch in file.iter_batches(rows_per_block(len(names), most_rows), use_threads=False):
            columns = dict(zip(names, map(_as_text, batch.columns), strict=True))
            yield Block(np.arange(len(batch)) + done + 1, columns, {})
            done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InvalidInputError(
            f"The file is not readable Parquet ({error}). Export it again."
        ) from None


def _as_text(column: pa.Array) -> pa.Array:
    """Leave 64-bit numbers as they are; spell the rest, so that one reader judges every value."""
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_float64(kind):
        return column
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())  # so that 0.1 stays 0.1
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records, UUIDs, raw bytes
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], "str")
