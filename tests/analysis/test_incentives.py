"""The incentives planner against enumeration, dense grids and values worked by hand."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from recourse_analysis.incentives import (
    Applicants,
    Exponential,
    Hyperbolic,
    Regime,
    best_fine,
    best_split,
    budget_to_end_lying,
    fine_to_end_lying,
    solve,
)
from recourse_bandit.errors import InvalidInputError

WORKED = Applicants([0.1, 0.3, 0.5, 0.9, 1.5, 3], approved=4, values=1, profits=0.2, losses=1)
IMPROVE, STAY, LIE = range(3)  # the order in which ties are broken


def enumerate_equilibria(costs, values, approved, checks, fine):
    """Try every profile of choices in exact fractions. A cost of None means no recourse."""
    best_reply = {}
    for person, others in product(range(len(costs)), range(len(costs))):
        chance = min(1, checks / (approved + others + 1))
        value, cost = values[person], costs[person]
        payoffs = [-1 if cost is None else value - cost, 0, value - chance * (value + fine)]
        best_reply[person, others] = payoffs.index(max(payoffs))
    for profile in product(range(3), repeat=len(costs)):
        applying = len(profile) - profile.count(STAY)
        if all(
            choice == best_reply[person, applying - (choice != STAY)]
            for person, choice in enumerate(profile)
        ):
            yield profile


def random_case(seed, equal):
    rng = np.random.default_rng(seed)
    refused = rng.integers(1, 12)
    costs = rng.integers(0, 30, refused) / 10 if seed % 2 else rng.exponential(1.2, refused)
    costs[rng.random(refused) < 0.15] = math.inf
    people = Applicants(
        costs,
        approved=rng.integers(0, 8),
        values=1 if equal else rng.integers(2, 25, refused) / 10,
        profits=rng.random(refused) if seed % 3 else 0.3,
        losses=rng.random(refused) if seed % 3 else 1,
    )
    subsidy = (Hyperbolic, Exponential)[rng.integers(2)](rng.uniform(0.2, 3))
    return people, Regime(int(rng.integers(1, 8)), rng.integers(0, 12) / 2, 0, subsidy)


def score(people, regime, objective):
    return solve(people, regime).tally().score(objective)


def test_the_equilibrium_is_the_enumerated_one_with_the_most_liars():
    with_several = 0
    for seed in range(600):
        rng = np.random.default_rng(seed)
        refused, approved = int(rng.integers(1, 7)), int(rng.integers(0, 5))
        costs = [Fraction(int(c), 10) if c < 27 else None for c in rng.integers(0, 30, refused)]
        values = [Fraction(int(v), 10) for v in rng.integers(2, 20, refused)]
        values = values if seed % 3 else values[:1] * refused
        budget, fine = int(rng.integers(0, 6)), Fraction(int(rng.integers(0, 10)), 2)
        spend = Fraction(int(rng.integers(0, budget + 1)), 2)
        borne = [None if cost is None else cost / (1 + spend) for cost in costs]
        equilibria = list(enumerate_equilibria(borne, values, approved, budget - spend, fine))
        with_several += len(equilibria) > 1

        people = Applicants(
            [math.inf if cost is None else cost for cost in costs], approved=approved, values=values
        )
        found = solve(people, Regime(budget, float(fine), float(spend), Hyperbolic(1)))
        profile = tuple(np.select([found.improves, found.lies], [IMPROVE, LIE], STAY))
        assert profile in equilibria, seed
        assert profile.count(LIE) == max(other.count(LIE) for other in equilibria), seed
    assert with_several > 10


@pytest.mark.parametrize(
    ("fine", "choices", "chance", "fines", "utility"),
    [
        (1, (2, 4, 0), 0.2, 0.8, -2.8),
        (3, (3, 3, 0), 0.2, 1.8, -1.8),
        (3.5, (4, 2, 0), 0.2, 1.4, -0.8),
        (4, (4, 0, 2), 0.25, 0, 0.8),
    ],
)
def test_the_worked_equilibria(fine, choices, chance, fines, utility):
    found = solve(WORKED, Regime(2, fine))
    tally = found.tally()
    assert (tally.improve, tally.lie, tally.give_up) == choices
    assert (found.check_chance, tally.fines, tally.utility) == pytest.approx(
        (chance, fines, utility)
    )
    assert tally.effort == pytest.approx(sum(WORKED.costs[: tally.improve]))


def test_the_worked_fines():
    regime = Regime(2, 1)
    assert best_fine(WORKED, regime, "recourse", harm=0.1).fine == pytest.approx(3.5)
    assert best_fine(WORKED, regime, "utility", harm=0.1).fine == pytest.approx(4)
    assert best_fine(WORKED, regime, "utility", highest=3.9).fine == pytest.approx(3.5)
    assert fine_to_end_lying(WORKED, regime) == pytest.approx(4)
    assert budget_to_end_lying(WORKED, regime) == pytest.approx(5)


def test_the_worked_subsidies():
    severe, mild = Regime(3, 9, 1, Hyperbolic(1)), Regime(3, 3, 1, Hyperbolic(1))
    assert Hyperbolic(1).peak(3) == 1
    assert score(WORKED, severe, "recourse") == 5
    widest = best_split(WORKED, severe, "recourse").regime
    assert (widest.spend, score(WORKED, widest, "recourse")) == pytest.approx((2, 6))

    printed = solve(WORKED, mild).tally()
    assert (printed.improve, printed.lie, printed.utility) == pytest.approx((5, 1, 0.2))
    chosen = best_split(WORKED, mild, "utility").regime
    best = solve(WORKED, chosen).tally()
    assert (chosen.spend, best.improve, best.lie, best.utility) == pytest.approx((0.5, 5, 0, 1))


@pytest.mark.parametrize("equal", [True, False])
def test_no_fine_on_a_dense_grid_beats_the_chosen_one(equal):
    for seed in range(60):
        people, regime = random_case(seed, equal)
        regime = replace(regime, spend=seed % 4 / 5)
        harm, highest = [0, 0.02, 0.3][seed % 5 % 3], 4 if seed % 7 == 0 else math.inf
        grid = np.linspace(0, min(highest, fine_to_end_lying(people, regime) + 1), 250)
        tallies = [solve(people, replace(regime, fine=fine)).tally() for fine in grid]
        for objective in "recourse", "utility":
            chosen = best_fine(people, regime, objective, harm=harm, highest=highest)
            rivals = np.array([tally.score(objective) for tally in tallies]) - harm * grid
            assert chosen.fine <= highest
            assert score(people, chosen, objective) - harm * chosen.fine >= rivals.max() - 1e-9


@pytest.mark.parametrize("equal", [True, False])
def test_no_subsidy_on_a_dense_grid_beats_the_chosen_one(equal):
    for seed in range(60):
        people, regime = random_case(seed, equal)
        grid = np.linspace(0, regime.budget, 250)
        tallies = [solve(people, replace(regime, spend=spend)).tally() for spend in grid]
        for objective in "recourse", "utility":
            split = best_split(people, regime, objective)
            rival = max(tally.score(objective) for tally in tallies)
            assert score(people, split.regime, objective) >= rival - 1e-7, (seed, objective)
            assert split.shortfall == 0


def test_a_large_search_is_exact_and_one_cut_short_bounds_what_it_missed(monkeypatch):
    rng = np.random.default_rng(0)
    people = Applicants(rng.exponential(1, 3000), approved=2000, values=rng.uniform(0.5, 2, 3000))
    regime = Regime(500, 2, 0, Hyperbolic(100))
    split = best_split(people, regime, "utility")
    rival = max(score(people, replace(regime, spend=b), "utility") for b in range(501))
    assert split.shortfall == 0 and score(people, split.regime, "utility") >= rival

    monkeypatch.setattr("recourse_analysis.incentives.spend_search._MOST_HALVINGS", 2)
    hasty = best_split(people, regime, "utility")
    reached = score(people, hasty.regime, "utility")
    assert reached < rival <= reached + hasty.shortfall


@pytest.mark.parametrize("equal", [True, False])
def test_lying_ends_exactly_at_the_stated_fine_and_budget(equal):
    for seed in range(100):
        people, regime = random_case(seed, equal)
        regime = replace(regime, spend=seed % 3 / 4)
        ends = {
            "fine": (fine_to_end_lying(people, regime), 0),
            "budget": (budget_to_end_lying(people, regime), regime.spend),
        }
        for lever, (end, floor) in ends.items():
            assert not solve(people, replace(regime, **{lever: end})).lies.any()
            if end > floor + 1e-6:
                assert solve(people, replace(regime, **{lever: end - 1e-6})).lies.any()


def test_more_checks_or_a_higher_fine_never_hurt_and_the_unit_does_not_matter():
    for seed in range(100):
        people, regime = random_case(seed, equal=False)
        found = solve(people, regime)
        for harsher in (
            replace(regime, budget=regime.budget + 1),
            replace(regime, fine=regime.fine + 1),
        ):
            after = solve(people, harsher)
            assert not (after.lies & ~found.lies).any()
            assert not (found.improves & ~after.improves).any()
        in_cents = Applicants(
            people.costs * 100, approved=people.approved, values=people.values * 100
        )
        scaled = solve(in_cents, replace(regime, fine=regime.fine * 100))
        assert (scaled.improves == found.improves).all() and (scaled.lies == found.lies).all()


def test_without_checks_no_fine_deters_and_without_people_nothing_breaks():
    assert solve(WORKED, Regime(0, 1e9)).tally().lie == 6
    assert fine_to_end_lying(WORKED, Regime(0, 1)) == math.inf
    assert best_fine(WORKED, Regime(0, 1)).fine == 0
    nobody, regime = Applicants([], approved=0, values=1), Regime(2, 1, 0, Hyperbolic(1))
    assert solve(nobody, regime).tally().utility == 0
    assert best_fine(nobody, regime, "utility").fine == best_split(nobody, regime).regime.spend == 0


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Applicants([1, math.nan], approved=1, values=1), "costs holds nan"),
        (lambda: Applicants([1], approved=1, values=0), "values is 0"),
        (lambda: Applicants([1, 2], approved=1, values=[1, 2, 3]), "one number for each person"),
        (lambda: Applicants([1], approved=0.4, values=1), "Give a count"),
        (lambda: Regime(2, -1), "fine is -1"),
        (lambda: Regime(2, 1, 3, Hyperbolic(1)), "takes 3 checks of a budget of 2"),
        (lambda: Regime(2, 1, 1), "no subsidy"),
        (lambda: best_fine(WORKED, Regime(2, 1), "utilty"), "Did you mean 'utility'"),
    ],
)
def test_impossible_settings_are_named(attempt, message):
    with pytest.raises(InvalidInputError, match=message):
        attempt()
