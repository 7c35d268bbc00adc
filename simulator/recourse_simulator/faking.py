"""People who claim to have followed advice when they have not, and the checks that catch them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import default_rng

from recourse_bandit.policies.options import require_within
from recourse_simulator.conditions import Conditions
from recourse_simulator.runner import Response, play, policy_for
from recourse_simulator.world import Offer, Scenario, World

_FAKING_STREAM = 111


@dataclass(frozen=True)
class Faking:
    willing: float = 0.5  # the share of people who would lie if it paid
    check_chance: float = 0
    fine: float = 0  # in multiples of what approval is worth to the average person

    def __post_init__(self) -> None:
        require_within("willing", self.willing, 0, 1)
        require_within("check-chance", self.check_chance, 0, 1)
        require_within("fine-multiple", self.fine, 0, 1e6)


class Fakers:
    """A `respond` for the runner. The willing lie when that beats both effort and giving up.

    Following with chance exp(-effort) is what people do who value approval at an exponential
    amount of mean 1, and act when it covers the effort. So each person's value is drawn from
    that law, given what they would have done honestly.
    """

    def __init__(self, world: World, faking: Faking) -> None:
        rounds = len(world.cast.person)
        self._faking = faking
        self._luck = default_rng([world.seed, _FAKING_STREAM]).random((rounds, 3)).tolist()
        self.lied = np.zeros(rounds, dtype=bool)
        self.caught = np.zeros(rounds, dtype=bool)

    def __call__(self, now: int, offer: Offer, row: int, honest: Response) -> Response:
        scruples, keenness, check = self._luck[now]
        faking, follow = self._faking, max(offer.follow.item(row), 1e-300)
        effort = -math.log(follow)
        if honest.followed:
            value = effort - math.log1p(-keenness)
        else:
            value = -math.log1p(-keenness * (1 - follow))
        price_of_lying = faking.check_chance * (value + faking.fine)
        if scruples >= faking.willing or price_of_lying >= min(value, effort):
            return honest
        self.lied[now], self.caught[now] = True, check < faking.check_chance
        # As in the service, a failed check teaches that the advice was not followed.
        return Response(False, False, "not_followed" if self.caught[now] else "improved")


class Effects(NamedTuple):
    """Shares of the people advised, but for `regret`."""

    improved: float  # truly
    seemed_improved: float  # truly, or by a lie that nobody caught
    lied: float
    caught: float
    advice_quality: float  # the chance that the advice given would help an honest person
    regret: float  # cumulative, against the best advice for honest people


def compare_faking(
    scenario: Scenario,
    policy: str,
    conditions: Conditions,
    faking: Faking,
    *,
    rounds: int,
    trials: int,
    seed: int = 0,
    advance: Callable[[int], None] = lambda steps: None,
) -> dict[str, list[Effects]]:
    """Play the same people four ways, and return each trial's effects. `advance` counts trials."""
    require_within("rounds", rounds, 1, 10_000_000)
    require_within("trials", trials, 1, 10_000)
    require_within("seed", seed, 0, 2**32)
    cases = {
        "honest": Faking(willing=0),
        "unchecked": Faking(faking.willing),
        "checked": Faking(faking.willing, faking.check_chance),
        "checked_and_fined": faking,
    }
    effects: dict[str, list[Effects]] = {name: [] for name in cases}
    for trial in range(trials):
        world = scenario.build(seed + trial, rounds, verifier=policy == "tap")
        for name, case in cases.items():
            fakers = Fakers(world, case)
            run = play(world, policy_for(world, policy, conditions), conditions, fakers)
            seemed = run.improved | (fakers.lied & ~fakers.caught)
            columns = run.improved, seemed, fakers.lied, fakers.caught, run.reward
            advised = max(1, int(np.count_nonzero(run.row >= 0)))
            shares = [float(column.sum() / advised) for column in columns]
            effects[name].append(Effects._make([*shares, float(run.regret.sum())]))
        advance(1)
    return effects
