"""A policy as a deterministic fold over the log, and what can be told of its learning."""

from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from io import BytesIO
from typing import Any, Protocol

import msgspec
import numpy as np

from recourse_bandit.delays.curve import DelayLog
from recourse_bandit.delays.report_clock import ReportClock
from recourse_bandit.deployment.description import Description
from recourse_bandit.learning.evidence import Evidence
from recourse_bandit.learning.lessons import teaches, to_decision, to_outcome, to_sighting
from recourse_bandit.learning.uplift import measure_uplift
from recourse_bandit.learning.waits import Waits
from recourse_bandit.policies import make_policy
from recourse_bandit.policies.base import Decision, Outcome, Policy, Setting
from recourse_bandit.policies.beliefs import Believer, is_believer
from recourse_bandit.policies.otf_bayes import OtfBayes
from recourse_bandit.population.moderators import Moderator
from recourse_bandit.population.population import CONTEXT_WIDTH
from recourse_bandit.records.decision import UNHEARD, Lesson
from recourse_bandit.records.events import Decided, Event, Revised, Studied
from recourse_bandit.records.findings import NO_FINDINGS, Findings
from recourse_bandit.support.durations import SECONDS_PER_DAY
from recourse_bandit.support.states import State, join_states, part_of

SNAPSHOT_FORMAT = 10
_NEWS_BETWEEN_STUDIES, _GROWTH_BETWEEN_STUDIES = range(60, 2001), 0.12


def setting_of(deployment: Description) -> Setting:
    population, settings = deployment.population, deployment.settings
    marginals = [population.marginals[j] for j in deployment.space.columns]
    slopes = population.loadings[:, 0].tolist()
    trends = [
        each.trend if each.merits is None else int(np.sign(slope))
        for each, slope in zip(marginals, slopes, strict=True)
    ]
    return Setting(
        len(population.prototypes),
        CONTEXT_WIDTH,
        len(deployment.space),
        settings.learning.window_days,
        settings.data.seed,
        tuple(slopes),
        tuple(trends),
    )


class _Part(Protocol):
    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


@dataclass
class _Tally:
    plans: int = 0  # in the log, withdrawn ones too
    decided_at: float = 0.0  # the latest of them
    news: int = 0
    news_at_study: int = 0


class Learner:
    """`policy` stands in for the deployment's own."""

    def __init__(self, deployment: Description, policy: Policy | None = None) -> None:
        learning, self._population = deployment.settings.learning, deployment.population
        self._window, setting = learning.window_days, setting_of(deployment)
        self.policy = policy or make_policy(learning.policy, setting, **learning.options)
        # Under a policy without beliefs, otf-bayes looks on, so that there is still evidence.
        self.believer: Believer = self.policy if is_believer(self.policy) else OtfBayes(setting)
        self._policies: dict[str, Policy] = {"beliefs": self.believer}
        if self.policy is not self.believer:
            self._policies["policy"] = self.policy
        self.findings = NO_FINDINGS
        self._tally = _Tally()
        self._evidence = Evidence(deployment.space, list(deployment.schema.names))
        self._clock = ReportClock()
        self._waits = Waits(learning)
        self._arms = {control: DelayLog(self._window) for control in (False, True)}
        self._parts: dict[str, _Part] = {
            **self._policies,
            "evidence": self._evidence,
            "waits": self._waits,
            "policy_arm": self._arms[False],
            "control_arm": self._arms[True],
        }
        identity = (SNAPSHOT_FORMAT, learning.policy, sorted(learning.options.items()), setting)
        named = f"{identity}{self._population.id}{deployment.space.names}"
        # A snapshot fits only a learner with the same fingerprint. Any other refolds the log.
        self.fingerprint = sha256(named.encode()).hexdigest()[:16]

    @property
    def turn(self) -> int:
        """Changes with each plan in the log."""
        return self._tally.plans

    @property
    def is_study_due(self) -> bool:
        between = _NEWS_BETWEEN_STUDIES
        wanted = min(max(_GROWTH_BETWEEN_STUDIES * self._tally.news, between.start), between.stop)
        return self._tally.news - self._tally.news_at_study >= wanted

    @property
    def moderators(self) -> list[Moderator]:
        """The features by which effects differ: by the history, until outcomes were studied."""
        is_studied = self.findings.space == self._population.id
        return self.findings.moderators if is_studied else self._population.moderators

    def apply(self, event: Event) -> None:
        if isinstance(event, Studied):
            self.findings, self._tally.news_at_study = event.findings, self._tally.news
        elif isinstance(event, Revised):
            self._revise(event)
        elif isinstance(event, Decided) and (trial := event.decision.trial):
            if (
                event.at < self._tally.decided_at - SECONDS_PER_DAY
            ):  # the last one was stamped ahead
                self.believer.turn_clock_back(event.at / SECONDS_PER_DAY)
            self._tally.decided_at = event.at
            self._tally.plans += 1
            self._waits.count(event.decision.at, UNHEARD)
            self._record(
                to_decision(self._population, event.decision, trial.options[0]), trial.control
            )

    def _revise(self, event: Revised) -> None:
        made, old, new, population = (
            event.decision,
            event.before,
            event.decision.standing,
            self._population,
        )
        assert made.trial
        options, control = made.trial.options, made.trial.control
        decision = to_decision(population, made, options[new.option or 0])
        old_report, report = old.report, new.report
        counted, counts = teaches(made, old), teaches(made, new)
        self._waits.count(made.at, old, -counted)
        self._waits.count(made.at, new, int(counts))
        is_another = (old.option or 0, counted) != (new.option or 0, counts)
        if is_another or (old_report and old_report != report):
            if counted:
                earlier = to_decision(population, made, options[old.option or 0])
                self._withdraw(earlier, to_outcome(old_report), control)
            if counts:
                self._record(decision, control)
        if not counts:
            return
        sighting = to_sighting(population, made.at, new)
        if (is_another or old_report != report) and (outcome := to_outcome(report)):
            self._clock.hear(decision.at, outcome.observed_at, outcome.reported_at)
            for policy in self._policies.values():
                policy.learn(decision, outcome)
            self._count_outcome(decision, outcome, control, 1)
        if sighting or old.conduct or old.fate:
            self.believer.observe(decision, sighting)
        self._tally.news += (old_report is None and report is not None) or (
            not old.conduct and bool(new.conduct)
        )

    def summary(self, now: float) -> dict[str, Any]:
        drift, known_at = self.believer.drift, self._clock.silent_until(now / SECONDS_PER_DAY)
        noticed = datetime.fromtimestamp(drift.noticed_at * SECONDS_PER_DAY, UTC)
        return {
            "drift": {
                "detected": drift.alarms > 0,
                "can_tell": drift.can_tell or drift.alarms > 0,
                "alarms": int(drift.alarms),
                "noticed_at": noticed.isoformat(timespec="seconds") if drift.alarms else None,
                "shift": round(drift.shift, 4) if drift.alarms else None,
            },
            "uplift": measure_uplift(
                self._arms[False], self._arms[True], self._waits.second.until_report, known_at
            ),
            "delay": self._waits.first.describe(now / SECONDS_PER_DAY, known_at),
            "outcome_delay": self._waits.second.describe(now / SECONDS_PER_DAY, known_at),
        }

    def evidence(self, lesson: Lesson | None = None) -> dict[str, Any]:
        """Tell what is known of each kind of change, or only of those in one piece of advice."""
        return {
            "recommended": self._waits.plans,
            "outcomes": self._waits.outcomes,
            "changes": self._evidence.describe(self.believer.effects(), self.moderators, lesson),
        }

    def snapshot(self) -> bytes:
        buffer = BytesIO()
        states = join_states(**{name: part.state() for name, part in self._parts.items()})
        own = msgspec.json.encode([self.findings, self._clock, self._tally])
        states = {**states, "own": np.frombuffer(own, np.uint8)}
        np.savez(buffer, allow_pickle=False, **states)
        return buffer.getvalue()

    def restore(self, snapshot: bytes) -> None:
        states = dict(np.load(BytesIO(snapshot), allow_pickle=False))
        self.findings, self._clock, self._tally = msgspec.json.decode(
            states["own"].tobytes(), type=tuple[Findings, ReportClock, _Tally]
        )
        for name, part in self._parts.items():
            part.restore(part_of(states, name))

    def _record(self, decision: Decision, control: bool | None) -> None:
        for policy in self._policies.values():
            policy.record(decision)
        self._count_decision(decision, control, 1)

    def _withdraw(self, decision: Decision, outcome: Outcome | None, control: bool | None) -> None:
        for policy in self._policies.values():
            policy.withdraw(decision, outcome)
        if outcome:
            self._count_outcome(decision, outcome, control, -1)
        self._count_decision(decision, control, -1)

    def _count_decision(self, decision: Decision, control: bool | None, count: int) -> None:
        self._evidence.give(decision, count)
        if control is not None:
            self._arms[control].give(decision.at, count)

    def _count_outcome(
        self, decision: Decision, outcome: Outcome, control: bool | None, count: int
    ) -> None:
        self._evidence.report(decision, outcome.result, count)
        if control is not None:
            delay = self._clock.delay(decision.at, outcome)
            self._arms[control].report(decision.at, delay, outcome.result, count)
