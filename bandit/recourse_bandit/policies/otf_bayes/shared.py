"""What is learned across people and actions: a Gaussian over the weights of two regressions.

    helps = logistic(help weights . help terms)
    acts  = exp(-assumed effort * exp(act weights . act terms))

Each case adds a quadratic in place of its likelihood, fitted anew as the case ages.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack

from recourse_bandit.arrays import Floats, Ints, compiled
from recourse_bandit.policies.otf_bayes.case import (
    CONTEXT,
    MOST_SHIFTS,
    Case,
    likelihood,
    log_odds,
    logistic,
)

DRAWS = 16  # the mean, then random deviations from it, which measure any spread cheaply
MOST_TERMS = 8 + 2 * CONTEXT + 4 * MOST_SHIFTS
_AXIS_WEIGHTS = 200  # in all; a wide table gets fewer for each axis
_LEAST_EFFORT = 0.02
USUAL_SCORE = 0.7
TAILS = 1.0
_MEAN, _PRECISION = 0, 2
_LEAST_CURVATURE = 0.1  # keeps one surprise from throwing the weights far

# Each weight's prior mean and standard deviation, in the order of `write_terms`.
HELP_PRIOR = [(0, 1.2), (1, 0.5), (0.5, 0.4), (0, 1.0), (0, 0.3), *[(0, 0.25)] * CONTEXT]
SHIFT_PRIOR = [(0, 0.5), (0, 0.7), (0, 0.7)]
ACT_PRIOR = [(0, 0.8), (0, 0.3), (0, 0.3), *[(0, 0.1)] * CONTEXT]
EFFORT_PRIOR = [(0, 0.4)]
AXIS_START = len(HELP_PRIOR)


class Shared(NamedTuple):
    shapes: int  # help weights for each axis
    act_start: int
    prior: Floats  # (3, weights) means, the variances it starts from, and its precisions now
    precision: Floats  # (weights, weights) the lower triangle of what the cases add
    planned: Floats  # the same, once every pending outcome has come
    pull: Floats  # (weights,) precision times mean, from the cases
    draws: Floats  # (weights, DRAWS)


def new_shared(axes: int) -> Shared:
    shapes = min(max(_AXIS_WEIGHTS // max(axes, 1) - 1, 1), len(SHIFT_PRIOR))
    helping = HELP_PRIOR + SHIFT_PRIOR[:shapes] * axes
    acting = ACT_PRIOR + EFFORT_PRIOR * (axes if shapes > 1 else 0)
    means, deviations = np.array(helping + acting).T
    size = len(means)
    return Shared(
        shapes,
        len(helping),
        np.array([means, deviations**2, deviations**-2]),
        np.zeros((size, size)),
        np.zeros((size, size)),
        np.zeros(size),
        np.zeros((size, DRAWS)),
    )


def _factor(shared: Shared, precision: Floats) -> Floats:
    """Return the upper Cholesky factor of the prior's precision plus this one."""
    total = precision.copy()
    total.flat[:: len(total) + 1] += shared.prior[_PRECISION]
    return np.asarray(lapack.dpotrf(total.T, overwrite_a=True)[0])


def posterior(shared: Shared) -> tuple[Floats, Floats]:
    """Return the weights' mean, and the upper Cholesky factor of their precision."""
    factor = _factor(shared, shared.precision)
    pull = shared.pull + shared.prior[_MEAN] * shared.prior[_PRECISION]
    return lapack.dpotrs(factor, pull)[0], factor


def solve(shared: Shared, rng: Generator) -> float:
    """Bring the draws up to date. Return the log of Occam's factor: the price of the fit."""
    means, first_variances, precisions = shared.prior
    mean, known = posterior(shared)
    noise = rng.standard_normal((DRAWS - 1, len(mean))).T / np.sqrt(DRAWS - 1)
    shared.draws[:, 0] = mean
    shared.draws[:, 1:] = lapack.dtrtrs(_factor(shared, shared.planned), noise)[0]
    moved = (mean - means) ** 2
    price = precisions @ moved + np.log(known.diagonal() ** 2 / precisions).sum()
    # Few things matter, and those a lot: a step of EM under a prior with Student's tails.
    inverse = lapack.dtrtri(known, overwrite_c=True)[0]
    squares = moved + np.einsum("ij,ij->i", inverse, inverse)
    precisions[:] = (TAILS + 1) / (TAILS * first_variances + squares)
    return -float(price) / 2


@compiled
def shape(kind: int, shift: float) -> float:
    """Return a shift as seen by an effect that is steady, comes at once, or needs a real push."""
    if kind == 0:
        return min(max(shift, -5.0), 5.0)
    if kind == 1:
        return shift / (abs(shift) + 0.3)
    return shift * abs(shift) / (shift * shift + 1)


@compiled
def write_terms(
    case: Case, shapes: int, act_start: int, places: Ints, terms: Floats
) -> tuple[int, int, float]:
    """List a case's terms by rising place.

    Return how many are for helping, how many there are in all, and the log of the assumed effort.
    """
    log_size, log_effort = np.log(case.size + 0.2), np.log(case.effort + _LEAST_EFFORT)
    terms[0], terms[1], terms[2] = 1.0, case.baseline, log_odds(case.prior) - case.baseline
    terms[3], terms[4] = case.score - USUAL_SCORE, log_size - 0.7
    for place in range(CONTEXT):
        terms[5 + place] = case.context[place]
    for place in range(AXIS_START):
        places[place] = place
    count = AXIS_START
    for move in range(case.shift_count):
        for kind in range(shapes):
            places[count] = AXIS_START + case.axes[move] * shapes + kind
            terms[count] = shape(kind, case.shifts[move])
            count += 1
    helping = count
    terms[count], terms[count + 1], terms[count + 2] = 1.0, log_effort + 1.2, log_size - 0.7
    for place in range(CONTEXT):
        terms[count + 3 + place] = case.context[place]
    for place in range(3 + CONTEXT):
        places[count] = act_start + place
        count += 1
    for move in range(case.shift_count if shapes > 1 else 0):
        places[count] = act_start + 3 + CONTEXT + case.axes[move]
        terms[count] = abs(case.shifts[move]) / case.size
        count += 1
    return helping, count, log_effort


@compiled
def act_chance(log_effort: float) -> tuple[float, float]:
    """Return the chance of acting, and the effort that it comes from."""
    effort = np.exp(min(max(log_effort, -7.0), 2.0))
    return np.exp(-effort), effort


@compiled
def refit_shared(shared: Shared, case: Case, before: Case, places: Ints, terms: Floats) -> None:
    """Fit the case at the current mean, and count that in place of what `before` added."""
    helping, count, offset = write_terms(case, shared.shapes, shared.act_start, places, terms)
    odds = strain = 0.0
    for term in range(helping):
        odds += terms[term] * shared.draws[places[term], 0]
    for term in range(helping, count):
        strain += terms[term] * shared.draws[places[term], 0]
    helps, (acts, effort) = logistic(odds), act_chance(offset + strain)
    case.help_odds, case.acts = odds, acts

    # One step of Fisher scoring, for this news against any other.
    chance = likelihood(case, acts, helps)
    curvature = min(max(chance / max(1 - chance, 1e-6), _LEAST_CURVATURE), 1e3)
    scale = np.sqrt(case.counted * curvature) / chance
    case.slopes[0] = scale * acts * helps * (1 - helps) * (case.fits[0] - case.fits[1])
    case.slopes[1] = scale * acts * effort * (case.fits[2] - likelihood(case, 1.0, helps))
    case.target = (
        case.slopes[0] * odds + case.slopes[1] * strain + np.sqrt(case.counted / curvature)
    )
    success = acts * helps
    scale = np.sqrt(case.counted * success / (1 - success))
    case.planned_slopes[0], case.planned_slopes[1] = scale * (1 - helps), -scale * effort

    _swap(shared.precision, places, terms, helping, count, before.slopes, case.slopes)
    _swap(shared.planned, places, terms, helping, count, before.planned_slopes, case.planned_slopes)
    for term in range(count):
        part = int(term >= helping)
        new = np.float64(case.slopes[part]) * case.target
        old = np.float64(before.slopes[part]) * before.target
        shared.pull[places[term]] += terms[term] * (new - old)


@compiled
def _swap(
    matrix: Floats, places: Ints, terms: Floats, helping: int, count: int, old: Floats, new: Floats
) -> None:
    """Replace one outer product with another, in the lower triangle."""
    if not (old[0] or old[1] or new[0] or new[1]):
        return
    for term in range(count):
        part, row = int(term >= helping), np.uint64(places[term])
        added, removed = terms[term] * new[part], terms[term] * old[part]
        change = added * new[0] - removed * old[0]
        for other in range(min(term + 1, helping)):
            matrix[row, np.uint64(places[other])] += change * terms[other]
        change = added * new[1] - removed * old[1]
        for other in range(helping, term + 1):
            matrix[row, np.uint64(places[other])] += change * terms[other]
