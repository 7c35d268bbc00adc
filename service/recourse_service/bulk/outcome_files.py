"""Reports the outcomes in a file: results by decision id, or true outcomes by person."""

import asyncio
import time
from collections.abc import Callable, Iterator
from datetime import date, tzinfo
from functools import partial
from typing import Any

import pandas as pd

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.loop.casefile import Casefile
from recourse_bandit.records.identity import day_of, read_subject_id
from recourse_bandit.schema.labels import outcome_reader
from recourse_bandit.schema.settings import Settings
from recourse_bandit.tables import UNLIMITED, Size, find_column, replayable, stream_table
from recourse_service.bulk.columns import date_column_of, subject_column_of
from recourse_service.bulk.dates import Dates
from recourse_service.bulk.decision_sheet import COLUMNS, Row, read_row
from recourse_service.bulk.news_files import (
    Advance,
    Receipt,
    Source,
    apply_rows,
    attempt,
    cells_of,
    chunks_of,
)
from recourse_service.bulk.rivals import Rivals
from recourse_service.config import ServiceSettings
from recourse_service.decisions.outcomes import report_all
from recourse_service.decisions.subjects import Hearing, hear_all
from recourse_service.storage.ledger import Ledger
from recourse_service.storage.records import load_records

_GOOD = "good"
_WITNESSES = 200  # rows whose dates are set against the store's


async def report_outcomes(
    ledger: Ledger,
    settings: Settings,
    source: Source,
    by: str,
    receipt: Receipt,
    *,
    correct: bool = False,
    subject_column: str | None = None,
    advance: Advance = lambda rows: None,
    limit: Size = UNLIMITED,
) -> None:
    """A row with no result yet is `blank`, and changes nothing."""
    source, label = replayable(source), settings.data.label
    names, zone = [*Row._fields, "subject_id", label, _GOOD], ServiceSettings.of(settings).zone
    head = await asyncio.to_thread(lambda: next(stream_table(source, names, limit=limit)).frame)
    rivals = Rivals(receipt)
    if "id" in head and "result" in head and not subject_column:
        frames = chunks_of(stream_table(source, names, text=[*COLUMNS, *Row._fields]), receipt)
        dates = Dates("observed_at", zone, receipt.notes)
        if correct:
            await rivals.find(source, names, ["id"])
        async for frame in frames:
            rows = await _rows_by_id(ledger, frame, dates, correct)
            report = partial(report_all, ledger, by=by, now=time.time())
            await apply_rows(rivals.without(rows), report, receipt, advance)
        return await rivals.settle(partial(report_all, ledger, by=by, now=time.time()), advance)
    outcome = next((name for name in (label, _GOOD) if name in head), None)
    if subject_column:
        subject_column = find_column(subject_column, list(head.columns), "--subject-column")
    subject_column = subject_column or subject_column_of(head, settings, is_each_once=False)
    if not (outcome and subject_column):
        raise InvalidInputError(
            "The file needs the columns id and result, or a subject column such as subject_id "
            f"with the column {label}. It has: {', '.join(map(str, head.columns[:20]))}.",
            "result" if "id" in head else "id",
        )
    dates = Dates(date_column_of(head, settings), zone, receipt.notes)
    is_good = outcome_reader(settings.data if outcome == label else None)
    about = [subject_column, *dates.columns]
    if correct or not dates.columns:  # without a date, a person's last outcome holds anyway
        await rivals.find(source, names, about)
    async for frame in chunks_of(stream_table(source, names, text=about), receipt):
        subjects = cells_of(frame, subject_column)
        read = partial(attempt, _hearing, is_good, dates, correct)
        news = map(read, subjects, cells_of(frame, outcome), dates.cells(frame))
        rows = zip(frame.index.tolist(), subjects, news, strict=True)
        hear = partial(hear_all, ledger, by=by, now=time.time())
        await apply_rows(rivals.without(rows), hear, receipt, advance)
    await rivals.settle(partial(hear_all, ledger, by=by, now=time.time()), advance)


async def _rows_by_id(
    ledger: Ledger, frame: pd.DataFrame, dates: Dates, correct: bool
) -> Iterator[tuple[int, str | None, Any]]:
    if not dates.is_settled:
        dates.learn_from(await _known_dates(ledger, frame, dates.zone))
    columns = [dates.cells(frame), *(cells_of(frame, name) for name in Row._fields[1:])]
    news = (attempt(read_row, row, dates.read, dates.zone, correct) for row in map(Row, *columns))
    return zip(frame.index.tolist(), cells_of(frame, "subject_id"), news, strict=True)


async def _known_dates(ledger: Ledger, frame: pd.DataFrame, zone: tzinfo) -> list[tuple[str, date]]:
    """Pair the dates that we wrote into a sheet, as they now stand there, with what they mean."""
    if "advised_on" not in frame and "deadline" not in frame:
        return []
    frame = frame.iloc[:: len(frame) // _WITNESSES + 1]
    records = await load_records(ledger, [(id or "").lower() for id in cells_of(frame, "id")])
    written = cells_of(frame, "advised_on"), cells_of(frame, "deadline")
    return [
        (cell, day_of(moment, zone))
        for record, *cells in zip(records, *written, strict=True)
        if record
        for cell, moment in zip(cells, (record.decision.at, record.decision.due), strict=True)
        if cell and moment
    ]


def _hearing(
    is_good: Callable[[object], bool],
    dates: Dates,
    correct: bool,
    subject_id: Any,
    label: Any,
    day: str | None,
) -> Hearing | None:
    if label is None:
        return None
    at = dates.read(day)
    tell = partial(Casefile.hear_outcome, is_good=is_good(label), observed_at=at, correct=correct)
    return Hearing(read_subject_id(subject_id), tell, at)
