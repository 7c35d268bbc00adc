"""What other policies would have earned on the log. See docs/learner.md for the method."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from recourse_bandit.delays.curve import RESULTS, DelayCurve, DelayLog
from recourse_bandit.delays.report_clock import ReportClock
from recourse_bandit.deployment.description import Description
from recourse_bandit.learning.intervals import NO_INTERVAL, Interval, with_interval, worth_in_people
from recourse_bandit.learning.lessons import teaches, to_outcome
from recourse_bandit.learning.targets import AS_SENT, LOGGED, Choice, read_target
from recourse_bandit.learning.timing import Timing
from recourse_bandit.learning.too_early import few_outcomes, why_too_early
from recourse_bandit.learning.uplift import variance_of_rate
from recourse_bandit.learning.waits import count_second_wait
from recourse_bandit.policies import POLICIES
from recourse_bandit.records.decision import Decision
from recourse_bandit.records.events import Decided, Event, Lot, Revised
from recourse_bandit.support.arrays import Bools, Floats
from recourse_bandit.support.durations import SECONDS_PER_DAY

_SILENT, _NOT_GIVEN = -1, -2  # in place of a result's number
_LEAST_SUPPORT = 0.8
_LEAST_WORTH = 10  # people's worth of certainty
_SURE = 12.0  # log odds
_LEFT_OUT = np.nan, np.nan


class _Log(NamedTuple):
    """The decisions that count for one policy."""

    expected: Floats  # of the advice that was sent
    is_success: Bools
    is_silent: Bools
    silence: Floats  # what it adds to the log odds of success
    weight: Floats  # the policy's chance of that advice, over the logged chance
    promised: Floats  # what was expected of the policy's own advice


class Evaluation:
    """A fold over the log, like a learner."""

    def __init__(self, deployment: Description, policies: Sequence[str]) -> None:
        self._asked = list(policies)
        self._targets = {name: read_target(name, deployment) for name in [LOGGED, *policies]}
        self._delays = DelayLog(deployment.settings.learning.window_days)
        self._second_wait = Timing(deployment.settings.learning.outcome_window_days)
        self._clock, self._rows = ReportClock(), dict[str, int]()
        self._at, self._expected, self._delay = array("d"), array("d"), array("d")
        self._results = array("b")
        self._terms = {name: array("f") for name in self._targets}  # weight and promise, in turn

    def apply(self, event: Event) -> None:
        if isinstance(event, Decided) and event.lot:
            self._add(event.decision, event.lot)
        elif isinstance(event, Revised) and (row := self._rows.get(event.decision.id)) is not None:
            standing, before = event.decision.standing, event.before
            if standing.conduct or before.conduct:
                count_second_wait(self._second_wait, before, -teaches(event.decision, before))
                count_second_wait(self._second_wait, standing, teaches(event.decision, standing))
            if (standing.report, standing.counts) != (before.report, before.counts):
                self._revise(row, event.decision)

    def result(self, now: float) -> dict[str, dict[str, Any]]:
        """Give each policy's share of `improved`, and the `uplift` of the real advice over it."""
        known_at = self._clock.silent_until(now / SECONDS_PER_DAY)
        curve = self._delays.curve(known_at)
        silence = curve.silence_log_odds(known_at - np.array(self._at))
        too_early = why_too_early([self._delays], self._second_wait.until_report, known_at)
        found = {name: self._evaluate(name, curve, silence, too_early) for name in self._targets}
        logged, results = found[LOGGED][0], {}
        for name in self._asked:
            share, facts = found[name]
            # A cap leaves some people without advice, and the others are no fair match.
            is_comparable = name in POLICIES or facts["decisions"] == found[LOGGED][1]["decisions"]
            is_comparable &= name != LOGGED
            gap = logged.less(share) if logged and share and is_comparable else None
            results[name] = {
                "policy": name,
                **(with_interval(*share) if share else NO_INTERVAL),
                **facts,
                "logged": with_interval(*logged) if logged else NO_INTERVAL,
                "uplift": with_interval(*gap) if gap else NO_INTERVAL,
            }
        return results

    def _add(self, decision: Decision, lot: Lot) -> None:
        assert decision.trial
        plans, at = [*decision.trial.options, *lot.weighed], decision.at / SECONDS_PER_DAY
        choice, chance = Choice(plans, lot, bool(decision.trial.control)), plans[0].chance or 1.0
        self._rows[decision.id] = len(self._at)
        self._at.append(at)
        self._expected.append(plans[0].expected or 0.0)
        self._delay.append(0.0)
        self._results.append(_SILENT)
        self._delays.give(at)
        for name, target in self._targets.items():
            chances = target(choice)
            if chances is None:
                terms = _LEFT_OUT
            elif chances is AS_SENT:
                terms = 1.0, self._expected[-1]
            elif chances and all(plans[place].chance for place in chances):
                promise = sum(own * (plans[place].expected or 0) for place, own in chances.items())
                terms = chances.get(0, 0.0) / chance, promise
            else:
                terms = 0.0, np.nan
            self._terms[name].extend(terms)

    def _revise(self, row: int, decision: Decision) -> None:
        at, standing = self._at[row], decision.standing
        counted, counts = self._results[row] != _NOT_GIVEN, teaches(decision, standing)
        self._count_result(row, -1)
        if counts != counted:
            self._delays.give(at, counts - counted)
        self._results[row] = _SILENT if counts else _NOT_GIVEN
        if counts and (outcome := to_outcome(standing.report)):
            self._clock.hear(at, outcome.observed_at, outcome.reported_at)
            self._results[row] = RESULTS.index(outcome.result)
            self._delay[row] = self._clock.delay(at, outcome)
        self._count_result(row, 1)

    def _count_result(self, row: int, count: int) -> None:
        if (result := self._results[row]) >= 0:
            self._delays.report(self._at[row], self._delay[row], RESULTS[result], count)

    def _evaluate(
        self, name: str, curve: DelayCurve, silence: Floats, too_early: str | None
    ) -> tuple[Interval | None, dict[str, Any]]:
        results = np.array(self._results)
        weight, promised = np.array(self._terms[name], np.float64).reshape(-1, 2).T
        counts = (results != _NOT_GIVEN) & ~np.isnan(weight)
        is_supported = counts & ~np.isnan(promised)
        columns = np.array(self._expected), results == 0, results < 0, silence, weight, promised
        log = _Log(*(column[is_supported] for column in columns))
        decisions, outcomes = int(counts.sum()), int((~log.is_silent & (log.weight > 0)).sum())
        support, share, reason = float(is_supported.sum() / max(decisions, 1)), None, None
        if not decisions:
            reason = "The log has no advice that this policy would give, with logged chances."
        elif support < _LEAST_SUPPORT:
            reason = (
                f"The log cannot tell. For {1 - support:.0%} of people, the plan that {name} would "
                "choose had no logged chance. `recourse simulate` can compare policies."
            )
        elif too_early:
            reason = too_early
        elif share := _doubly_robust(log, curve, self._delays.given):
            # Where there is no support, anything may have happened.
            share = Interval(share.estimate, support * share.low, 1 - support * (1 - share.high))
        elif outcomes >= self._delays.reported / 2:  # the advice is much the same
            reason = few_outcomes(outcomes)
        else:
            reason = f"Too little of the advice sent is what {name} would give."
        facts = {"reason": reason, "decisions": decisions, "outcomes": outcomes}
        return share, {**facts, "support": round(support, 4)}


def _doubly_robust(log: _Log, curve: DelayCurve, given: int) -> Interval | None:
    weight, total = log.weight, log.weight.sum()
    if not total:
        return None
    outcomes, known = _fill_in(log)
    surprises = outcomes - log.expected
    correction = weight @ surprises / total
    share = float(np.clip(log.promised.mean() + correction, 0, 1))
    if (most := total**2 / (weight @ weight) * known) < _LEAST_WORTH:
        return None
    scores = weight * (surprises - correction) / total / known
    variance = ((scores + (log.promised - log.promised.mean()) / len(weight)) ** 2).sum()
    rate = max(curve.rate(), 1e-9)
    unseen = max(variance_of_rate(curve, given) - rate * (1 - rate) / given, 0)
    variance = max(variance, share * (1 - share) / most) + unseen * min(share / rate, 2) ** 2
    worth = worth_in_people(share, variance, most)
    return Interval.of_share(share, worth) if worth >= _LEAST_WORTH else None


def _fill_in(log: _Log) -> tuple[Floats, float]:
    """Give a silent decision its chance of success. Return too how much is known, from 0 to 1.

    The learner's forecasts are first shifted until they agree with the outcomes that are in.
    """
    forecasts = logit(np.clip(log.expected, 0.01, 0.99))

    def filled(shift: float) -> Floats:
        return np.where(log.is_silent, expit(forecasts + shift + log.silence), log.is_success)

    def excess(shift: float) -> float:
        return float(log.weight @ (filled(shift) - expit(forecasts + shift)))

    low, high = excess(-_SURE), excess(_SURE)
    shift = brentq(excess, -_SURE, _SURE, xtol=1e-4) if low > 0 > high else np.sign(low) * _SURE
    outcomes, chances = filled(shift), expit(forecasts + shift)
    doubt = (
        log.weight**2 @ (outcomes * (1 - outcomes)) / (log.weight**2 @ (chances * (1 - chances)))
    )
    return outcomes, float(np.clip(1 - doubt, 1e-9, 1))
