"""The one way in for tables: opens a file of any kind and yields frames of values."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.tables.columns import Converter, choose_converters, trim
from recourse_bandit.tables.delimited import Delimited, count_lines
from recourse_bandit.tables.encoding import as_text
from recourse_bandit.tables.layout import Block
from recourse_bandit.tables.limits import UNLIMITED, Size
from recourse_bandit.tables.numbers import Mark
from recourse_bandit.tables.typed import frame_blocks, parquet_blocks

Source: TypeAlias = str | PathLike[str] | bytes | pd.DataFrame
AnySource = TypeVar("AnySource", bound=Source)
HEAD_ROWS = 5_000  # these settle how each column is read, whatever the size of a chunk
CHUNK_ROWS = 20_000
_MARKS = {",": Mark.POINT, ";": Mark.UNKNOWN}  # by separator
_UNREAD_KINDS = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password",
    b"\x1f\x8b": "compressed",
    b"%PDF": "a PDF",
}
_SAVE_AGAIN = 'In Excel, save it as "CSV UTF-8" or as xlsx.'
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # indexed by the line on which each row starts
    rejected: dict[int, str]  # line -> why that row is not in the frame


def replayable(source: AnySource) -> AnySource | bytes:
    """Return a source that can be read more than once, which a pipe cannot."""
    if isinstance(source, str | PathLike) and not Path(source).is_file():
        return Path(source).read_bytes()
    return source


def read_table(
    source: Source,
    expected: Iterable[str] = (),
    *,
    text: Collection[str] = (),
    moments: Collection[str] = (),
    units: Mapping[str, str | None] | None = None,
) -> Table:
    """Read a whole table. The arguments are those of `stream_table`."""
    chunks = list(stream_table(source, expected, text=text, moments=moments, units=units))
    frames = [chunk.frame for chunk in chunks if len(chunk.frame)] or [chunks[0].frame]
    rejected = {line: cause for chunk in chunks for line, cause in chunk.rejected.items()}
    return Table(pd.concat(frames), rejected)


def stream_table(
    source: Source,
    expected: Iterable[str] = (),
    *,
    text: Collection[str] = (),
    moments: Collection[str] = (),
    units: Mapping[str, str | None] | None = None,
    chunk_rows: int = CHUNK_ROWS,
    limit: Size = UNLIMITED,
) -> Iterator[Table]:
    """Yield a file, its bytes or a DataFrame in one or more chunks, whose size changes no value.

    `expected` names find the header, and columns take their spelling; one that is absent is not
    an error. `text` columns, such as identifiers, stay as written. `moments` columns become times
    in UTC. `units` gives the unit that may follow the numbers of a column, such as `%`.
    A file past `limit` is refused before any row is yielded.
    """
    names = list(dict.fromkeys([*expected, *text, *moments]))
    with ExitStack() as files:
        try:
            raw, mark = _open(source, files, names, chunk_rows, limit)
            blocks = map(_drop_empty_rows, raw)
            first = _gather(blocks, HEAD_ROWS)
            head = {name: cells[:HEAD_ROWS] for name, cells in first.columns.items()}
            converters = choose_converters(head, text, moments, units or {}, mark)
            for block in _set_totals_aside(first, blocks):
                yield from _split(_convert(block, converters), chunk_rows)
        except UnicodeError:
            raise InvalidInputError(
                "The file is not all in one of UTF-8, UTF-16 and Windows-1252, nor is it an xlsx "
                f"workbook or Parquet. {_SAVE_AGAIN}"
            ) from None


def _open(
    source: Source, files: ExitStack, expected: Sequence[str], most_rows: int, limit: Size
) -> tuple[Iterator[Block], Mark]:
    """Tell the kind of file by its first bytes. Return its rows and its usual decimal mark."""
    if isinstance(source, pd.DataFrame):
        return frame_blocks(source, expected), Mark.POINT_UNLESS_COMMA
    raw = io.BytesIO(source) if isinstance(source, bytes) else io.FileIO(Path(source))
    stream = files.enter_context(io.BufferedReader(raw))
    signature = stream.peek(4)[:4]
    if signature == b"PK\x03\x04":
        from recourse_bandit.tables.workbook import workbook_blocks

        blocks = workbook_blocks(_seekable(stream), expected, most_rows, limit)
        return blocks, Mark.POINT_UNLESS_COMMA
    if signature == b"PAR1":
        blocks = parquet_blocks(_seekable(stream), expected, most_rows, limit)
        return blocks, Mark.POINT_UNLESS_COMMA
    for start, kind in _UNREAD_KINDS.items():
        if signature.startswith(start):
            raise InvalidInputError(f"The file is {kind}. {_SAVE_AGAIN}")
    rows = count_lines(stream, limit) if limit != UNLIMITED else 0
    file = Delimited(as_text(stream), expected)
    Size(rows, rows * file.width).check(limit)
    return file.blocks(most_rows), _MARKS.get(file.separator, Mark.POINT_UNLESS_COMMA)


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(stream.read())


def _drop_empty_rows(block: Block) -> Block:
    columns = {name: trim(cells) for name, cells in block.columns.items()}
    if all(cells.null_count for cells in columns.values()):
        valid = [cells.is_valid().to_numpy(zero_copy_only=False) for cells in columns.values()]
        used = np.logical_or.reduce(valid)
        columns = {name: cells.filter(used) for name, cells in columns.items()}
        return Block(block.lines[used], columns, block.rejected)
    return block._replace(columns=columns)


def _gather(blocks: Iterator[Block], rows: int) -> Block:
    """Join blocks until they hold that many rows, or the file ends."""
    taken, seen = [], 0
    for block in blocks:
        taken.append(block)
        seen += len(block.lines) + len(block.rejected)
        if seen >= rows:
            break
    filled = [block for block in taken if len(block.lines)] or taken[:1]
    return Block(
        np.concatenate([block.lines for block in filled]),
        {
            name: pa.concat_arrays([block.columns[name] for block in filled])
            for name in taken[0].columns
        },
        {line: cause for block in taken for line, cause in block.rejected.items()},
    )


def _set_totals_aside(first: Block, rest: Iterator[Block]) -> Iterator[Block]:
    """Reject a last row that starts with "Total", unless that is a usual value there."""
    last = first
    for block in rest:
        if len(block.lines) or block.rejected:
            yield last
            last = block
    name = next(iter(first.columns))
    if len(last.lines) and _TOTAL.fullmatch(str(word := last.columns[name][-1].as_py())):
        earlier = first.columns[name].filter(first.lines < last.lines[-1])[:HEAD_ROWS]
        if len(earlier) and word not in earlier.to_pylist():
            cause = {int(last.lines[-1]): "The row holds totals. Remove it."}
            columns = {name: cells[:-1] for name, cells in last.columns.items()}
            last = Block(last.lines[:-1], columns, last.rejected | cause)
    yield last


def _convert(block: Block, converters: Mapping[str, Converter]) -> Table:
    columns = {name: converters[name](cells) for name, cells in block.columns.items()}
    faults = dict(
        chain.from_iterable(column.faults.items() for column in reversed(columns.values()))
    )
    frame = pd.DataFrame(
        {name: column.values for name, column in columns.items()},
        index=pd.Index(block.lines, name="line"),
    )
    rejected = {int(block.lines[place]): cause for place, cause in faults.items()}
    if rejected:
        frame = frame.drop(index=list(rejected)).infer_objects()
    return Table(frame, dict(sorted((block.rejected | rejected).items())))


def _split(table: Table, rows: int) -> Iterator[Table]:
    """Cut a table into chunks, each with the rejected lines that lie before the next."""
    starts = table.frame.index[rows::rows]
    rejected: list[dict[int, str]] = [{} for _ in range(len(starts) + 1)]
    for (line, cause), chunk in zip(
        table.rejected.items(), starts.searchsorted(list(table.rejected)), strict=True
    ):
        rejected[chunk][line] = cause
    for chunk, lines in enumerate(rejected):
        yield Table(table.frame.iloc[chunk * rows : (chunk + 1) * rows], lines)
