"""What a clinician did with a card. Accepting advice is no outcome; overriding it withdraws it."""

from operator import attrgetter

from recourse_bandit.errors import ConflictError, InvalidInputError
from recourse_service.bodies import Outcome, Pick
from recourse_service.cds_hooks.cards import OVERRIDE_REASONS, OVERRIDE_SYSTEM, suggestion_id
from recourse_service.cds_hooks.messages import CardFeedback
from recourse_service.desk import Desk
from recourse_service.records import Record

_ACCEPTANCE = "acceptance"


async def was_accepted(desk: Desk, record: Record) -> bool:
    is_picked = "alternative" in record.entry["decision"]
    return is_picked or bool(await desk.documents.get(_ACCEPTANCE, record.id))


async def take_feedback(desk: Desk, items: list[CardFeedback], by: str) -> list[dict[str, str]]:
    """Apply the items in the order in which they happened. Return those that could not be."""
    ignored = []
    for item in sorted(items, key=attrgetter("outcome_timestamp")):
        try:
            await (_accept if item.outcome == "accepted" else _override)(desk, item, by)
        except InvalidInputError as error:
            ignored.append({"card": str(item.card), "cause": str(error)})
    return ignored


async def _accept(desk: Desk, item: CardFeedback, by: str) -> None:
    record = await desk.get(item.card.hex)
    if record.personal is None:
        raise ConflictError("This patient's values have been erased.")
    if record.outcome == "not_shown":
        raise ConflictError("This advice was already overridden or replaced.")
    count = 1 + len(record.personal["answer"]["alternatives"])
    options = {suggestion_id(record.id, place): place for place in range(count)}
    if (place := options.get(item.accepted_suggestions[0].id)) is None:
        raise InvalidInputError("The accepted suggestion is not on this card.")
    await desk.report(record.id, Pick(alternative=place), by)
    await desk.documents.put_if_absent(_ACCEPTANCE, record.id, True, record.personal["subject_id"])


async def _override(desk: Desk, item: CardFeedback, by: str) -> None:
    reported = await desk.report(item.card.hex, Outcome(result="not_shown"), by)
    reason = item.override_reason and item.override_reason.reason
    # The log is never erased, so it takes only our own codes and no comment.
    is_ours = reason and reason.system == OVERRIDE_SYSTEM and reason.code in OVERRIDE_REASONS
    if reason and is_ours and reported.effect == "recorded":
        await desk.ledger.note(by, "overrode a card", id=item.card.hex, reason=reason.code)
