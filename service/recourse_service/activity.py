"""The log, read as a record of which key did what."""

from typing import Any

import orjson

from recourse_service.ledger import Ledger
from recourse_service.records import iso, report_of

_SEARCHED = 2000  # entries read for one page of a single key's acts


async def read_activity(
    ledger: Ledger, before: int | None, limit: int, key: str | None = None
) -> tuple[list[dict[str, Any]], int]:
    """Return acts among the first `before` entries, newest first, and the count left unread."""
    length = await ledger.store.log_length()
    position = length if before is None else min(before, length)
    start = max(position - (_SEARCHED if key else limit), 0)
    acts: list[dict[str, Any]] = []
    entries = await ledger.store.read_log(start, position - start) if position else []
    while entries and len(acts) < limit:
        entry = orjson.loads(entries.pop())
        if key in (None, entry["by"]):
            acts.append({"position": position, **_describe(entry)})
        position -= 1
    return acts, position


def _describe(entry: Any) -> dict[str, Any]:
    if entry.pop("kind") == "acted":
        return entry | {"at": iso(entry["at"])}
    act = {"at": iso(entry["at"]), "by": entry["by"], "id": entry["decision"]["id"]}
    report = report_of(entry)
    if "old_report" not in entry:
        return act | {"action": "asked", "status": entry["decision"]["status"]}
    if report is None or report == entry["old_report"]:
        return act | {"action": "picked", "alternative": entry["decision"].get("alternative")}
    action = "corrected" if entry["old_report"] else "reported"
    return act | {"action": action, "result": report["result"]}
