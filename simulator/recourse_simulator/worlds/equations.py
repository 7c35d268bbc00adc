"""An oracle whose equations are written down, so that the best possible plan can be worked out."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from recourse_bandit.advice.advice import Advice
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.support.arrays import Floats
from recourse_simulator.world import Given

_PLANS_TRIED = 6000  # for each person's best


@dataclass
class Equations:
    """Shifts are counted in `units`, one for each of the deployment's features."""

    deployment: Deployment
    people: Floats
    units: Floats
    log_odds: Floats  # (people,) of a good outcome, as they stand
    slopes: Floats  # (people, features) what acting on each feature adds to those
    reluctance: Floats  # (people,) they act with chance exp(-reluctance * cost)
    ceilings: Floats  # (features,) the shift at which an effect levels off
    knock_on: Floats  # (causes, effects)
    noise: Floats  # (features,) of a later reading
    late_slopes: Floats | None = None  # in a run's second half, where the world drifts
    # The same world as seen by someone who knows its laws, but not each person's luck.
    foreseen: "Equations | None" = None
    _best: dict[tuple[int, bool], float] = field(default_factory=dict)

    def judge(self, person: int, advice: Advice, actions: Floats, is_late: bool) -> Given:
        shifts, cost = np.nan_to_num((actions - self.people[person]) / self.units), advice.cost or 0
        slopes = self._slopes(is_late)
        moved = shifts.nonzero()[0]
        idle = ((slopes[:, moved] * shifts[moved]).max(axis=0) <= 0).sum()
        prototype = advice.options[0].prototype
        return Given(
            float(np.exp(-self.reluctance[person] * cost)),
            float(self._helps(person, shifts, is_late)),
            cost,
            self.best(person, is_late),
            -1 if prototype is None else prototype,
            float(expit(self.log_odds[person])),
            idle,
        )

    def later(self, person: int, actions: Floats, targets: Floats, rng: Generator) -> Floats:
        deployment, before = self.deployment, self.people[person]
        shifts = np.nan_to_num((actions - before) / self.units)
        # A value that the person sets is where they set it, give or take the precision.
        followed = np.where(shifts == 0, shifts @ self.knock_on * self.units, 0)
        spread = np.where(shifts == 0, self.noise * self.units, deployment.precision)
        is_declared = [each.settings.role != "lever" for each in deployment.schema.features]
        noise = spread * rng.standard_normal(len(before))
        ends = np.where(is_declared, targets, actions + followed) + noise
        is_amount = [
            f.takes_any_amount and f.is_amount(code)
            for f, code in zip(deployment.schema.features, before, strict=True)
        ]
        possible = np.array([(each.least, each.most) for each in deployment.schema.features]).T
        return np.where(is_amount, ends.clip(*possible), targets)

    def best(self, person: int, is_late: bool) -> float:
        """Return the true reward of the plan that foresight without luck would choose."""
        key = person, is_late and self.late_slopes is not None
        if key not in self._best:
            shifts = (self.foreseen or self)._best_plan(person, is_late)
            self._best[key] = float(self._rewards(person, shifts, is_late).sum())
        return self._best[key]

    def _best_plan(self, person: int, is_late: bool) -> Floats:
        """Try a grid of plans that change true causes alone, and return one row of it, or none.

        It is the best that the model would approve, or else the best of all. The product's plans
        must also survive imprecision, which these need not.
        """
        shifts = self._grid(person, is_late)
        order = np.argsort(-self._rewards(person, shifts, is_late))
        followed = np.where(shifts == 0, shifts @ self.knock_on, shifts)
        ends = self.people[person] + followed * self.units
        for rows in filter(len, (order[:50], order[50:])):
            if (approved := self.deployment.model.approves(ends[rows])).any():
                return shifts[rows[approved][:1]]
        return shifts[order[:1]]

    def _rewards(self, person: int, shifts: Floats, is_late: bool) -> Floats:
        before = self.people[person]
        costs = self.deployment.costs.of(before, before + shifts * self.units)
        return np.exp(-self.reluctance[person] * costs) * self._helps(person, shifts, is_late)

    def _grid(self, person: int, is_late: bool) -> Floats:
        rules, before = self.deployment.rules, self.people[person]
        slopes = self._slopes(is_late)[person]
        reaches = np.zeros(len(before))
        for j in np.flatnonzero(rules.mutable & (slopes != 0)).tolist():
            lowest, highest = (each.item() for each in rules.span(j, before[j : j + 1]))
            if lowest <= highest:
                reach = (highest if slopes[j] > 0 else lowest) - before[j]
                reaches[j] = reach / self.units[j] * (reach * slopes[j] > 0)
        strongest = np.argsort(-np.abs(slopes * (reaches != 0)))[
            : self.deployment.settings.advice.max_changes
        ]
        causes = strongest[reaches[strongest] != 0]
        if not len(causes):
            return np.zeros((0, len(before)))
        steps = np.linspace(0, 1, min(int(_PLANS_TRIED ** (1 / len(causes))), 30))
        shifts = np.zeros((len(steps) ** len(causes), len(before)))
        shifts[:, causes] = (
            np.stack(np.meshgrid(*[steps] * len(causes)), -1).reshape(len(shifts), -1)
            * reaches[causes]
        )
        return shifts[1:]

    def _slopes(self, is_late: bool) -> Floats:
        return self.late_slopes if is_late and self.late_slopes is not None else self.slopes

    def _helps(self, person: int, shifts: Floats, is_late: bool) -> Floats:
        slopes = self._slopes(is_late)[person]
        active = slopes.nonzero()[0]
        return expit(
            self.log_odds[person]
            + levelled(shifts[..., active], self.ceilings[active]) @ slopes[active]
        )


def levelled(shifts: Floats, ceilings: Floats) -> Floats:
    ceilings = np.minimum(ceilings, 1e6)
    return ceilings * np.tanh(shifts / ceilings)
