"""Many people or outcomes in one request. Good items go through although others are refused."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import Response
from pydantic import SkipValidation

from recourse_bandit.errors import InvalidInputError
from recourse_service.batches import each_in_order
from recourse_service.bodies import Body, IdentifiedOutcome, Question, parse
from recourse_service.http import Call, Json, ProblemError, open_to
from recourse_service.http.answers import BatchOfEffects, BatchOfRecommendations, Upload
from recourse_service.http.parameters import IDEMPOTENCY_KEY, idempotency_key
from recourse_service.http.problems import problem_of
from recourse_service.ledger import encode

asking = open_to("ask", "Advice", batches=True)
reporting = open_to("report", "Outcomes", batches=True)
_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string"}}}}


class Questions(Body):
    items: list[Annotated[Question, SkipValidation]]  # each is checked in its turn


class Outcomes(Body):
    items: list[Annotated[IdentifiedOutcome, SkipValidation]]


async def _answer_each(
    call: Call, items: list[Any], handle: Callable[[tuple[int, Any]], Awaitable[Any]]
) -> Response:
    if len(items) > (most := call.desk.settings.max_batch_rows):
        raise ProblemError(413, f"The batch has {len(items):,} items. Send at most {most:,}.")
    answers = [
        encode({"error": problem_of(answer)} if isinstance(answer, InvalidInputError) else answer)
        async for _, answer in each_in_order(handle, enumerate(items))
    ]
    return Response(b'{"items":[%b]}' % b",".join(answers), media_type=Json.media_type)


@asking.post(
    "/v1/recommendations/batch",
    response_model=BatchOfRecommendations,
    openapi_extra=IDEMPOTENCY_KEY,
)
async def recommend_batch(call: Call, batch: Questions) -> Response:
    """Advise many people. The answer has one item for each, in order."""
    desk, key = call.desk, idempotency_key(call)

    async def ask(numbered: tuple[int, Any]) -> Any:
        place, item = numbered
        record = await desk.ask(parse(Question, item), call.caller.name, key and f"{key}\n{place}")
        return record.to_json(desk.clock())

    return await _answer_each(call, batch.items, ask)


@reporting.post("/v1/outcomes/batch", response_model=BatchOfEffects)
async def report_batch(call: Call, batch: Outcomes) -> Response:
    """Report many outcomes. The answer has one item for each, in order."""

    async def report(numbered: tuple[int, Any]) -> Any:
        outcome = parse(IdentifiedOutcome, numbered[1])
        return (await call.desk.report(outcome.id, outcome, call.caller.name)).to_json()

    return await _answer_each(call, batch.items, report)


@reporting.post("/v1/outcomes/file", response_model=Upload, openapi_extra={"requestBody": _FILE})
async def report_file(call: Call, correct: bool = False) -> Json:
    """Report the outcomes in a CSV, TSV, xlsx or Parquet file, sent as the body."""
    from recourse_service.outcome_files import report_outcomes

    ledger, source = call.desk.ledger, await call.body()
    return Json(await report_outcomes(ledger, source, call.caller.name, correct=correct))
