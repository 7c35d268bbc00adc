"""Takes a file of people's new values, such as a monthly refresh from a credit bureau."""

import asyncio
import time
from functools import partial
from typing import Any

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.loop.life import follow_up
from recourse_bandit.records.identity import read_subject_id
from recourse_bandit.tables import UNLIMITED, Size, find_column, replayable, stream_table
from recourse_service.bulk.columns import date_column_of, note_unused, subject_column_of
from recourse_service.bulk.dangerous_rows import DangerousRows
from recourse_service.bulk.dates import Dates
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
from recourse_service.decisions.subjects import Hearing, hear_all
from recourse_service.storage.ledger import Ledger


async def take_follow_ups(
    ledger: Ledger,
    deployment: Deployment,
    source: Source,
    by: str,
    receipt: Receipt,
    *,
    correct: bool = False,
    subject_column: str | None = None,
    advance: Advance = lambda rows: None,
    limit: Size = UNLIMITED,
) -> None:
    source, schema, settings = replayable(source), deployment.schema, deployment.settings
    names = [*schema.names, "subject_id", "observed_at"]
    head = await asyncio.to_thread(lambda: next(stream_table(source, names, limit=limit)).frame)
    if subject_column:
        subject_column = find_column(subject_column, list(head.columns), "--subject-column")
    subject_column = subject_column or subject_column_of(head, settings, is_each_once=False)
    features = [name for name in schema.names if name in head]
    if not (subject_column and features):
        raise InvalidInputError(
            "The file needs a subject column, such as subject_id, and at least one feature. "
            f"It has: {', '.join(map(str, head.columns[:20]))}.",
            "features" if subject_column else "subject_id",
        )
    dates = Dates(date_column_of(head, settings), ServiceSettings.of(settings).zone, receipt.notes)

    def hearing(subject_id: Any, date: str | None, *cells: Any) -> Hearing | None:
        if cells.count(None) == len(cells):
            return None
        values, at = dict(zip(features, cells, strict=True)), dates.read(date)
        tell = partial(follow_up, deployment, features=values, observed_at=at, correct=correct)
        return Hearing(read_subject_id(subject_id), tell, at)

    about = [subject_column, *dates.columns]
    receipt.notes += note_unused(head, [*about, *features], settings)
    tables = stream_table(source, names, text=about, units=schema.units)
    rivals, dangerous = Rivals(receipt), DangerousRows(schema, subject_column)
    if correct:
        await rivals.find(source, names, about)
    async for frame in chunks_of(tables, receipt):
        dangerous.look_at(frame)
        subjects, values = cells_of(frame, subject_column), [cells_of(frame, n) for n in features]
        news = map(partial(attempt, hearing), subjects, dates.cells(frame), *values)
        rows = zip(frame.index.tolist(), subjects, news, strict=True)
        hear = partial(hear_all, ledger, by=by, now=time.time())
        await apply_rows(rivals.without(rows), hear, receipt, advance)
    await rivals.settle(partial(hear_all, ledger, by=by, now=time.time()), advance)
    receipt.urgent = dangerous.warnings()
