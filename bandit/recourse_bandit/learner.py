"""A policy as a deterministic fold over the log."""

from hashlib import sha256
from io import BytesIO
from typing import Any

import numpy as np

from recourse_bandit.deployment import Deployment
from recourse_bandit.events import Event, Report
from recourse_bandit.lessons import to_decision, to_outcome
from recourse_bandit.policies import make_policy
from recourse_bandit.policies.base import Setting
from recourse_bandit.population import CONTEXT_WIDTH

SNAPSHOT_FORMAT = 1


class Learner:
    def __init__(self, deployment: Deployment) -> None:
        learning, self._population = deployment.settings.learning, deployment.population
        setting = Setting(
            len(self._population.prototypes),
            CONTEXT_WIDTH,
            len(deployment.space),
            learning.window_days,
            deployment.settings.data.seed,
        )
        self.policy = make_policy(learning.policy, setting, **learning.options)
        identity = (SNAPSHOT_FORMAT, learning.policy, sorted(learning.options.items()), setting)
        named = f"{identity}{self._population.id}{deployment.space.names}"
        # A snapshot fits only a learner with the same fingerprint. Any other refolds the log.
        self.fingerprint = sha256(named.encode()).hexdigest()[:16]

    def apply(self, event: Event) -> None:
        trial = event["trial"]
        decision = to_decision(self._population, trial, trial["lesson"])
        if event["kind"] == "recommended":
            self.policy.record(decision)
            return
        old_report, report = event["old_report"], trial["report"]
        if old_report or "old_lesson" in event or not _was_shown(report):
            if _was_shown(old_report):
                old = to_decision(self._population, trial, event.get("old_lesson", trial["lesson"]))
                self.policy.withdraw(old, to_outcome(old_report))
            if _was_shown(report):
                self.policy.record(decision)
        if outcome := to_outcome(report):
            self.policy.learn(decision, outcome)

    def summary(self, now: float) -> dict[str, Any]:
        return {}

    def evidence(self) -> dict[str, Any]:
        return {}

    def snapshot(self) -> bytes:
        buffer = BytesIO()
        np.savez(buffer, allow_pickle=False, **self.policy.state())
        return buffer.getvalue()

    def restore(self, snapshot: bytes) -> None:
        self.policy.restore(dict(np.load(BytesIO(snapshot), allow_pickle=False)))


def _was_shown(report: Report | None) -> bool:
    return report is None or report["result"] != "not_shown"
