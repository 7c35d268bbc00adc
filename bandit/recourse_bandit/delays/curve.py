"""How long outcomes take, estimated while many are still to come and some never will.

Within the ages seen so far this is the Aalen-Johansen estimate, with the results as competing
risks. Beyond them, successes follow an average of smooth curves, weighted by their fit.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, log2
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc

from recourse_bandit.support.arrays import Floats, compiled

RESULTS = ("improved", "not_improved", "not_followed")

_OCTAVES = 17  # delays from 2**-17 to 2**17 are told apart: in days, a second to centuries
_PER_OCTAVE = 16
BINS = 2 * _OCTAVES * _PER_OCTAVE
_EDGES = np.exp2(np.arange(BINS + 1) / _PER_OCTAVE - _OCTAVES)
_MIDDLES = np.sqrt(_EDGES[1:] * _EDGES[:-1])
_COARSE = 8  # bins that the smooth curves treat as one
_COHORTS = 768
_FIRST, _LAST, _GIVEN, _SILENT = range(4)
_SMOOTH_WEIGHT = 3.0  # the smooth curves count as this many decisions at every age
_FIT_LIMIT = 300  # no smooth curve is exactly right, so more successes than this add no trust
_ROUNDING = 1 + 1e-9
_BIN_RATIO = 2 ** (1 / _PER_OCTAVE)
_FAIR_NUMBER, _FEW_SILENT = 10, 0.1


@dataclass(frozen=True)
class DelayCurve:
    delays: Floats  # rising; the curves step up at each
    reported: Floats  # (3, len(delays)) the share of all decisions reported by then, by result
    counts: Floats  # (3,) the reports behind it
    rate_error: float  # the standard error of `rate()`, the unseen tail included
    seen_until: float  # the greatest delay that a fair number of decisions were old enough to show

    def rate(self) -> float:
        """Return the share of all decisions that will be reported as successes in the end."""
        return self.reported.item(0, -1)

    def distribution(self, result: str = "improved") -> Floats:
        """Return the share of such reports in by each of `delays`: zeros if there never is one."""
        curve = self.reported[RESULTS.index(result)]
        return np.asarray(curve / (curve[-1] or 1))

    def share(self, delay: float) -> float:
        """Return the share of successes that take at most `delay`."""
        steps = self._steps(delay)
        return float(self.distribution()[steps - 1]) if steps else 0.0

    def quantile(self, share: float) -> float:
        """Return the delay within which `share` of the successes come."""
        steps = int(np.searchsorted(self.distribution(), share / _ROUNDING))
        return self.delays.item(min(steps, BINS - 1))

    def has_seen_its_end(self, window: float) -> bool:
        """Tell whether the oldest decisions have passed the window, or nearly all have a result."""
        silent = 1 - self.reported[:, max(self._steps(self.seen_until) - 1, 0)].sum()
        return self.seen_until >= window / _BIN_RATIO or bool(silent < _FEW_SILENT)

    def silence_log_odds(self, ages: Floats) -> Floats:
        """Return what silence until each age adds to a decision's log odds of success."""
        heard, rate = np.pad(self.reported, ((0, 0), (1, 0))), self.rate()
        success = 1 - heard[0] / max(rate, 1e-9)
        failure = 1 - heard[1:].sum(axis=0) / max(1 - rate, 1e-9)
        return np.log(np.maximum(success, 1e-6) / np.maximum(failure, 1e-4))[self._steps(ages)]

    def _steps(self, ages: float | Floats) -> Any:
        """Count the steps that the curves have taken by each age."""
        return np.searchsorted(self.delays, ages * _ROUNDING, side="right")


class DelayLog:
    """Counts of decisions and of their reports, in a fixed space. A count of -1 takes one back.

    `window` is only a first guess: that most successes take less than that.
    """

    def __init__(self, window: float) -> None:
        self._cohorts = np.zeros((_COHORTS, 4))  # decisions given at about the same time
        self._size = 0
        self._reports = np.zeros((len(RESULTS), BINS))
        self._delay_sums = np.zeros(BINS)
        self._window = window
        self._shapes, self._log_prior = _smooth_curves(window)
        self._log_shapes = np.log(self._shapes + 1e-6)

    @property
    def given(self) -> int:
        return int(self._cohorts[: self._size, _GIVEN].sum())

    @property
    def reported(self) -> int:
        return int(self._reports.sum())

    @property
    def successes(self) -> int:
        return int(self._reports[0].sum())

    def unforeseeable(self, now: float) -> int:
        """Count the silent decisions, unless older ones have shown how such silence ends."""
        silent = self.given - self.reported
        return 0 if not silent or self.curve(now).has_seen_its_end(self._window) else silent

    def give(self, at: float, count: int = 1) -> None:
        self._size = _count(self._cohorts, self._size, float(at), count, count)

    def report(self, at: float, delay: float, result: str, count: int = 1) -> None:
        """Note that the silence about a decision given at `at` ended `delay` later."""
        self._size = _count(self._cohorts, self._size, float(at), 0, -count)
        delay = min(max(delay, 0), _EDGES.item(-1))
        place = ceil((log2(delay / _ROUNDING) + _OCTAVES) * _PER_OCTAVE) - 1 if delay else 0
        place, reports = max(place, 0), self._reports[RESULTS.index(result)]
        if count < 0 and reports[place] < -count:  # it was counted under a guess at its delay
            place = int((np.abs(np.arange(BINS) - place) + BINS * (reports < -count)).argmin())
            delay = self._delay_sums[place] / self._reports[:, place].sum()
        reports[place] += count
        self._delay_sums[place] += count * delay

    def curve(self, now: float) -> DelayCurve:
        delays, reached, at_risk = _exposure(
            self._cohorts[: self._size], self._reports, self._delay_sums, float(now)
        )
        failed = _incidence(self._reports, at_risk, np.zeros(BINS), 0.0)[0][1:, -1].sum()
        weights, rates = self._fit_smooth(reached, ceiling=max(1 - failed, 1e-3))
        rates *= 1 - _peakedness(self._reports[0])
        smooth = np.repeat((weights * rates) @ self._shapes, _COARSE) / _COARSE
        reported, variance = _incidence(self._reports, at_risk, smooth, _SMOOTH_WEIGHT)
        unseen = (reached < _SMOOTH_WEIGHT).reshape(-1, _COARSE).sum(axis=1) / _COARSE
        tails = rates * (self._shapes @ unseen)
        variance += weights @ (tails - weights @ tails) ** 2
        seen_until = float(delays[reached >= _FAIR_NUMBER].max(initial=0))
        counts = self._reports.sum(axis=1)
        return DelayCurve(delays, reported, counts, float(variance**0.5), seen_until)

    def _fit_smooth(self, reached: Floats, ceiling: float) -> tuple[Floats, Floats]:
        """Return each curve's weight and the success rate it implies, a priori in [0, ceiling]."""
        successes = self._reports[0].reshape(-1, _COARSE).sum(axis=1)
        trust = _FIT_LIMIT / max(successes.sum(), _FIT_LIMIT)
        order = trust * successes.sum() + 1
        exposure = self._shapes @ reached.reshape(-1, _COARSE).sum(axis=1) * (trust / _COARSE)
        exposure += 1e-6
        possible = gammainc(order, exposure * ceiling) + 1e-300
        log_weights = self._log_prior + trust * (self._log_shapes @ successes)
        log_weights += np.log(possible) - order * np.log(exposure)
        log_weights[possible < 1e-299] = log_weights.min()
        weights = np.exp(log_weights - log_weights.max())
        rates = order / exposure * gammainc(order + 1, exposure * ceiling) / possible
        return weights / weights.sum(), rates

    def state(self) -> dict[str, NDArray[Any]]:
        return {
            "cohorts": self._cohorts.copy(),
            "cohort_count": np.array(self._size),
            "reports": self._reports.copy(),
            "delay_sums": self._delay_sums.copy(),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._cohorts = state["cohorts"].copy()
        self._size = int(state["cohort_count"])
        self._reports = state["reports"].copy()
        self._delay_sums = state["delay_sums"].copy()


def _peakedness(successes: Floats) -> float:
    """Tell, from 0 to 1, how clearly the delay is a fixed one, which no smooth curve fits."""
    peak = (successes[1:] + successes[:-1]).max() / (successes.sum() + 4)
    return float(min(max((peak - 0.4) / 0.3, 0), 1))


def _smooth_curves(window: float) -> tuple[Floats, Floats]:
    """Return Weibull and log-logistic masses over the coarse bins, and their log prior."""
    octaves = np.arange(-12, 8, 0.5)
    scaled = _EDGES[::_COARSE] / (window * np.exp2(octaves))[:, None]
    curves = [1 - np.exp2(-(scaled**shape)) for shape in (1, 2)]
    curves += [1 - 1 / (1 + scaled**shape) for shape in (1.5, 3, 8)]
    cumulative = np.concatenate(curves)
    cumulative[:, 0], cumulative[:, -1] = 0, 1
    log_prior = -2.5 * np.log1p(((octaves + 1.5) / 1.75) ** 2 / 4)  # Student's t, by the median
    return np.diff(cumulative), np.tile(log_prior, len(curves))


@compiled
def _count(cohorts: Floats, size: int, at: float, given: int, silent: int) -> int:
    """Add to the cohort that holds `at`, opening one if need be. Return the cohorts in use."""
    if size == _COHORTS:
        size = _merge(cohorts)
    place = size
    while place and cohorts[place - 1, _FIRST] > at:
        place -= 1
    if place and at <= cohorts[place - 1, _LAST]:
        place -= 1
    else:
        for later in range(size, place, -1):
            for field in range(4):
                cohorts[later, field] = cohorts[later - 1, field]
        cohorts[place, _FIRST] = cohorts[place, _LAST] = at
        cohorts[place, _GIVEN] = cohorts[place, _SILENT] = 0
        size += 1
    cohorts[place, _GIVEN] += given
    cohorts[place, _SILENT] += silent
    return size


@compiled
def _merge(cohorts: Floats) -> int:
    """Join neighbours whose ages differ by little, until a quarter of the space is free."""
    size, newest, tolerance = _COHORTS, cohorts[-1, _LAST], 0.02
    while size > 0.75 * _COHORTS:
        kept = 0
        for place in range(1, size):
            last = cohorts[place, _LAST]
            if last - cohorts[kept, _FIRST] <= tolerance * (newest - last):
                cohorts[kept, _LAST] = last
                cohorts[kept, _GIVEN] += cohorts[place, _GIVEN]
                cohorts[kept, _SILENT] += cohorts[place, _SILENT]
            else:
                kept += 1
                for field in range(4):
                    cohorts[kept, field] = cohorts[place, field]
        size, tolerance = kept + 1, 2 * tolerance
    return size


@compiled
def _exposure(
    cohorts: Floats, reports: Floats, delay_sums: Floats, now: float
) -> tuple[Floats, Floats, Floats]:
    """Return each bin's mean delay, the decisions that old, and those still silent at that age."""
    delays, reached, at_risk = np.zeros(BINS), np.zeros(BINS), np.zeros(BINS)
    cohort, given, silent, later = 0, 0.0, 0.0, 0.0
    for place in range(BINS - 1, -1, -1):
        count = reports[0, place] + reports[1, place] + reports[2, place]
        delays[place] = delay_sums[place] / count if count > 0 else _MIDDLES[place]
        while cohort < len(cohorts):
            age = now - (cohorts[cohort, _FIRST] + cohorts[cohort, _LAST]) / 2
            if age * _ROUNDING < delays[place]:
                break
            given += cohorts[cohort, _GIVEN]
            silent += cohorts[cohort, _SILENT]
            cohort += 1
        later += count
        at_risk[place] = max(silent, 0.0) + later
        reached[place] = max(given, at_risk[place])
    return delays, reached, at_risk


@compiled
def _incidence(
    reports: Floats, at_risk: Floats, smooth: Floats, smooth_weight: float
) -> tuple[Floats, float]:
    """Return the cumulative share of each result, and the sampling variance of the successes'."""
    reported, hazards = np.zeros((3, BINS)), np.zeros((3, BINS))
    silent = 1.0
    for place in range(BINS):
        exposed = at_risk[place] + smooth_weight * silent + 1e-12
        left = 1.0
        for result in range(3):
            events = reports[result, place] + (smooth_weight * smooth[place] if result == 0 else 0)
            hazards[result, place] = min(events / exposed, left)
            left -= hazards[result, place]
            before = reported[result, place - 1] if place else 0.0
            reported[result, place] = before + silent * hazards[result, place]
        silent *= left
    # Going back in age, `later` is the chance of success for one who is silent after this bin.
    variance = later = 0.0
    for place in range(BINS - 1, -1, -1):
        success, failure = hazards[0, place], hazards[1, place] + hazards[2, place]
        chance = success + (1 - success - failure) * later
        spread = success + (1 - success - failure) * later**2 - chance**2
        silent = 1.0
        for result in range(3 if place else 0):
            silent -= reported[result, place - 1]
        variance += silent**2 * spread / (at_risk[place] + smooth_weight * silent + 1)
        later = chance
    return reported, max(variance, 0.0)
