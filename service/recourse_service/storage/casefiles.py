"""Casefiles in a store. Each change is a compare-and-set on the subject's row, so that one
person's requests and news apply one after another, on any number of workers.
"""

from collections.abc import Sequence
from itertools import islice

import msgspec
from msgspec import Struct

from recourse_bandit.loop.casefile import Casefile
from recourse_bandit.records.events import Revised
from recourse_bandit.records.identity import id_floor
from recourse_bandit.records.personal import News
from recourse_service.storage import keyspace
from recourse_service.storage.backends.base import Write
from recourse_service.storage.keyspace import Holder
from recourse_service.storage.ledger import Ledger
from recourse_service.storage.records import load_records, log


class Subject(Struct, array_like=True, omit_defaults=True):
    """The ids of what is kept of one person."""

    plans: list[str] = []
    latest: str | None = None  # of the decisions without advice. The others have marks
    news: list[str] = []
    edits: int = 0  # makes the row differ after a change that adds no id

    def add(self, id: str, is_plan: bool, token: str, write: Write) -> None:
        if is_plan:
            self.plans.append(id)
            return
        if self.latest:
            write.mark.append(keyspace.earlier_decisions(token) + self.latest)
        self.latest = id


read_subject, write_subject = msgspec.json.Decoder(Subject).decode, msgspec.json.Encoder().encode


class Opened(Struct):
    """A casefile, with what the store held when it was read."""

    casefile: Casefile
    token: str
    row: bytes | None = None
    heads: dict[str, bytes] = {}


async def open_casefiles(
    ledger: Ledger, subject_ids: Sequence[str | None], now: float, by: str
) -> list[Opened]:
    opened = [Opened(Casefile(id, now, by), ledger.subject_token(id)) for id in subject_ids]
    named = [each for each in opened if each.token != keyspace.NOBODY]
    rows = await ledger.store.get([keyspace.subject(each.token) for each in named])
    known = []
    for each, row in zip(named, rows, strict=True):
        if row:
            each.row, each.casefile.is_known = row, True
            known.append((each, read_subject(row)))
    if not known:
        return opened
    plans = iter(await load_records(ledger, [id for _, own in known for id in own.plans]))
    news = iter(await ledger.store.get([keyspace.news(id) for _, own in known for id in own.news]))
    for each, own in known:
        # What is missing was erased just now. The row has then changed, so no write can pass.
        for plan in islice(plans, len(own.plans)):
            if plan and plan.personal:
                each.casefile.plans.append(plan)
                each.heads[plan.id] = plan.head
        stored = filter(None, islice(news, len(own.news)))
        each.casefile.news = list(map(ledger.codec.news.unpack, stored))
    return opened


def write_of(ledger: Ledger, opened: Opened) -> Write:
    """Return the write that stores a casefile's changes.

    With none it is still a write, which proves that what was read is durable.
    """
    casefile, token, write = opened.casefile, opened.token, Write()
    subject = read_subject(opened.row) if opened.row else Subject()
    for event in casefile.events:
        log(write, ledger, event)
        id = event.decision.id
        write.expect[keyspace.decision(id)] = opened.heads.get(id)
        if not isinstance(event, Revised):
            write.mark.append(keyspace.KEPT + id)
            subject.add(id, event.decision.trial is not None, token, write)
    for record in casefile.written:
        assert record.personal
        key = keyspace.particulars(record.id)
        write.private_rows[key] = ledger.codec.particulars.pack(record.personal)
        subject.edits += record.id in opened.heads
    if casefile.subject_id is None:
        return write
    if casefile.news or subject.news:
        _update_news(write, ledger, token, subject, casefile.news)
    key, row = keyspace.subject(token), write_subject(subject)
    write.expect[key] = opened.row
    if row != opened.row and (opened.row or casefile.written):
        write.rows[key] = row
    return write


def _update_news(
    write: Write, ledger: Ledger, token: str, subject: Subject, news: list[News]
) -> None:
    heard = {each.id: each for each in news}
    for id in heard.keys() - subject.news:
        keep_news(write, ledger, token, heard[id])
    for id in subject.news:
        if id not in heard:
            write.delete.append(keyspace.news(id))
            write.unmark += news_marks(token, id)
    subject.news = [*heard]


def keep_news(write: Write, ledger: Ledger, token: str, news: News) -> None:
    write.private_rows[keyspace.news(news.id)] = ledger.codec.news.pack(news)
    write.mark += news_marks(token, news.id)


def news_marks(token: str, id: str) -> list[str]:
    """The subject's row lists it, so it needs only the mark by age."""
    return Holder(token, id[: len(id_floor(0))]).marks(keyspace.news(id))[:1]
