"""Writes a table as its rows come, in Parquet or CSV."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from recourse_analysis.reporting.spreadsheet import inert
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.support.files import replacing

Page = list[Sequence[Any]]  # some rows of a table, as the cells of each column
Columns = Mapping[str, pa.DataType]
# A moment is given in seconds. `TEXT` is the users' own, and `NAME` is ours.
MOMENT, NAME, TEXT = pa.timestamp("us", "UTC"), pa.string(), pa.large_string()
NUMBER, COUNT, FLAG = pa.float64(), pa.int64(), pa.bool_()
_ROW_GROUP_BYTES = 16_000_000


class Table(NamedTuple):
    columns: Columns
    personal: Columns  # these follow, on request


def check_target(path: Path, table: Table) -> None:
    """Let nothing but an earlier extract be overwritten."""
    if path.suffix.lower() not in (".parquet", ".csv"):
        raise InvalidInputError(f"{path} must end in .parquet or .csv.")
    is_free = not path.exists() or (path.is_file() and path.stat().st_size == 0)
    if not is_free and not (path.is_file() and _begins_with(path, [*table.columns])):
        raise InvalidInputError(
            f"{path} is in the way, and is not an earlier extract. Move it, or choose another name."
        )


@contextmanager
def writing(path: Path, columns: Columns) -> Iterator[Callable[[Page], None]]:
    """Yield a function that adds rows. The file is private, and appears only once it is whole."""
    is_csv, held, held_bytes = _is_csv(path), list[pa.RecordBatch](), 0
    schema = pa.schema({name: NAME if kind == TEXT else kind for name, kind in columns.items()})
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file, _writer(file, schema, is_csv) as writer:

        def add(page: Page) -> None:
            nonlocal held_bytes
            pairs = zip(page, columns.values(), strict=True)
            held.append(pa.record_batch([_array(*pair, is_csv) for pair in pairs], schema))
            held_bytes += held[-1].get_total_buffer_size()
            if is_csv or held_bytes > _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(held, schema))
                held.clear()
                held_bytes = 0

        yield add
        writer.write_table(pa.Table.from_batches(held, schema))


def _writer(file: IO[bytes], schema: pa.Schema, is_csv: bool) -> Any:
    if is_csv:
        return csv.CSVWriter(file, schema)
    # Ids and numbers seldom repeat, so a dictionary of them would only cost time.
    words = [each.name for each in schema if each.type == NAME and not each.name.endswith("id")]
    return parquet.ParquetWriter(file, schema, use_dictionary=words)


def _array(cells: Sequence[Any], kind: pa.DataType, is_csv: bool) -> pa.Array:
    if kind is MOMENT:
        return pc.round(pc.multiply(pa.array(cells, NUMBER), 1e6)).cast(COUNT).cast(MOMENT)
    if kind is TEXT and is_csv:
        safe = {text: inert(text) for text in set(cells)}
        cells = [safe[text] for text in cells]
    return pa.array(cells, NAME if kind is TEXT else kind)


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _begins_with(path: Path, names: list[str]) -> bool:
    if _is_csv(path):
        header = ",".join(f'"{name}"' for name in names).encode()
        with path.open("rb") as file:
            return file.read(len(header)) == header
    try:
        return parquet.read_schema(path).names[: len(names)] == names
    except (pa.ArrowException, OSError):
        return False
