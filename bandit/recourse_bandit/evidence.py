"""What the outcomes say of each kind of change: a feature raised or lowered, a category taken."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from recourse_bandit.arrays import Floats, compiled
from recourse_bandit.delay_curve import RESULTS
from recourse_bandit.events import Lesson
from recourse_bandit.policies.base import Decision, State
from recourse_bandit.policies.otf_bayes.help_odds import HelpOdds
from recourse_bandit.population import CONTEXT_WIDTH, Population
from recourse_bandit.uplift import Z_95, with_interval

FEWEST_FOR_A_VERDICT = 20  # pieces of advice; with fewer, the prior would be speaking
WORTHWHILE = 0.1  # a change that surely adds less than this to the chance does next to nothing
_GIVEN, _SHIFT = len(RESULTS), len(RESULTS) + 1


class Evidence:
    """Running counts, and the reading of them beside the learner's beliefs."""

    def __init__(self, population: Population, features: list[str]) -> None:
        self._space, self._features = population.space, features
        self._history_effects = population.loadings[:, 0]
        self._counts = np.zeros((len(population.space), 2, _SHIFT + 1))  # raised, then lowered
        self._people = np.zeros(2 + CONTEXT_WIDTH)  # their number; sums of baselines and contexts

    def give(self, decision: Decision, count: int = 1) -> None:
        _, _, context, baseline, _, change, *_ = decision
        _add_advice(self._counts, self._people, context, baseline, change, count)

    def report(self, decision: Decision, result: str, count: int = 1) -> None:
        _add_result(self._counts, decision.change, RESULTS.index(result), count)

    def describe(self, odds: HelpOdds, lesson: Lesson | None = None) -> list[dict[str, Any]]:
        """Describe every kind of change ever advised, best first, or those in one lesson."""
        kinds = np.argwhere(self._counts[:, :, _GIVEN] > 0).tolist()
        if lesson:
            axes, moves = self._space.axes, lesson["change"].items()
            kinds = [[axes[name], int(shift < 0)] for name, shift in moves if name in axes]
        rows = [
            self._describe_kind(odds, axis, lowered)
            for axis, lowered in kinds
            if not (lowered and self._category(axis))  # leaving one category is taking another
        ]
        return sorted(rows, key=lambda row: -row["effect"]["estimate"])

    def _category(self, axis: int) -> str | None:
        feature = self._features[self._space.columns[axis]]
        return self._space.names[axis][len(feature) + 1 :] or None

    def _describe_kind(self, odds: HelpOdds, axis: int, lowered: int) -> dict[str, Any]:
        """Set a typical person who makes only this change against one who makes none."""
        *results, given, shift_sum = self._counts[axis, lowered].tolist()
        column, category = self._space.columns[axis], self._category(axis)
        change = np.zeros(len(self._space))
        if category:
            left = self._counts[:, 1, _GIVEN] * (np.array(self._space.columns) == column)
            left[axis] = 0
            change -= left / max(left.sum(), 1)
        change[axis] = shift_sum / given if given else 1 - 2 * lowered
        _, baseline, *context = (self._people / max(self._people[0], 1)).tolist()
        baseline = baseline or 0.5
        prior = float(expit(logit(baseline) + change @ self._history_effects))
        after = odds.terms(np.array(context), baseline, change, prior)
        before = odds.terms(np.array(context), baseline, 0 * change, baseline)
        start = odds.estimate(before)[0]
        effect = expit(start + _interval(*odds.estimate(after - before))) - expit(start)
        return {
            "feature": self._features[column],
            "change": "switch" if category else "lower" if lowered else "raise",
            "to": category,
            "typical_shift": None if category else round(abs(change.item(axis)), 2),
            "verdict": _verdict(given, *effect[1:]),
            "chance_it_helps": with_interval(*expit(_interval(*odds.estimate(after)))),
            "effect": with_interval(*effect),
            "recommended": int(given),
            "outcomes": int(sum(results)),
            **{result: int(count) for result, count in zip(RESULTS, results, strict=True)},
        }

    def state(self) -> State:
        return {"counts": self._counts.copy(), "people": self._people.copy()}

    def restore(self, state: State) -> None:
        self._counts, self._people = state["counts"].copy(), state["people"].copy()


@compiled
def _add_advice(
    counts: Floats, people: Floats, context: Floats, baseline: float, change: Floats, count: int
) -> None:
    people[0] += count
    people[1] += count * baseline
    for place in range(len(context)):
        people[2 + place] += count * context[place]
    _add_result(counts, change, _GIVEN, count)
    for axis in range(len(change)):
        counts[axis, int(change[axis] < 0), _SHIFT] += count * change[axis]


@compiled
def _add_result(counts: Floats, change: Floats, place: int, count: int) -> None:
    for axis in range(len(change)):
        if change[axis] != 0:
            counts[axis, int(change[axis] < 0), place] += count


def _interval(mean: float, deviation: float) -> Floats:
    return np.array([mean, mean - Z_95 * deviation, mean + Z_95 * deviation])


def _verdict(given: float, low: float, high: float) -> str:
    if given < FEWEST_FOR_A_VERDICT:
        return "unclear"
    if high < WORTHWHILE:
        return "only_sways_the_model"
    return "helps" if low > 0 else "unclear"
