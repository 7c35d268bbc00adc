"""How long outcomes take to happen, and how much longer until they are reported."""

from math import ceil
from typing import Any

import numpy as np

from recourse_bandit.delays.curve import DelayLog
from recourse_bandit.learning.too_early import still_waiting
from recourse_bandit.policies.base import Outcome
from recourse_bandit.support.durations import LONGEST_DAYS
from recourse_bandit.support.states import State, join_states, part_of

_FEWEST_FOR_A_WINDOW = 20  # successes
_WINDOW_SHARE = 0.95
_CURVE_POINTS = 40
_FIGURES = "median_days", "median_reporting_lag_days", "share_in_window", "suggested_window_days"


class Timing:
    """All times are in days. A count of -1 takes one back."""

    def __init__(self, window: float) -> None:
        self._window = window
        self.until_report = DelayLog(window)  # which is what the window bounds
        self._until_outcome, self._lags = DelayLog(window), DelayLog(window)
        self._logs = {
            "report": self.until_report,
            "outcome": self._until_outcome,
            "lag": self._lags,
        }

    def give(self, at: float, count: int) -> None:
        self.until_report.give(at, count)
        self._until_outcome.give(at, count)

    def report(self, at: float, outcome: Outcome, count: int) -> None:
        result, observed_at, reported_at = outcome
        self.until_report.report(at, reported_at - at, result, count)
        self._until_outcome.report(at, observed_at - at, result, count)
        self._lags.give(0, count)
        self._lags.report(0, reported_at - observed_at, result, count)

    def describe(self, now: float, known_at: float) -> dict[str, Any] | None:
        """Return None until there are enough successes to say how long they take.

        `known_at` is the moment up to which no news means that nothing has happened.
        """
        window, curve = self._window, self.until_report.curve(now)
        if (successes := int(curve.counts[0])) < _FEWEST_FOR_A_WINDOW:
            return None
        if waiting := self.until_report.unforeseeable(now):
            return {
                "successes": successes,
                **dict.fromkeys(_FIGURES),
                "curve": [],
                "reason": still_waiting(waiting),
            }
        enough = curve.quantile(_WINDOW_SHARE)
        figures = (
            round(self._until_outcome.curve(known_at).quantile(0.5), 2),
            round(self._lags.curve(now).quantile(0.5), 2),
            round(curve.share(window), 4),
            min(max(ceil(round(enough, 6)), 1), LONGEST_DAYS),
        )
        days = np.linspace(0, 1.25 * max(window, enough), _CURVE_POINTS + 1).tolist()
        return {
            "successes": successes,
            **dict(zip(_FIGURES, figures, strict=True)),
            "curve": [{"days": round(d, 4), "share": round(curve.share(d), 4)} for d in days],
            "reason": None,
        }

    def state(self) -> State:
        return join_states(**{name: log.state() for name, log in self._logs.items()})

    def restore(self, state: State) -> None:
        for name, log in self._logs.items():
            log.restore(part_of(state, name))
