"""Tries other policies on the whole log. The work is done in a thread, so that requests go on."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from recourse_bandit.deployment.description import Description
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.learning.evaluation import Evaluation
from recourse_service.storage.codec import Codec
from recourse_service.storage.ledger import PAGE, Ledger

USUAL_POLICIES = "nearest", "random"


async def evaluate(
    ledger: Ledger,
    deployment: Description,
    policies: Sequence[str],
    now: float,
    advance: Callable[[int], None] = lambda entries: None,
) -> list[dict[str, Any]]:
    try:
        evaluation = Evaluation(deployment, policies)
    except InvalidInputError as error:  # also where a rule names an unknown feature
        raise InvalidInputError(str(error), "policy") from None
    unpack = Codec(ledger.meta.phrases).events.unpack  # the ledger's own is not for other threads

    def fold(entries: list[bytes]) -> None:
        for entry in entries:
            evaluation.apply(unpack(entry))

    length = await ledger.store.log_length()
    for start in range(0, length, PAGE):
        entries = await ledger.store.read_log(start, min(PAGE, length - start))
        await asyncio.to_thread(fold, entries)
        advance(len(entries))
    return list((await asyncio.to_thread(evaluation.result, now)).values())
