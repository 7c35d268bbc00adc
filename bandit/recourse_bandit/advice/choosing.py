"""Chooses among a person's plans by lot, and notes the chance that each had."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.policies.base import Candidates, Policy
from recourse_bandit.policies.beliefs import Believer, Hunch
from recourse_bandit.policies.lots import lot_of
from recourse_bandit.population.population import Place
from recourse_bandit.records.findings import Findings
from recourse_bandit.search import Fallback, Proposal, Proposer
from recourse_bandit.support.arrays import Floats
from recourse_bandit.support.luck import luck_of

PLAIN = 0  # the row of the cheapest valid plan


class Guide:
    """What one set of findings means for the search, and for each person."""

    def __init__(self, deployment: Deployment, findings: Findings, fallback: Fallback) -> None:
        self.findings, space, schema = findings, deployment.space, deployment.schema
        self.proposer = Proposer(deployment.informed_by(findings), fallback)
        population = deployment.population
        self._differences = self._by_history = population.differences
        if findings.space == population.id:
            self._differences = population.differing_by(findings.moderators)
        # A habit is given up whatever the outcomes say, and waiting is no gaming.
        never_idle = [j for j, each in enumerate(schema.features) if each.settings.habit]
        never_idle += deployment.consequences.moved_by_time
        self._may_be_idle = ~np.isin(space.columns, never_idle)[:, None]
        self._spares_some = bool(never_idle)
        self._unprotected = np.flatnonzero(
            [not each.settings.protected for each in schema.features]
        )

    def luck_of(self, person: Floats, turn: int) -> Generator:
        """Each recorded plan starts a new turn. Within one, a person's luck stays the same."""
        return luck_of(person[self._unprotected], turn)

    def hunch_about(
        self, person: Floats, place: Place, believer: Believer, rng: Generator
    ) -> Hunch:
        known = self._differences
        differences = place.differences if known is self._by_history else known.of(person)[0]
        hunch = believer.hunch(rng, differences if known else None)
        if not self._spares_some:
            return hunch
        may_be = self._may_be_idle
        return hunch._replace(suspicion=hunch.suspicion * may_be, barred=hunch.barred & may_be)


class Field:
    """One proposal's plans, as the policy rates them."""

    def __init__(
        self,
        proposal: Proposal,
        candidates: Candidates,
        policy: Policy,
        hunch: Hunch | None,
        rng: Generator,
    ) -> None:
        self.proposal, self.candidates, self._policy = proposal, candidates, policy
        self.rng = rng
        self.lot = lot_of(policy, candidates, proposal.is_valid, PLAIN, rng, hunch)
        self._forecast = self.lot.forecast

    @property
    def is_all_barred(self) -> bool:
        return self._forecast is not None and not any(map(self.lot.ratings.item, self.lot.chances))

    def expected(self, row: int) -> tuple[float, float]:
        """Return a plan's chance of `improved`, and its lift."""
        if self._forecast is None:
            return self._policy.chance(self.candidates, row), 0.0
        return self._forecast.item(0, row), self._forecast.item(1, row)

    def alternatives_to(self, first: int, count: int, is_plain: bool) -> list[int]:
        """Return the best-rated plans that are not an earlier one plus a needless change."""
        proposal, ratings = self.proposal, -self.candidates.cost if is_plain else self.lot.ratings
        taken = {first: proposal.acts_on(first)}
        for row in (-ratings).argsort(kind="stable").tolist():
            if len(taken) > count or (self._forecast is not None and ratings[row] == 0):
                break
            changed = proposal.acts_on(row)
            if all((other & ~changed).any() for other in taken.values()) and proposal.is_valid(row):
                taken[row] = changed
        return [*taken][1:]


class Entry(NamedTuple):
    field: Field
    row: int


def with_retests(honest: Field, gaming: Field, hunch: Hunch) -> dict[Entry, float]:
    """Give the honest plans all the chance, but for the rare retests of the others."""
    rest = 1 - hunch.caution - hunch.wildness
    chances = {
        Entry(honest, row): rest * chance for row, chance in honest.lot.chances.items() if chance
    }
    for row, chance in ((PLAIN, hunch.caution), (gaming.lot.wild or PLAIN, hunch.wildness)):
        chances[Entry(gaming, row)] = chances.get(Entry(gaming, row), 0) + chance
    return chances
