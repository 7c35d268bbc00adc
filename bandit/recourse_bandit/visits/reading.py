"""Reads a table with a row for each person and date."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from recourse_bandit.errors import InvalidInputError, quote
from recourse_bandit.records.identity import read_subject_id
from recourse_bandit.schema.people import rejected_lines
from recourse_bandit.schema.schema import Schema
from recourse_bandit.schema.settings import Settings
from recourse_bandit.support.arrays import Floats, Ints
from recourse_bandit.tables import Source, find_column, replayable, stream_table

DAYS_PER_YEAR = 365
_MOST_DAYS = 100_000  # a larger number is a date, such as 20240131, or a Unix time


class Visits(NamedTuple):
    """In order of person, and then of time."""

    person: Ints
    years: Floats
    values: dict[str, Floats]  # by feature; NaN where no amount is known
    rejected: dict[int, str]  # line -> cause

    def successive(self) -> tuple[Ints, Ints]:
        """Return the rows of each visit that has a next one, and of that."""
        earlier = np.flatnonzero(self.person[1:] == self.person[:-1])
        return earlier, earlier + 1


def read_visits(
    source: Source,
    settings: Settings,
    wanted: Sequence[str],
    subject: str,
    time: str,
    advance: Callable[[int], None],
) -> Visits:
    """Read those of the `wanted` features that the table has. Any value may be blank."""
    source = replayable(source)
    names = [*settings.features, subject, time]
    head = next(stream_table(source, names)).frame
    subject = find_column(subject, list(head.columns), "--subject")
    time = find_column(time, list(head.columns), "--time")
    if subject == time:
        raise InvalidInputError("--subject and --time name the same column.", "time")
    found = [name for name in wanted if name in head and name not in (subject, time)]
    if not found:
        raise InvalidInputError(f"The table has none of the levers: {', '.join(wanted[:20])}.")
    optional = {"may_be_missing": True}
    schema = Schema({name: settings.features[name].model_copy(update=optional) for name in found})

    moments = [] if _counts_days(head[time]) else [time]
    people, parts, rejected = dict[str, int](), [], dict[int, str]()
    for table in stream_table(source, names, text=[subject], moments=moments, units=schema.units):
        read = schema.read_frame(table.frame)
        rejected |= rejected_lines(table, read)
        frame = table.frame.iloc[read.rows]
        when = {"day": _days(frame[time], rejected)}
        who = {"person": _people(frame[subject], people, rejected)}
        parts.append(pd.DataFrame(read.values, frame.index).assign(**who, **when))
        advance(len(table.frame) + len(table.rejected))
    rows = pd.concat(parts).dropna(subset=["person", "day"]).drop_duplicates()
    is_rival = rows.duplicated(["person", "day"], keep=False)
    cause = f"Another row has the same {subject} and {time}, with other values. Keep one."
    rejected |= dict.fromkeys(rows.index[is_rival].tolist(), cause)
    rows = rows[~is_rival].sort_values(["person", "day"])

    values = {}
    for j, feature in enumerate(schema.features):
        codes = rows[j].to_numpy()
        low, high = feature.settings.plausible or (-np.inf, np.inf)
        is_known = feature.is_amount(codes) & (codes >= low) & (codes <= high)
        values[feature.name] = np.where(is_known, codes, np.nan)
    person, years = rows["person"].to_numpy(np.int64), rows["day"].to_numpy() / DAYS_PER_YEAR
    return Visits(person, years, values, dict(sorted(rejected.items())))


def _counts_days(cells: pd.Series) -> bool:
    if cells.dtype.kind == "M":
        return False
    is_count = pd.to_numeric(cells.dropna(), errors="coerce").abs() < _MOST_DAYS
    return bool(is_count.mean() > 0.5)


def _days(cells: pd.Series, rejected: dict[int, str]) -> pd.Series:
    if cells.dtype.kind == "M":
        days = (cells - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    else:
        days = pd.to_numeric(cells, errors="coerce").astype(np.float64)
        days = days.where(days.abs() < _MOST_DAYS)
    for line, cell in cells[days.isna()].items():
        fault = "has no value" if pd.isna(cell) else f"is {quote(cell)}, not a number of days"
        rejected[line] = f"{cells.name} {fault}."
    return days


def _people(cells: pd.Series, known: dict[str, int], rejected: dict[int, str]) -> Floats:
    """Number the people in the order in which they appear, adding to `known`."""
    numbers = np.full(len(cells), np.nan)
    ids = cells.fillna("").tolist()
    for place, (line, cell) in enumerate(zip(cells.index.tolist(), ids, strict=True)):
        try:
            numbers[place] = known.setdefault(read_subject_id(cell), len(known))
        except InvalidInputError as error:
            rejected[line] = str(error) if cell else f"{cells.name} has no value."
    return numbers
