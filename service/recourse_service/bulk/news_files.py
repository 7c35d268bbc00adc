"""What the readers of outcome and follow-up files share."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.tables import Table

Source = Path | bytes
Advance = Callable[[int], None]
Item = TypeVar("Item")
MOST_LISTED = 1000  # rejected rows; the rest are only counted
_ROWS_AT_ONCE = 500


@dataclass
class Receipt:
    """What became of a file's rows."""

    on_rejected: Callable[[int, str], None] | None = None  # hears of every one
    effects: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys(("recorded", "repeated", "corrected", "blank"), 0)
    )
    rejected: list[dict[str, Any]] = field(default_factory=list)
    rejected_rows: int = 0
    notes: list[str] = field(default_factory=list)
    urgent: list[str] = field(default_factory=list)

    def reject(self, line: int, cause: str, subject_id: str | None = None) -> None:
        self.rejected_rows += 1
        if self.on_rejected:
            self.on_rejected(line, cause)
        if len(self.rejected) < MOST_LISTED:
            self.rejected.append({"line": line, "cause": cause, "subject_id": subject_id})

    def to_json(self) -> dict[str, Any]:
        listed = sorted(self.rejected, key=lambda row: row["line"])
        rejected = {"rejected": listed, "rejected_rows": self.rejected_rows}
        return {**self.effects, **rejected, "notes": self.notes, "urgent": self.urgent}


async def chunks_of(tables: Iterator[Table], receipt: Receipt) -> AsyncIterator[pd.DataFrame]:
    """Where a file breaks off, the error says how much of it has been taken."""
    last_line = 0
    try:
        while table := await asyncio.to_thread(next, tables, None):
            for line, cause in table.rejected.items():
                receipt.reject(line, cause)
            yield table.frame
            last_line = max([last_line, *table.frame.index[-1:], *table.rejected])
    except InvalidInputError as error:
        if not last_line:
            raise
        changed = receipt.effects["recorded"] + receipt.effects["corrected"]
        raise InvalidInputError(
            f"The file was read up to line {last_line:,}, and {changed:,} of those rows were "
            f"recorded. The rest could not be read. {error}",
            error.field,
        ) from None


def cells_of(frame: pd.DataFrame, column: str | None) -> list[Any]:
    """Return a column's values, with None for a blank or an absent one."""
    if column is None or column not in frame:
        return [None] * len(frame)
    return frame[column].astype(object).where(frame[column].notna(), None).tolist()


async def apply_rows(
    rows: Iterable[tuple[int, str | None, Item | InvalidInputError | None]],
    apply: Callable[[list[Item]], Awaitable[Sequence[Any]]],
    receipt: Receipt,
    advance: Advance,
) -> None:
    """Each row has its line, its subject, and its news, the fault in it, or None if it is blank."""
    rows = iter(rows)
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        items = [item for *_, item in some if not isinstance(item, InvalidInputError | None)]
        results = iter(await apply(items))
        for line, subject_id, item in some:
            result = item if isinstance(item, InvalidInputError | None) else next(results)
            if isinstance(result, InvalidInputError):
                receipt.reject(line, str(result), subject_id)
            else:
                receipt.effects[result.effect if result else "blank"] += 1
        advance(len(some))
        await asyncio.sleep(0)  # rows that are all bad would give other requests no turn


def attempt(read: Callable[..., Item], *cells: Any) -> Item | InvalidInputError:
    try:
        return read(*cells)
    except InvalidInputError as error:
        return error.with_traceback(None)
