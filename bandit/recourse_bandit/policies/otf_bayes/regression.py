"""Fits the weights of `terms` to the cases, with a normal distribution for the doubt."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from recourse_bandit.policies.base import Setting
from recourse_bandit.policies.otf_bayes import terms
from recourse_bandit.policies.otf_bayes.cases import CONTEXT, MOST_SHIFTS
from recourse_bandit.policies.otf_bayes.news import News
from recourse_bandit.policies.otf_bayes.terms import PER_AXIS, SHARED, Design, accumulate, design
from recourse_bandit.support.arrays import Bools, Floats, Ints, Records

_SETTLED = 0.25  # a step this short, in standard deviations of the prior, ends a fit
_LONGEST_STRIDE = 1.5  # in the same unit; far off, the quadratic does not hold
_SURE_OF_REACH = 10  # follow-ups; with this many, what they show counts for half


class Prior(NamedTuple):
    mean: Floats
    deviation: Floats


def _shared_prior() -> Floats:
    prior = np.zeros((2, SHARED))
    mean, deviation = prior
    mean[terms.BEND], deviation[terms.BEND] = -0.3, 0.4  # returns often diminish
    deviation[terms.INTERCEPT] = 1.5
    mean[terms.BASELINE], deviation[terms.BASELINE] = 0.75, 0.5  # the history is mostly right
    deviation[terms.DID_NOT_ACT], deviation[terms.DILIGENCE] = 0.5, 0.5
    deviation[terms.HELP_CONTEXT : terms.HELP_CONTEXT + CONTEXT] = 0.15
    deviation[terms.RELUCTANCE] = 1.0  # people may well be three times more or less willing
    deviation[[terms.ASSUMED, terms.SIZE, terms.CHANGES]] = 0.3, 0.3, 0.2
    deviation[terms.EFFORT_CONTEXT :] = 0.05
    return prior


def prior_for_advice(setting: Setting) -> Prior:
    """Start from half of what the history promises, since proxies fool it as they fool the model.

    A change that has nothing to do with the outcome in the history is unlikely to do much.
    """
    width = setting.change_width
    slopes = np.array(setting.slopes or np.zeros(width))
    trends = np.array(setting.trends or np.full(width, 1e-9))
    scale = 0.15 + 0.6 * np.minimum(np.abs(slopes), 1.5) + 0.4 * (trends != 0)
    deviation = np.empty((width, PER_AXIS))
    deviation[:, : terms.SHAPES] = scale[:, None] * [1, 0.1, 0.35]
    deviation[:, terms.UNASKED], deviation[:, terms.STRAIN] = 0.5, 0.25
    mean = np.zeros((width, PER_AXIS))
    mean[:, terms.STEADY] = slopes / 2
    return Prior(*np.hstack([_shared_prior(), [mean.ravel(), deviation.ravel()]]))


def is_about_helping(width: int) -> Bools:
    """Mark the weights for the chance of helping, as against those for the effort."""
    own = np.tile(np.arange(PER_AXIS) != terms.STRAIN, width)
    return np.append(np.arange(SHARED) < terms.RELUCTANCE, own)


def prior_for_evidence(setting: Setting) -> Prior:
    """A verdict owes nothing to the history."""
    deviation = np.tile([2, 1, 0.7, 0.5, 0.25], setting.change_width)
    return Prior(*np.hstack([_shared_prior(), [0 * deviation, deviation]]))


class Likelihood(NamedTuple):
    """A quadratic in place of the cases' log likelihood, around some weights."""

    around: Floats  # all the weights
    used: Ints  # those that any case bears on; the rest is about these alone
    slope: Floats
    curvature: Floats
    design: Design


class Posterior:
    def __init__(self, prior: Prior, likelihood: Likelihood) -> None:
        around, self._used, slope, curvature, _ = self.likelihood = likelihood
        self._prior, precision = prior, prior.deviation[self._used] ** -2
        self._factor = cho_factor(curvature + np.diag(precision), True, True, False)
        pull = slope + precision * (prior.mean - around)[self._used]
        self.mean = prior.mean.copy()
        self.mean[self._used] = around[self._used] + cho_solve(
            self._factor, pull, check_finite=False
        )

    def deviations(self, count: int, rng: Generator) -> Floats:
        """Draw differences from the mean, a row for each."""
        noise = rng.standard_normal((len(self.mean), count))
        drawn = noise * self._prior.deviation[:, None]
        drawn[self._used] = solve_triangular(
            self._factor[0], noise[self._used], trans="T", lower=True, check_finite=False
        )
        return np.ascontiguousarray(drawn.T)

    def errors(self, sums: Floats) -> Floats:
        """Return the standard deviation of each row's weighted sum of the weights."""
        spread = solve_triangular(
            self._factor[0], sums[:, self._used].T, lower=True, check_finite=False
        )
        unused = np.delete(sums * self._prior.deviation, self._used, axis=1)
        return np.sqrt((spread**2).sum(axis=0) + (unused**2).sum(axis=1))


def fit(
    cases: Records,
    news: News,
    prior: Prior,
    start: Floats,
    reach: Floats,
    log_odds: Floats | None = None,
    steps: int = 6,
) -> Posterior:
    """Take Newton's steps from `start`. With `log_odds` given, only the effort is fitted."""
    axes = np.union1d(cases["axes"], cases["other_axes"])[: len(start) - SHARED]
    own = np.add.outer(np.multiply(axes, PER_AXIS), np.arange(PER_AXIS)).ravel()
    used = np.append(np.arange(SHARED), SHARED + own).astype(np.int64)
    slots = np.zeros(len(start), np.int64)
    slots[used] = np.arange(len(used))
    longest, taken = _LONGEST_STRIDE, np.zeros(len(start))
    for _ in range(steps):
        written = design(cases, start, reach)
        helping = written.log_odds if log_odds is None else log_odds
        pulls = news.pulls(helping, written.idle_log_odds, written.effort)
        if log_odds is not None:
            pulls[[0, 2, 3]] = 0
        sums = accumulate(written, pulls, slots, len(used))
        posterior = Posterior(prior, Likelihood(start, used, *sums, written))
        step = (posterior.mean - start) / prior.deviation
        if (stride := np.abs(step).max()) < _SETTLED:
            break
        if step @ taken < 0:  # the last one overshot, and steps as long would swing for ever
            longest = np.abs(taken).max() / 2
        taken = step / max(stride / longest, 1)
        start = posterior.mean = start + taken * prior.deviation
    return posterior


def reach_of(cases: Records, width: int) -> Floats:
    """Return how much of an advised shift those who act really make, on each axis."""
    actors = cases[cases["acted"] == 1]
    is_move = np.arange(MOST_SHIFTS) < actors["count"][:, None]
    shares = np.clip(actors["done"][is_move] / actors["asked"][is_move], -0.5, 2)
    overall = (shares.sum() + _SURE_OF_REACH) / (len(shares) + _SURE_OF_REACH)
    sums, counts = (np.bincount(actors["axes"][is_move], each, width) for each in (shares, None))
    return np.clip((sums + _SURE_OF_REACH * overall) / (counts + _SURE_OF_REACH), 0.1, 1.5)
