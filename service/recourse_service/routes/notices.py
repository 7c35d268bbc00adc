"""Flipsets and decision notices. Nothing here is recorded, and nothing teaches the learner."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import BaseModel, Field

from recourse_analysis.audit.flipsets import MOST_ITEMS, Sets
from recourse_analysis.notices import USUAL_WAYS, Notice
from recourse_bandit.errors import ConflictError
from recourse_bandit.features import Value
from recourse_service import hooks
from recourse_service.bodies import Body, Identifier, Question, Scalar, parse
from recourse_service.http import Call, Json, open_to
from recourse_service.http.answers import Change

asking = open_to("ask", "Notices")
reading = open_to("read", "Notices")
Format = Literal["html", "text", "json"]
Count = Annotated[int, Field(ge=1, le=MOST_ITEMS)]
_NOTICE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/html": {}, "text/plain": {}}}}
_POLICY = {
    "content-security-policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
}


class Subject(Body):
    """The fields mean what they do in a request for advice, and are checked as they are there."""

    features: dict[str, Scalar]
    subject_id: Identifier | None = None
    fixed: list[str] = Field(default_factory=list)
    max_changes: int | None = None
    max_invalidation: float | None = None


class FlipsetQuestion(Subject):
    count: Count = 5
    cost: Literal["log-shift", "total-shift", "max-shift", "l1"] = "log-shift"
    sets: Sets = Field("minimal", description="How the sets of changed features must differ.")


class NoticeQuestion(Subject):
    count: Count = Field(USUAL_WAYS, description="How many ways to approval to offer.")


class FlipsetItem(BaseModel):
    changes: list[Change]
    keep: list[str] = Field(description="The features that must stay as they are.")
    cost: float
    score_after: float
    invalidation_rate: float


class Flipset(BaseModel):
    status: Literal["found", "impossible", "unknown", "already_favourable"]
    score: float
    items: list[FlipsetItem]
    reason: str | None = Field(description="Why there are no items.")


class Reason(BaseModel):
    feature: str
    value: Value
    weight: float = Field(description="Its share of all that counted against the person.")
    sentence: str
    protected: bool = Field(description="Whether the deployment marks the feature as protected.")


class Way(BaseModel):
    chosen: bool = Field(description="Whether the person picked this one.")
    changes: list[Change]
    keep: list[str] = Field(description="The labels of what must stay as it is.")


class NoticeFacts(BaseModel):
    date: str
    reference: str | None
    subject_id: str | None
    reasons: list[Reason]
    ways: list[Way]
    information: list[dict[str, str]]
    version: str
    text: str


@asking.post("/v1/flipsets", response_model=Flipset)
async def find_flipset(call: Call, question: FlipsetQuestion) -> Json:
    """List a person's cheapest actions, each with a different set of changed features.

    Only the limits in the request apply, not the deployment's defaults for advice.
    """
    auditor = call.desk.adviser.recommender.auditor
    person, limits = (
        auditor.deployment.schema.read(question.features),
        await _limits(call, question),
    )
    flipset = await asyncio.to_thread(
        auditor.flipset, person, question.count, cost=question.cost, sets=question.sets, **limits
    )
    return Json(flipset.to_json())


@asking.post("/v1/notices", response_model=NoticeFacts, responses=_NOTICE)
async def write_notice(call: Call, question: NoticeQuestion, format: Format = "html") -> Response:
    """Write a refused person's notice, with their flipset as the advice."""
    writer = call.desk.adviser.recommender.notices
    person = writer.deployment.schema.read(question.features)
    limits = await _limits(call, question)
    notice = await asyncio.to_thread(
        writer.write, person, question.count, reference=question.subject_id, **limits
    )
    if notice is None:
        raise ConflictError("The model approves this person, so there is no refusal to explain.")
    return _respond(notice, format)


@reading.get("/v1/recommendations/{id}/notice", response_model=NoticeFacts, responses=_NOTICE)
async def get_notice(call: Call, id: str, format: Format = "html") -> Response:
    """Write the notice of a recorded refusal, with the advice and alternatives that were given."""
    record = await call.desk.get(id)
    decision, writer = record.entry["decision"], call.desk.adviser.recommender.notices
    deployment = writer.deployment
    if record.personal is None:
        raise ConflictError("This person's values have been erased, so there is no notice.", "id")
    if record.status == "already_favourable":
        raise ConflictError(
            "This decision was favourable, so there is no refusal to explain.", "id"
        )
    if not deployment.has_model_of(decision["version"]):
        raise ConflictError(
            "An earlier model made this decision, and the present one's reasons could differ. "
            "POST /v1/notices writes a notice under the present model.",
            "id",
        )
    answer = record.personal["answer"]
    notice = await asyncio.to_thread(
        writer.for_advice,
        deployment.schema.read(record.personal["features"]),
        [answer, *answer["alternatives"]] if answer["changes"] else [],
        reference=record.id,
        subject_id=record.personal["subject_id"],
        chosen=decision.get("alternative"),
        day=datetime.fromtimestamp(decision["at"], UTC).date(),
    )
    return _respond(notice, format)


async def _limits(call: Call, subject: Subject) -> dict[str, Any]:
    fields = {name: getattr(subject, name) for name in Subject.model_fields}
    trial = parse(Question, fields | {"dry_run": True})
    return {
        "fixed": subject.fixed,
        "max_changes": subject.max_changes,
        "max_invalidation": subject.max_invalidation,
        "cutoff": await hooks.cutoff_for(call.desk, trial),
    }


def _respond(notice: Notice, format: Format) -> Response:
    if format == "html":
        return HTMLResponse(notice.html(), headers=_POLICY)
    return PlainTextResponse(notice.text()) if format == "text" else Json(notice.to_json())
