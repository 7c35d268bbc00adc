"""Drafts plans for one person, adds what follows from them, and asks the model about them."""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np
from msgspec import Struct

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.levers.consequences import Plans
from recourse_bandit.models import UNSCORABLE_GAIN
from recourse_bandit.policies.beliefs import Hunch
from recourse_bandit.population.population import Place
from recourse_bandit.search import recipes
from recourse_bandit.search.composer import compose
from recourse_bandit.search.ladder import Ladder
from recourse_bandit.search.limits import Limits
from recourse_bandit.search.moves import MoveLister
from recourse_bandit.search.steering import steer
from recourse_bandit.support.arrays import Bools, Floats, Ints, Records, compiled, inlined

# For a slow model. Its plans aim at a share of the invalidation target, so that few draws will do.
_HASTY_SHARE = 0.05

Sketches = tuple[Floats, Floats, Ints]  # actions, waits, and the prototype that each heads for


class Drafts(Struct):
    """Plans that keep the rules, with the model's view of them."""

    plans: Plans
    prototypes: Ints
    margins: Floats
    costs: Floats

    def take(self, rows: Ints | slice) -> "Drafts":
        return Drafts(
            self.plans.take(rows), self.prototypes[rows], self.margins[rows], self.costs[rows]
        )

    def followed_by(self, others: "Drafts") -> "Drafts":
        return Drafts(
            Plans(*map(np.concatenate, zip(self.plans, others.plans, strict=True))),
            np.concatenate((self.prototypes, others.prototypes)),
            np.concatenate((self.margins, others.margins)),
            np.concatenate((self.costs, others.costs)),
        )


class Workshop:
    """What the drafting of everyone's plans has in common."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment, self.ladder = deployment, Ladder(deployment)
        self.lister = MoveLister(deployment, self.ladder)
        self.is_scattered = bool(deployment.scatter.any())
        self.cost_is_a_sum = deployment.costs.kind in ("l1", "total-shift")


class Drafter:
    """`margin` is the person's own. `barred` names the changes to leave out, as a hunch does."""

    def __init__(
        self,
        workshop: Workshop,
        before: Floats,
        limits: Limits,
        margin: float,
        place: Place | None = None,
        barred: Bools | None = None,
    ) -> None:
        deployment, model = workshop.deployment, limits.model
        self._deployment, self._ladder = deployment, workshop.ladder
        self._before, self._limits, self._place = before, limits, place
        self._budget = limits.max_cost if workshop.cost_is_a_sum else math.inf
        self.shortfall = model.boundary - margin
        self.cushion = limits.reserve
        if deployment.consequences.only_age_passes:  # a birthday may come before they are done
            aged = deployment.consequences.aged(before)
            self.cushion += max(0.0, margin - model.margins(aged[None]).item())
        self._variance = self._variance_of_scatter() if workshop.is_scattered else 0.0
        self.moves = workshop.lister.open_to(before, limits, margin, barred)
        self.is_hasty = False

    def composed(
        self,
        chosen: Records,
        *,
        toward_prototypes: bool = True,
        may_defy_history: bool = False,
        with_habits: bool = True,
    ) -> Drafts:
        return self.judged(*self._compose(chosen, toward_prototypes, may_defy_history, with_habits))

    def steered(self, hunch: Hunch, is_partial: bool = False) -> Drafts:
        """Return the plans that the hunch likes best."""
        return self.judged(*self._steer(hunch, is_partial))

    def usual_and_steered(self, hunch: Hunch) -> tuple[Drafts, Drafts]:
        """Judge both kinds in one go, which costs little more than one does."""
        usual = self._compose(recipes.USUAL, True, False, True)
        both: Any = map(np.concatenate, zip(usual, self._steer(hunch, False), strict=True))
        drafts, rows = self._judge(*both)
        count = rows.searchsorted(len(usual[1]))
        return drafts.take(slice(count)), drafts.take(slice(count, None))

    def judged(self, actions: Floats, waits: Floats, prototypes: Ints) -> Drafts:
        """Add what follows from the actions, drop what breaks a limit, and ask the model."""
        return self._judge(actions, waits, prototypes)[0]

    def _judge(self, actions: Floats, waits: Floats, prototypes: Ints) -> tuple[Drafts, Ints]:
        """Also return the rows that were kept."""
        before, limits, deployment = self._before, self._limits, self._deployment
        plans, is_sound = deployment.consequences.follow(before[None], actions, waits, limits.fixed)
        costs = deployment.costs.of_plans(before, plans)
        if limits.ranges is not None:
            is_sound &= _is_within(limits.ranges, before, plans.targets)
        if limits.max_cost < math.inf:
            is_sound &= costs <= limits.max_cost
        rows = first_of_each(plans.targets, is_sound)
        if len(rows) < len(prototypes):
            plans, prototypes, costs = plans.take(rows), prototypes[rows], costs[rows]
        margins = limits.model.margins(plans.targets) if len(rows) else np.zeros(0)
        return Drafts(plans, prototypes, margins, costs), rows

    def _compose(
        self, chosen: Records, toward_prototypes: bool, may_defy_history: bool, with_habits: bool
    ) -> Sketches:
        ladder, limits = self._ladder, self._limits
        aim = (
            self.shortfall + self.cushion, self._variance, self._caution(), limits.reserve,
            limits.max_changes, self._budget, toward_prototypes, may_defy_history, with_habits,
        )  # fmt: skip
        return compose(
            self._before, self.moves.each, chosen, ladder.covers, ladder.prototypes,
            ladder.columns, self._deployment.rules.ties, aim,
        )  # fmt: skip

    def _steer(self, hunch: Hunch, is_partial: bool) -> Sketches:
        ladder, limits, deployment = self._ladder, self._limits, self._deployment
        context, baseline, _, _ = self._place or deployment.population.place(self._before)
        goal = (
            0.0 if is_partial else self.shortfall + self.cushion,
            self._caution(), limits.reserve, self._variance, limits.max_changes, self._budget,
            deployment.costs.reluctance, baseline,
            1 if is_partial or limits.model.slopes is not None else 3,
        )  # fmt: skip
        return steer(
            self._before, self.moves.each, ladder.rungs, ladder.covers, ladder.prototypes,
            ladder.columns, context, hunch.weights, hunch.slopes, hunch.reach, hunch.suspicion,
            goal,
        )  # fmt: skip

    def _caution(self) -> float:
        return _deviations_for(
            self._limits.max_invalidation * (_HASTY_SHARE if self.is_hasty else 1)
        )

    def _variance_of_scatter(self) -> float:
        """Return how much the values that stray by themselves make the margin vary."""
        scatter, model = self._deployment.scatter, self._limits.model
        if model.slopes is not None:
            return float(np.square(model.slopes * scatter).sum())
        columns = np.flatnonzero((scatter > 0) & ~np.isnan(self._before))
        both = np.concatenate([columns, columns])
        ends = self._before[both] + np.concatenate([scatter[columns], -scatter[columns]])
        gains = model.gains(self._before, both, ends) if len(both) else ends
        return float(np.square(gains[gains > UNSCORABLE_GAIN / 2]).sum() / 2)


def _is_within(ranges: Floats, before: Floats, targets: Floats) -> Bools:
    is_outside = (targets < ranges[0]) | (targets > ranges[1])
    return ~(is_outside & (targets != before)).any(axis=1)


@lru_cache(maxsize=64)
def _deviations_for(max_invalidation: float) -> float:
    return NormalDist().inv_cdf(1 - min(max_invalidation, 0.5))


@compiled
def first_of_each(rows: Floats, is_wanted: Bools) -> Ints:
    """Return the places of the wanted rows, without repeats."""
    places, sums, count = np.empty(len(rows), dtype=np.int64), np.zeros(len(rows)), 0
    for place in range(len(rows)):
        for j in range(rows.shape[1]):
            sums[place] += rows[place, j] if rows[place, j] == rows[place, j] else 0.0
        is_new = is_wanted[place]
        for earlier in range(count):
            if sums[places[earlier]] == sums[place]:  # which spares nearly all the comparing
                is_new &= _differ(rows[place], rows[places[earlier]])
        places[count], count = place, count + is_new
    return places[:count]


@inlined
def _differ(one: Floats, other: Floats) -> bool:
    differ = False
    for j in range(len(one)):
        differ |= abs(one[j] - other[j]) > 0
    return differ
