"""Each prototype's own effect, as an exact posterior over a few possible values.

Either a prototype settles the chance of helping (a level), or the shared model does and the
prototype only nudges it (an offset). Which it is, and how the values are spread, is learned across
prototypes: each `world view` is one such answer, weighted by how well it explains the outcomes.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, expit, logit

from recourse_bandit.arrays import Floats, Ints, compiled
from recourse_bandit.policies.otf_bayes.case import Case, likelihood

_LEVEL_EDGES = np.array([0, 0.03, 0.13, 0.3, 0.5, 0.68, 0.8, 0.89, 0.94, 0.98, 1])
_LEVELS = np.array([0.01, 0.08, 0.2, 0.4, 0.6, 0.75, 0.85, 0.92, 0.96, 0.995])
_OFFSETS = np.array([-3, -1.5, -0.6, 0, 0.6, 1.5, 3])  # in log odds
VALUES = np.concatenate([_LEVELS, _OFFSETS])
LEVELS = len(_LEVELS)
_ODDS_AGAINST = np.exp(-_OFFSETS)
_BANDS = 20  # of how promising the model and the history find an action

# Under levels, the effort is some multiple of the assumed one or, if that is noise, of the size.
_MULTIPLES = np.exp2(np.arange(-3, 2.1, 0.5))
_EFFORTS = np.concatenate([np.outer(_MULTIPLES, unit) for unit in ([1, 0], [0, 0.04])])
EFFORT_LOG_PRIOR = np.concatenate(
    [-(np.log2(_MULTIPLES) ** 2) / 1, -2 - np.log2(_MULTIPLES) ** 2 / 4]
)
LEVELS_LOG_PRIOR = 0.0
OCCAM = 1.0
SCATTER_DOUBT = 12
HUMPS = [(12, 0.5, 0), (4, 1, -1), (3, 2, -1)]
LEAN = (0.3, 1.0)


class Own(NamedTuple):
    """A row for each prototype. The last is for advice that heads for none."""

    log_fits: Floats  # (rows, values) log likelihoods
    fits: Floats  # their exponentials, scaled within the levels and within the offsets
    pending: Floats  # (rows,) decisions that have yet to tell
    landings: Floats  # (rows, 3) the count, sum and sum of squares of its cases' promise
    stale: Ints  # (rows,) 1 where `view_fits` lags
    view_fits: Floats  # (rows, views) log likelihoods
    view_totals: Floats  # (views,) their sums
    prior: Floats  # (bands, values) averaged over the views
    effort_fits: Floats  # log likelihoods of `_EFFORTS`
    effort: Floats  # (2,) their posterior mean


@cache
def _views() -> tuple[Floats, Floats, int]:
    """Return the priors (bands, views, values), their log weights, and how many are of levels."""
    promise = logit((np.arange(_BANDS) + 0.5) / _BANDS)[:, None]
    priors, log_weights = [], []
    for (alpha, beta, log_weight), lean, slope in product(
        HUMPS, (-3, -1.5, -0.5, 0.3, 1.1, 2), (0, 0.5, 1)
    ):
        good = expit(lean + slope * promise)
        high, low = (
            np.diff(betainc(*hump, _LEVEL_EDGES)) for hump in [(alpha, beta), (beta, alpha)]
        )
        priors.append(np.pad(good * high + (1 - good) * low, [(0, 0), (0, len(_OFFSETS))]))
        log_weights.append(log_weight - ((lean - LEAN[0]) / LEAN[1]) ** 2 / 2 - (slope == 0))
    log_weights = list(log_weights - np.logaddexp.reduce(log_weights) + LEVELS_LOG_PRIOR)
    level_views = len(priors)
    for spread, weight in [(0.01, 0.7), (0.5, 0.2), (1.5, 0.1)]:
        masses = np.exp(-((_OFFSETS / spread) ** 2) / 2) * np.gradient(_OFFSETS) + 1e-9
        priors.append(np.tile(np.pad(masses / masses.sum(), (LEVELS, 0)), (_BANDS, 1)))
        log_weights.append(np.log(weight))
    return np.stack(priors, axis=1), np.array(log_weights), level_views


def new_own(prototypes: int) -> Own:
    rows, views = prototypes + 1, len(_views()[1])
    return Own(
        np.zeros((rows, len(VALUES))),
        np.ones((rows, len(VALUES))),
        np.zeros(rows),
        np.zeros((rows, 3)),
        np.zeros(rows, dtype=np.int64),
        np.zeros((rows, views)),
        np.zeros(views),
        np.zeros((_BANDS, len(VALUES))),
        np.zeros(len(_EFFORTS)),
        np.zeros(2),
    )


def weigh_views(own: Own, log_occam: float) -> float:
    """Bring the priors up to date. Return the chance that prototypes settle the outcome."""
    priors, log_weights, level_views = _views()
    _score_views(own, priors, level_views)
    log_weights = log_weights + own.view_totals
    levels, log_levels = _normalise(log_weights[:level_views])
    offsets, log_offsets = _normalise(log_weights[level_views:])
    own.prior[:] = np.concatenate([levels, offsets]) @ priors
    own.effort[:] = _normalise(EFFORT_LOG_PRIOR + own.effort_fits)[0] @ _EFFORTS
    return float(
        expit(log_levels - log_offsets - OCCAM * log_occam - SCATTER_DOUBT * _scatter(own.landings))
    )


@compiled
def _scatter(landings: Floats) -> float:
    """Tell, from 0 to 1, how clearly advice toward one prototype ends in different places.

    Such advice goes only part of the way, so the prototype is unlikely to settle its outcome.
    """
    repeats = spread = 0.0
    for row in range(len(landings)):
        if landings[row, 0] > 1.5:
            repeats += landings[row, 0] - 1
            spread += landings[row, 2] - landings[row, 1] ** 2 / landings[row, 0]
    return spread / (spread + (repeats + 1) * 0.02**2)


def _normalise(log_weights: Floats) -> tuple[Floats, float]:
    log_total = np.logaddexp.reduce(log_weights)
    return np.exp(log_weights - log_total), log_total


@compiled
def _score_views(own: Own, priors: Floats, level_views: int) -> None:
    for row in range(len(own.stale)):
        if not own.stale[row]:
            continue
        own.stale[row] = 0
        band = _band(own.landings[row, 1] / max(own.landings[row, 0], 1.0))
        for view in range(priors.shape[1]):
            first, last = (0, LEVELS) if view < level_views else (LEVELS, len(VALUES))
            total, peak = 0.0, -np.inf
            for value in range(first, last):
                total += priors[band, view, value] * own.fits[row, value]
                peak = max(peak, own.log_fits[row, value])
            log_fit = np.log(total) + peak
            own.view_totals[view] += log_fit - own.view_fits[row, view]
            own.view_fits[row, view] = log_fit


@compiled
def _promise(case: Case) -> float:
    return float(np.float64(case.score) + case.prior) / 2


@compiled
def _band(promise: float) -> int:
    return min(max(int(promise * _BANDS - 1e-4), 0), _BANDS - 1)


@compiled
def moments(prior: Floats, fits: Floats, case: Case, levels: bool) -> tuple[float, float]:
    """Return the mean and variance of the level, or of the offset, of a case's prototype."""
    first, last = (0, LEVELS) if levels else (LEVELS, len(VALUES))
    band = _band(_promise(case))
    total = mean = square = 0.0
    for value in range(first, last):
        mass = prior[band, value] * fits[case.prototype, value]
        total += mass
        mean += mass * VALUES[value]
        square += mass * VALUES[value] ** 2
    return mean / total, max(square / total - (mean / total) ** 2, 0.0)


@compiled
def own_act_chance(effort: Floats, case: Case) -> float:
    return float(np.exp(-effort[0] * case.effort - effort[1] * case.size - 1e-3))


@compiled
def refit_own(own: Own, case: Case, before: Case) -> None:
    """Count the case in place of what `before` added."""
    _count(own, before, -1.0)
    # Who acts is judged against what the prototype's other cases say of it.
    case.own_helps = moments(own.prior, own.fits, case, True)[0]
    case.own_acts = own_act_chance(own.effort, case)
    _count(own, case, 1.0)


@compiled
def _count(own: Own, case: Case, sign: float) -> None:
    row, weight = case.prototype, sign * case.counted
    least = min(case.fits[0], case.fits[1], case.fits[2])
    own.pending[row] += weight * least
    for power in range(3 if weight else 0):
        own.landings[row, power] += sign * _promise(case) ** power
    if weight == 0 or least == 1:
        return
    own.stale[row] = 1
    against = np.exp(-min(max(np.float64(case.help_odds), -12.0), 12.0))
    for value in range(len(VALUES)):
        if value < LEVELS:
            chance = likelihood(case, case.own_acts, VALUES[value])
        else:
            chance = likelihood(case, case.acts, 1 / (1 + against * _ODDS_AGAINST[value - LEVELS]))
        own.log_fits[row, value] += weight * np.log(chance)
    for first, last in ((0, LEVELS), (LEVELS, len(VALUES))):
        peak = -np.inf
        for value in range(first, last):
            peak = max(peak, own.log_fits[row, value])
        for value in range(first, last):
            own.fits[row, value] = np.exp(max(own.log_fits[row, value] - peak, -600.0))
    for guess in range(len(_EFFORTS)):
        acts = np.exp(-_EFFORTS[guess, 0] * case.effort - _EFFORTS[guess, 1] * case.size - 1e-3)
        own.effort_fits[guess] += weight * np.log(likelihood(case, acts, case.own_helps))
