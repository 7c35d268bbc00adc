"""Advice, outcomes, and the list of decisions."""

from math import inf
from typing import Annotated

from fastapi import Query

from recourse_service.bodies import LONGEST_ID, Moment, Outcome, Pick, Question
from recourse_service.http import Call, Json, open_to
from recourse_service.http.answers import Effect, Recommendation, Recommendations
from recourse_service.http.parameters import IDEMPOTENCY_KEY, Cursor, Limit, idempotency_key
from recourse_service.listing import Page, State, list_decisions, search_decisions

asking = open_to("ask", "Advice")
reporting = open_to("report", "Outcomes")
reading = open_to("read", "Advice")
Text = Annotated[str | None, Query(min_length=1, max_length=LONGEST_ID)]


@asking.post("/v1/recommendations", response_model=Recommendation, openapi_extra=IDEMPOTENCY_KEY)
async def recommend(call: Call, question: Question) -> Json:
    """Advise one person. The decision is durable before it is answered."""
    desk = call.desk
    record = await desk.ask(question, call.caller.name, idempotency_key(call))
    return Json(record.to_json(desk.clock()))


@reporting.post("/v1/recommendations/{id}/outcome", response_model=Effect)
async def report_outcome(call: Call, id: str, outcome: Outcome) -> Json:
    """Say what came of the advice, however late. A repeat changes nothing."""
    return Json((await call.desk.report(id, outcome, call.caller.name)).to_json())


@reporting.post("/v1/recommendations/{id}/pick", response_model=Effect)
async def pick_alternative(call: Call, id: str, pick: Pick) -> Json:
    """Say which option the person took. Their outcome is credited to it."""
    return Json((await call.desk.report(id, pick, call.caller.name)).to_json())


@reading.get("/v1/recommendations/{id}", response_model=Recommendation)
async def get_recommendation(call: Call, id: str) -> Json:
    return Json((await call.desk.get(id)).to_json(call.desk.clock()))


@reading.get("/v1/recommendations", response_model=Recommendations)
async def list_recommendations(
    call: Call,
    state: State | None = None,
    subject_id: Text = None,
    search: Text = None,
    since: Moment | None = None,
    until: Moment | None = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Json:
    """List decisions: pending ones by nearest deadline, others newest first.

    `since` and `until` bound the deadline of pending and expired decisions, and otherwise the time
    of the decision. `search` takes a decision's or a subject's id, and no other filter.
    """
    ledger, now = call.desk.ledger, call.desk.clock()
    if search is not None:
        page = Page(await search_decisions(ledger, now, search.strip(), limit), None)
    else:
        page = await list_decisions(
            ledger,
            now,
            state=state,
            subject_id=subject_id,
            since=since.timestamp() if since else 0,
            until=until.timestamp() if until else inf,
            limit=limit,
            cursor=cursor,
        )
    return Json({"items": [record.to_json(now) for record in page.records], "cursor": page.cursor})
