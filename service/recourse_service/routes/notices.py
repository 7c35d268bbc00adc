"""Decision notices. Nothing here is recorded, and nothing teaches the learner."""

from typing import Any, Literal

from fastapi import Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from msgspec.structs import replace
from pydantic import BaseModel, Field

from recourse_analysis.audit.auditor import Auditor
from recourse_analysis.notices import USUAL_WAYS, Notice, NoticeWriter
from recourse_analysis.reporting.page import CONTENT_POLICY
from recourse_bandit.advice.adviser import MOST_ALTERNATIVES
from recourse_bandit.errors import ConflictError
from recourse_bandit.schema.features import Value
from recourse_bandit.schema.settings import Audience
from recourse_bandit.support.waiting import in_thread
from recourse_service.decisions.recommend import Ask
from recourse_service.decisions.requests import Range
from recourse_service.decisions.turns import only
from recourse_service.http import Call, Json, open_to
from recourse_service.http.answers import Change
from recourse_service.http.subject import Subject
from recourse_service.oversight.letters import notice_of

asking = open_to("ask", "Notices")
reading = open_to("read", "Notices")
Format = Literal["html", "text", "json"]
_NOTICE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/html": {}, "text/plain": {}}}}


class NoticeQuestion(Subject):
    ranges: dict[str, Range] = Field(default_factory=dict)
    max_cost: float | None = None
    count: int = Field(
        USUAL_WAYS,
        ge=1,
        le=MOST_ALTERNATIVES + 1,
        description="How many ways to approval to offer.",
    )


class Reason(BaseModel):
    feature: str
    value: Value
    weight: float = Field(description="Its share of all that counted against the person.")
    sentence: str
    protected: bool = Field(description="Whether the deployment marks the feature as protected.")
    code: str | None = Field(description="The owner's own code for this reason.")


class Way(BaseModel):
    chosen: bool = Field(description="Whether the person picked this one.")
    changes: list[Change]
    keep: list[str] = Field(description="The labels of what must stay as it is.")
    months: int | None
    wait_months: int


class NoticeFacts(BaseModel):
    date: str
    reference: str | None
    subject_id: str | None
    audience: Audience
    is_partial: bool = Field(
        description="Whether the ways only raise the score, short of approval."
    )
    urgent: list[str]
    missing: list[str] = Field(description="The labels of the blanks that could alter the result.")
    reasons: list[Reason]
    ways: list[Way]
    information: list[dict[str, str]]
    version: str
    text: str
    warnings: list[str] = Field(description="For whoever sends the notice, to read first.")


@asking.post("/v1/notices", response_model=NoticeFacts, responses=_NOTICE)
async def write_notice(call: Call, question: NoticeQuestion, format: Format = "html") -> Response:
    """Write a refused person's notice, with their pending advice or what they would get now."""
    limits = {"ranges": question.ranges, "max_cost": question.max_cost}
    asked = question.as_dry_run(alternatives=question.count - 1, **limits)
    service, active = call.service, call.service.active
    request = replace(await service.read(active, asked), keeps_plan=True)
    advice = only(await service.ask_all(active, [Ask(request, is_dry_run=True)], call.caller.name))
    notice = await in_thread(notice_of, active.notices, advice, active.settings.zone, False)
    return _respond(notice, format)


@reading.get("/v1/recommendations/{id}/notice", response_model=NoticeFacts, responses=_NOTICE)
async def get_notice(call: Call, id: str, format: Format = "html") -> Response:
    """Write the notice of a recorded refusal, as the version that made it would."""
    service, active = call.service, call.service.active
    advice, writer = await service.get(id), active.notices
    if advice.record.personal and advice.status != "already_favourable":
        deployment = await service.versions.open(advice.version, active.deployment)
        if deployment is not active.deployment:
            writer = NoticeWriter(Auditor(deployment))
    return _respond(await in_thread(notice_of, writer, advice, active.settings.zone), format)


def _respond(notice: Notice | None, format: Format) -> Response:
    if notice is None:
        raise ConflictError("The decision is favourable, so there is no refusal to explain.")
    if format == "html":
        return HTMLResponse(notice.html(), headers={"content-security-policy": CONTENT_POLICY})
    return PlainTextResponse(notice.text()) if format == "text" else Json(notice.to_json())
