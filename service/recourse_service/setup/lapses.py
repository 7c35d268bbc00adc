"""The open plans that an edit would lapse, apart from those that something earlier has."""

from typing import Any

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.loop.promises import is_forbidden, is_open
from recourse_bandit.records.personal import Record
from recourse_bandit.support.waiting import in_thread
from recourse_service.decisions.listing import list_decisions
from recourse_service.runtime.service import Service

MOST_CHECKED = 1000  # of the waiting plans, and again of the overdue


async def lapses_under(draft: Deployment, service: Service) -> dict[str, Any]:
    """An edit leaves the model as it is, so only its rules can lapse a plan."""
    now = service.clock()
    pages = [
        await list_decisions(service.ledger, now, state=state, limit=MOST_CHECKED)
        for state in ("pending", "expired")
    ]
    records = [record for page in pages for record in page.records]
    return {
        "plans": await in_thread(_newly_forbidden, service.deployment, draft, records),
        "checked": len(records),
        "is_complete": not any(page.cursor for page in pages),
    }


def _newly_forbidden(
    served: Deployment, draft: Deployment, records: list[Record]
) -> list[dict[str, str | None]]:
    return [
        {"id": each.id, "subject_id": each.personal.subject_id}
        for each in records
        if each.personal and is_open(each)
        if is_forbidden(draft, each) and not is_forbidden(served, each)
    ]
