"""Reads a store a page at a time, also while it is served."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from recourse_bandit.records.personal import FollowUp, Record
from recourse_service.bulk.extract.files import Page, check_target, writing
from recourse_service.bulk.extract.rows import Rows, Visit
from recourse_service.storage import keyspace
from recourse_service.storage.backends.base import StoreUnavailableError
from recourse_service.storage.backup import has_erasure
from recourse_service.storage.casefiles import read_subject
from recourse_service.storage.ledger import PAGE, Ledger
from recourse_service.storage.records import load_decisions, load_heads, load_records

_log = logging.getLogger(__name__)


async def extract_tables(
    ledger: Ledger,
    path: Path,
    now: float,
    by: str,
    advance: Callable[[int], None],
    *,
    is_personal: bool = False,
) -> dict[Path, int]:
    """Write the decisions to `path`, and the other tables beside it. Return each file's rows."""
    rows, counts = Rows(ledger.settings, now, is_personal), Counter[str]()
    paths = {name: path.with_name(f"{path.stem}-{name}{path.suffix}") for name in rows.tables}
    paths["decisions"] = path
    for name, table in rows.tables.items():
        check_target(paths[name], table)
    length = await ledger.store.log_length()
    with ExitStack() as files:
        writers = {
            name: files.enter_context(
                writing(paths[name], {**table.columns, **(table.personal if is_personal else {})})
            )
            for name, table in rows.tables.items()
        }

        def write(name: str, page: Page) -> None:
            if page and (count := len(page[0])):
                writers[name](page)
                counts[name] += count

        async for records in _decisions(ledger, is_personal):
            write("decisions", rows.decisions(records))
            write("changes", rows.changes(records))
            write("outcomes", rows.outcomes(records))
            advance(len(records))
        async for visits in _follow_ups(ledger, is_personal):
            write("follow-ups", rows.follow_ups(visits))
            advance(len(visits))
    if is_personal and await has_erasure(ledger, length):
        _log.warning("People were erased during this extract, which may hold them. Run it again.")
    with suppress(StoreUnavailableError):  # a full store can still be read
        await ledger.note(by, "extracted tables", personal=is_personal)
    return {paths[name]: counts[name] for name in rows.tables}


async def _decisions(ledger: Ledger, is_personal: bool) -> AsyncIterator[list[Record]]:
    load, start = load_records if is_personal else load_heads, ""
    while ids := await _ids_from(ledger, start):
        yield [record for record in await load(ledger, ids) if record]
        start = f"{ids[-1]} "
        await asyncio.sleep(0)  # SQLite never waits, and Ctrl-C needs a turn


async def _ids_from(ledger: Ledger, start: str) -> list[str]:
    """An erasure moves a mark from the first list to the second, so this order misses none."""
    ids = list[str]()
    for prefix in keyspace.KEPT, keyspace.ERASED:
        marks = await ledger.store.scan(prefix + start, keyspace.under(prefix)[1], PAGE)
        ids += [mark.removeprefix(prefix) for mark in marks]
    return sorted(dict.fromkeys(ids))[:PAGE]


async def _follow_ups(ledger: Ledger, is_personal: bool) -> AsyncIterator[list[Visit]]:
    async for marks in ledger.pages(*keyspace.under(keyspace.HELD)):
        held = map(keyspace.held_row, marks)
        tokens = {key: holder.subject for holder, key in held if keyspace.is_news(key)}
        found = [
            (token, news)
            for token, row in zip(tokens.values(), await ledger.store.get([*tokens]), strict=True)
            if row and isinstance(news := ledger.codec.news.unpack(row), FollowUp)
        ]
        plans = await load_decisions(ledger, [news.plan or "" for _, news in found])
        subjects = await _subject_ids(ledger, [*{*tokens.values()}]) if is_personal else {}
        yield [
            Visit(news, plan, subjects.get(token))
            for (token, news), plan in zip(found, plans, strict=True)
        ]
        await asyncio.sleep(0)


async def _subject_ids(ledger: Ledger, tokens: list[str]) -> dict[str, str | None]:
    """Only the personal part of a decision says whom a token stands for."""
    stored = await ledger.store.get([*map(keyspace.subject, tokens)])
    subjects = {token: read_subject(row) for token, row in zip(tokens, stored, strict=True) if row}
    ids = [own.plans[-1] if own.plans else own.latest or "" for own in subjects.values()]
    return {
        token: record.personal.subject_id
        for token, record in zip(subjects, await load_records(ledger, ids), strict=True)
        if record and record.personal
    }
