"""How likely a person who follows advice only roughly is still to be refused."""

import math
import zlib
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtr

from recourse_bandit.arrays import Floats, Ints
from recourse_bandit.models import Leaves, Model

# The chance that simulation certifies a point whose true rate is above the limit. It is well
# under the usual 5% because one recommendation tries several points.
RISK = 0.01
_SCREEN_DRAWS = 64
_POOL_SIZE = 2**17


class Rate(NamedTuple):
    """A point is certified if `bound` is within the limit. Only simulation sets the two apart."""

    estimate: float
    bound: float
    method: Literal["exact", "closed-form", "tree", "simulation"]


def invalidation_rate(model: Model, target: Floats, noise: Floats, limit: float) -> Rate:
    """Return the chance of refusal at `target` plus independent normal noise.

    `noise` holds a standard deviation for each column, 0 where the value is hit exactly.
    `limit` tells simulation how many draws it needs. The same arguments give the same answer.
    """
    if model.slopes is not None:
        spread = math.hypot(*(model.slopes * noise).tolist())
        if spread > 0:
            margin = model.margins(target[None])[0]
            rate = 0.5 * math.erfc(margin / spread / math.sqrt(2))
            return Rate(rate, rate, "closed-form")
    columns = noise.nonzero()[0]
    if model.slopes is not None or not len(columns):
        rate = float(not model.approves(target[None])[0])
        return Rate(rate, rate, "exact")
    if model.leaves is not None:
        rate = _refusing_mass(model.leaves, target, noise)
        return Rate(rate, rate, "tree")
    return _simulate(model, target, columns, noise[columns], limit)


@lru_cache(maxsize=4096)
def upper_bound(refusals: int, draws: int, risk: float) -> float:
    """Return the Clopper-Pearson limit, which the true rate exceeds with chance `risk` at most."""
    return 1.0 if refusals == draws else float(betaincinv(refusals + 1, draws - refusals, 1 - risk))


def _refusing_mass(leaves: Leaves, target: Floats, noise: Floats) -> float:
    inside = np.flatnonzero(~leaves.approve)
    for column in np.flatnonzero(noise == 0).tolist():
        value = target[column]
        if math.isnan(value):
            keep = leaves.missing[inside, column]
        elif column in leaves.categories:
            keep = leaves.categories[column][inside, int(value)]
        else:
            keep = (leaves.lower[inside, column] < value) & (value <= leaves.upper[inside, column])
        inside = inside[keep]
    noisy = noise > 0
    below_lower, below_upper = (
        ndtr((side[inside][:, noisy] - target[noisy]) / noise[noisy])
        for side in (leaves.lower, leaves.upper)
    )
    return min(1.0, float(np.maximum(below_upper - below_lower, 0).prod(axis=1).sum()))


def _simulate(model: Model, target: Floats, columns: Ints, sds: Floats, limit: float) -> Rate:
    rng = np.random.default_rng(zlib.crc32(target.tobytes()))
    draws = int(max(256, 25 / limit))
    values = target[columns, None] + sds[:, None] * rng.standard_normal((len(columns), draws))
    refusals = model.refusals_around(target, columns, values)
    return Rate(refusals / draws, upper_bound(refusals, draws, RISK), "simulation")
