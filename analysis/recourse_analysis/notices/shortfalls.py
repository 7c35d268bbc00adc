"""How far below the average of all applicants each of a person's values leaves their score.

The average is over the owner's real table, as far as a folder without rows can hold it: each
feature has its true spread, and the features are drawn apart from each other.
"""

from typing import NamedTuple

import numpy as np

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.models import UNSCORABLE_GAIN, Model
from recourse_bandit.models.calls import is_among
from recourse_bandit.population.baseline import Spread
from recourse_bandit.support.arrays import Floats, Ints

_DRAWN = 256
_DRAWN_FOR_PASSING = 4096
_MOST_CELLS = 4_000_000  # in the rows of one call to the model


class Shortfalls(NamedTuple):
    losses: Floats  # in the model's margin; below 0 where the person beats the average
    directions: Floats  # 1 where only higher values would help, -1 where only lower ones; else 0


class Baseline:
    def __init__(self, deployment: Deployment) -> None:
        unscorable, spreads = deployment.model.unscorable, []
        for j, (codes, shares) in enumerate(deployment.population.spreads()):
            kept = ~is_among(codes, unscorable.get(j, np.empty(0)))
            alone = Spread(deployment.scored.original.base[[j]], np.ones(1))
            spreads.append(
                Spread(codes[kept], shares[kept] / shares[kept].sum()) if kept.any() else alone
            )
        self._spreads, self._features = spreads, deployment.schema.features
        self._columns = np.repeat(np.arange(len(spreads)), [len(each.codes) for each in spreads])
        self._codes, self._shares = map(np.concatenate, zip(*spreads, strict=True))

    def shortfalls(self, model: Model, person: Floats) -> Shortfalls:
        gains = model.gains(person, self._columns, self._codes)
        gains[gains == UNSCORABLE_GAIN] = 0
        losses = np.bincount(self._columns, gains * self._shares).astype(np.float64)
        if not model.is_additive:
            # Values that count only together are shared out on a sample. What they count singly
            # is known exactly, so only the sample's difference from that is added.
            picks = self._draw(_DRAWN)
            losses += _shapley(model, person, self._codes[picks]) - gains[picks].mean(axis=0)
        if losses.max() <= model.boundary:
            losses = _shapley(model, person, self._just_passing(model, person))
        return Shortfalls(losses, self._directions(person, gains))

    def _just_passing(self, model: Model, person: Floats) -> Floats:
        """For someone refused though nowhere below the average: those who only just pass."""
        rows = self._codes[self._draw(_DRAWN_FOR_PASSING)]
        margins = model.margins(rows)
        order = np.argsort(margins, kind="stable")
        first = np.count_nonzero(margins <= max(0, model.margins(person[None]).item()))
        return rows[order[min(first, len(rows) - 1) :][:_DRAWN]]

    def _draw(self, count: int) -> Ints:
        """Return places among the codes, a column for each feature, in its true proportions."""
        rng, evenly = np.random.default_rng(0), (np.arange(count) + 0.5) / count
        starts = np.searchsorted(self._columns, np.arange(len(self._spreads)))
        return starts + np.column_stack(
            [
                rng.permutation(np.searchsorted(np.cumsum(each.shares), evenly))
                for each in self._spreads
            ]
        )

    def _directions(self, person: Floats, gains: Floats) -> Floats:
        directions = np.zeros(len(person))
        for j, feature in enumerate(self._features):
            own = (self._columns == j) & feature.is_amount(self._codes)
            # A category such as "unknown" is listed first, but is not the low end of its scale.
            own &= ~np.isin(self._codes, [*map(feature.encode, feature.settings.avoid)])
            helps = np.maximum(gains[own], 0) * self._shares[own]
            sides = self._codes[own] - person[j]
            higher, lower = helps[sides > 0].sum(), helps[sides < 0].sum()
            directions[j] = int(higher > 4 * lower) - int(lower > 4 * higher)
        return directions


def _shapley(model: Model, person: Floats, others: Floats) -> Floats:
    """Turn the person into each other row, a feature at a time in random order, and average what
    each feature gains."""
    count, width = others.shape
    turns = np.random.default_rng(0).random(others.shape).argsort(axis=1)
    margins, at_once = np.empty((width + 1, count)), max(1, _MOST_CELLS // others.size)
    for first in range(0, width + 1, at_once):
        steps = np.arange(first, min(first + at_once, width + 1))
        rows = np.where(turns < steps[:, None, None], others, person)
        margins[steps] = model.margins(rows.reshape(-1, width)).reshape(-1, count)
    return np.take_along_axis(np.diff(margins, axis=0).T, turns, axis=1).mean(axis=0)
