"""Personal values: kept in private rows apart from the log, so that they can be erased.

Each such row has a mark by age, for retention, and one by subject, where it has a subject.
"""

from typing import Any, NamedTuple

from recourse_service.ledger import Ledger, encode, sortable
from recourse_service.stores.base import Write, under

NOBODY = "-"


class Holder(NamedTuple):
    """Whose a private row is, and since when it has been kept."""

    subject: str  # the token of the subject's id, or NOBODY
    since: str

    def marks(self, key: str) -> list[str]:
        by_age = f"kept/{self.since}/{self.subject}/{key}"
        if self.subject == NOBODY:
            return [by_age]
        return [by_age, f"subject/{self.subject}/{self.since}/{key}"]


def subject_token(ledger: Ledger, subject_id: str | None) -> str:
    return NOBODY if subject_id is None else ledger.token("subject", subject_id)


def holder_of(ledger: Ledger, subject_id: str | None, at: float) -> Holder:
    return Holder(subject_token(ledger, subject_id), sortable(at))


def keep(write: Write, key: str, holder: Holder, value: dict[str, Any]) -> None:
    """Add a private row to `write`."""
    write.private_rows[key] = encode({"holder": tuple(holder), **value})
    write.mark += holder.marks(key)


def _erasure(rows: list[tuple[Holder, str]]) -> Write:
    # A document is listed under a mark that is its own key.
    marks = [mark for holder, key in rows for mark in (*holder.marks(key), key)]
    return Write(delete=[key for _, key in rows], unmark=marks)


async def erase_subject(ledger: Ledger, subject_id: str, by: str) -> int:
    """Erase all that is kept of one person, and return how many decisions were theirs."""
    decisions = 0
    async for marks in ledger.pages(*under(f"subject/{subject_token(ledger, subject_id)}/")):
        parts = [mark.split("/", 3) for mark in marks]
        await ledger.write(_erasure([(Holder(who, since), key) for _, who, since, key in parts]))
        decisions += sum(key.startswith("decision/") for *_, key in parts)
    await ledger.store.scrub()  # even with nothing found: an earlier try may have stopped here
    await ledger.note(by, "erased a subject", decisions=decisions)
    return decisions


async def erase_older_than(ledger: Ledger, moment: float) -> int:
    """Erase the private rows kept since before `moment`, and return their count."""
    erased = 0
    async for marks in ledger.pages("kept/", f"kept/{sortable(moment)}"):
        parts = [mark.split("/", 3) for mark in marks]
        await ledger.write(_erasure([(Holder(who, since), key) for _, since, who, key in parts]))
        erased += len(marks)
    if erased:
        await ledger.store.scrub()
        await ledger.note("retention", "erased old values", rows=erased)
    return erased
