"""What the outcomes so far show, read from a store without loading the model."""

from functools import partial
from pathlib import Path
from time import time
from typing import Any

from recourse_bandit.deployment.description import load_description
from recourse_service.decisions.counts import Tally
from recourse_service.oversight.fairness import judge_fairness
from recourse_service.runtime.learning import Learning
from recourse_service.storage.follower import Follower
from recourse_service.storage.ledger import Ledger


def evidence_of(learning: Learning, tally: Tally, now: float) -> dict[str, Any]:
    learner = learning.learner
    return learner.evidence() | learner.summary(now) | {"fairness": judge_fairness(tally, learning)}


async def read_evidence(directory: Path, ledger: Ledger) -> dict[str, Any]:
    description, follower = load_description(directory, ledger.settings), Follower(ledger)
    await follower.add(partial(Learning, description))
    await follower.add(partial(Tally, follower[Learning].settings.zone))
    await follower.finish()
    return evidence_of(follower[Learning], follower[Tally], time())
