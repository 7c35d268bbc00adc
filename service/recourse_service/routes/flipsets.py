"""Flipsets. Nothing here is recorded, and nothing teaches the learner."""

from typing import Literal

from pydantic import BaseModel, Field

from recourse_analysis.audit.flipsets import MOST_ITEMS, Sets
from recourse_bandit.support.waiting import in_thread
from recourse_service.http import Call, Json, open_to
from recourse_service.http.answers import Change
from recourse_service.http.subject import Subject

asking = open_to("ask", "Notices")


class FlipsetQuestion(Subject):
    count: int = Field(5, ge=1, le=MOST_ITEMS)
    cost: Literal["log-shift", "total-shift", "max-shift", "l1"] = "log-shift"
    sets: Sets = Field("minimal", description="How the sets of changed features must differ.")


class FlipsetItem(BaseModel):
    changes: list[Change]
    keep: list[str] = Field(description="The features that must stay as they are.")
    months: int | None
    wait_months: int
    cost: float
    score_after: float
    invalidation_rate: float


class Flipset(BaseModel):
    status: Literal["found", "impossible", "unknown", "already_favourable"]
    score: float
    items: list[FlipsetItem]
    reason: str | None = Field(description="Why there are no items.")


@asking.post("/v1/flipsets", response_model=Flipset)
async def find_flipset(call: Call, question: FlipsetQuestion) -> Json:
    """List a person's cheapest actions, each with a different set of changed features.

    Only the limits in the request apply, not the deployment's defaults for advice.
    """
    auditor = call.service.active.auditor
    person = auditor.deployment.schema.read(question.features)
    flipset = await in_thread(
        auditor.flipset,
        person,
        question.count,
        cost=question.cost,
        sets=question.sets,
        fixed=question.fixed,
        max_changes=question.max_changes,
        max_invalidation=question.max_invalidation,
        cutoff=(await call.service.read(call.service.active, question.as_dry_run())).cutoff,
    )
    return Json(flipset.to_json())
