"""How likely a person who follows advice only roughly is still to be refused."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betaincinv

from recourse_bandit.models import Leaves, Model
from recourse_bandit.schema.settings import LOWEST_INVALIDATION
from recourse_bandit.support.arrays import Bools, Floats, Ints, compiled
from recourse_bandit.support.luck import luck_of

# The chance that simulation certifies a point whose true rate is above the limit. It is well
# under the usual 5% because one recommendation tries several points.
RISK = 0.01
_CERTIFYING_LOOKS = 4
_BLOCK = 64  # draws that the trees take in one pass
_MEASURING_DRAWS = 512
_TAIL = 9  # standard deviations, beyond which a double holds no probability


class Rate(NamedTuple):
    """A point is certified if `bound` is within the limit. Only simulation sets the two apart."""

    estimate: float
    bound: float
    method: Literal["exact", "closed-form", "tree", "simulation"]


def invalidation_rate(
    model: Model,
    target: Floats,
    noise: Floats,
    limit: float,
    margin: float | None = None,
    is_hasty: bool = False,
) -> Rate:
    """Return the chance of refusal at `target` plus independent normal noise.

    `noise` holds a standard deviation for each column, 0 where the value is hit exactly.
    `limit` tells simulation how many draws it needs; a limit of 1 asks only for a measurement,
    on draws that no search has seen. The same arguments give the same answer. `margin` is the
    model's at `target`, where the caller has it already. With `is_hasty`, a slow model gets only
    its first look.
    """
    if margin is None:
        margin = model.margins(target[None]).item()
    if model.slopes is not None and (spread := _spread(model.slopes, noise)) > 0:
        rate = 0.5 * math.erfc(margin / spread / math.sqrt(2))
        return Rate(rate, rate, "closed-form")
    columns = noise.nonzero()[0]
    if model.slopes is not None or not len(columns):
        rate = float(not model.approves_one(target, margin))
        return Rate(rate, rate, "exact")
    if model.leaves is not None:
        rate = _refusing_mass(model.leaves, target, noise)
        return Rate(rate, rate, "tree")
    return _simulate(model, target, columns, noise, limit, is_hasty)


@compiled
def noise_of(before: Floats, target: Floats, precision: Floats, scatter: Floats) -> Floats:
    """What the plan changes is hit roughly. Follow-ups may show that other values stray too."""
    noise = np.zeros(len(before))
    for j in range(len(before)):
        if target[j] == target[j]:
            noise[j] = max(scatter[j], precision[j] if target[j] != before[j] else 0.0)
    return noise


@compiled
def _spread(slopes: Floats, noise: Floats) -> float:
    variance = 0.0
    for j in range(len(noise)):
        variance += (slopes[j] * noise[j]) ** 2
    return math.sqrt(variance)


@lru_cache(maxsize=4096)
def upper_bound(refusals: int, draws: int, risk: float) -> float:
    """Return the Clopper-Pearson limit, which the true rate exceeds with chance `risk` at most."""
    return 1.0 if refusals == draws else float(betaincinv(refusals + 1, draws - refusals, 1 - risk))


def _refusing_mass(leaves: Leaves, target: Floats, noise: Floats) -> float:
    refusing = ~leaves.approve
    for column, admitted in leaves.categories.items():
        if not math.isnan(target[column]):
            refusing &= admitted[:, int(target[column])]
    return min(1.0, _mass(leaves.lower, leaves.upper, leaves.missing, refusing, target, noise))


@compiled
def _mass(
    lower: Floats, upper: Floats, missing: Bools, counted: Bools, target: Floats, noise: Floats
) -> float:
    total = 0.0
    for box in np.flatnonzero(counted):
        mass = 1.0
        for column, value in enumerate(target):
            low, high, reach = lower[box, column], upper[box, column], noise[column]
            if value != value:
                mass *= missing[box, column]
            elif low >= high or low - value >= _TAIL * reach or value - high > _TAIL * reach:
                mass = 0.0
            elif reach:
                width = reach * math.sqrt(2)
                mass *= (math.erf((high - value) / width) - math.erf((low - value) / width)) / 2
            if not mass:
                break
        total += mass
    return total


def fewest_draws(limit: float, risk: float = RISK / 2) -> int:
    """Return how many draws certify a point if none of them is refused."""
    return math.ceil(math.log(risk) / math.log1p(-min(max(limit, LOWEST_INVALIDATION), 0.5)))


@lru_cache(maxsize=256)
def _looks(limit: float, is_fast: bool) -> tuple[tuple[int, float], ...]:
    """Return the counts of draws at which to stop and look, each with its share of the risk.

    The first look that may certify does so only if no draw is refused. A look with no risk only
    screens. A slow model costs by the call, so it gets one such look, and one long one.
    """
    if limit >= 1:
        return ((_MEASURING_DRAWS, RISK),)
    share = RISK / _CERTIFYING_LOOKS
    first = _BLOCK * math.ceil(fewest_draws(limit, share) / _BLOCK)
    counts = [first << look for look in range(_CERTIFYING_LOOKS)]
    if not is_fast:
        return (fewest_draws(limit), RISK / 2), (counts[-1], RISK / 2)
    screens = [(count, 0.0) for count in (_BLOCK, 8 * _BLOCK) if count < first]
    return (*screens, *((count, share) for count in counts))


def _simulate(
    model: Model, target: Floats, columns: Ints, noise: Floats, limit: float, is_hasty: bool
) -> Rate:
    """Draw until the point is certified, or unlikely to be. No two targets share their draws."""
    rng = luck_of(target, int(limit >= 1))
    centre, spread = target[columns, None], noise[columns, None]
    drawn = refusals = 0
    for count, risk in _looks(limit, model.is_fast):
        draws = centre + spread * rng.standard_normal((len(columns), count - drawn))
        refusals += model.refusals_around(target, columns, draws)
        drawn = count
        bound = upper_bound(refusals, drawn, risk) if risk else 1.0
        is_hopeless = refusals > limit * drawn + (0 if risk else 1)
        if bound <= limit or is_hopeless or (is_hasty and not model.is_fast):
            break
    return Rate(refusals / drawn, bound, "simulation")
