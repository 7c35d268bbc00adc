"""The threshold planner against a program written out row by row, simulation and worked values."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog

from recourse_analysis.thresholds import (
    Bounds,
    Parity,
    Response,
    Sample,
    assess_fixed,
    assess_plan,
    best_fixed_threshold,
    plan_thresholds,
)
from recourse_bandit.errors import InvalidInputError

WORKED = Sample(
    [0.5, 1.5, 1.5, 2.5, 0.5, 1.5, 2.5, 3.5], [0, 0, 0, 1, 0, 1, 1, 1], list("AAAABBBB")
)
ONE_STEP = Response.from_cost(scale=1, power=1, most_paid=1)


def plan_worked(cap, **options):
    return plan_thresholds(WORKED, Bounds(cap), ONE_STEP, edges=[1, 2, 3, 4, 5], **options)


def random_sample(rng, people=60):
    groups = np.arange(people) % 3
    scores = rng.normal(groups * 0.4, 1)
    good = rng.random(people) < 1 / (1 + np.exp(-2 * scores))
    return Sample(scores, good, groups, rng.uniform(0.5, 2, people) if rng.integers(2) else None)


def solve_row_by_row(sample, edges, cap, reach, criterion, gap, per_group):
    """Return the least error, or None: one coefficient a person and bin, one constraint a pair."""
    widths, copies = np.diff(edges), 3 if per_group else 1
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    approval = np.zeros((len(sample), copies, len(widths)))
    for i, score in enumerate(sample.scores):
        approval[i, sample.groups[i] % copies] = np.clip(
            (score + reach - edges[:-1]) / widths, 0, 1
        )
    approval = approval.reshape(len(sample), -1)
    row_sets = {
        None: [],
        "statistical-parity": [np.ones(len(sample), dtype=bool)],
        "equal-opportunity": [sample.good],
        "equalised-odds": [sample.good, ~sample.good],
    }[criterion]
    differences = [np.zeros(approval.shape[1])]
    for rows in row_sets:
        members = [rows & (sample.groups == group) for group in range(3)]
        rates = [np.average(approval[m], axis=0, weights=weights[m]) for m in members if m.any()]
        for first, second in combinations(rates, 2):
            differences += [first - second, second - first]
    result = linprog(
        (np.where(sample.good, -1, 1) * weights) @ approval,
        A_ub=differences,
        b_ub=np.full(len(differences), gap),
        A_eq=np.repeat(np.eye(copies), len(widths), axis=1),
        b_eq=np.ones(copies),
        bounds=[(0, cap * width) for width in widths] * copies,
        method="highs-ipm",
    )
    return (result.fun + weights[sample.good].sum()) / weights.sum() if result.success else None


@pytest.mark.parametrize(
    ("cap", "masses", "error", "chances", "costs"),
    [
        (1, [0, 1, 0, 0], 0.1875, [0, 0.5, 1, 1], [0, 0.375, 0.125, 0]),
        (0.5, [0, 0.5, 0.5, 0], 0.21875, [0, 0.25, 0.75, 1], [0, 0.1875, 0.25, 0.0625]),
        (0.4, [0.2, 0.4, 0.4, 0], 0.25, [0.1, 0.4, 0.8, 1], [0.075, 0.175, 0.2, 0.05]),
        (0.25, [0.25] * 4, 0.3125, [0.125, 0.375, 0.625, 0.875], [0.09375, 0.125, 0.125, 0.125]),
    ],
)
def test_the_worked_distributions(cap, masses, error, chances, costs):
    plan, scores = plan_worked(cap), [0.5, 1.5, 2.5, 3.5]
    distribution = plan.distribution()
    assert distribution.masses == pytest.approx(masses)
    assert plan.error == pytest.approx(error) == 1 - assess_plan(plan, WORKED).accuracy
    assert distribution.approval_chance(scores, ONE_STEP) == pytest.approx(chances)
    assert distribution.expected_cost(scores, ONE_STEP) == pytest.approx(costs)


def test_the_worked_groups_and_fixed_threshold():
    assert best_fixed_threshold(WORKED, ONE_STEP) == 3
    assert assess_fixed(3, WORKED, ONE_STEP).accuracy == 0.875

    free = plan_worked(0.5, per_group=True)
    assert free.error == pytest.approx(0.15625)
    rates = [group.approved for group in assess_plan(free, WORKED).groups.values()]
    assert rates == pytest.approx([0.0625, 0.75])

    parity = Parity("statistical-parity", 0)
    level = plan_worked(0.5, per_group=True, parity=parity)
    assert (level.error, level.least_gap) == (pytest.approx(0.28125), None)
    assert assess_plan(level, WORKED).gaps["statistical-parity"] == pytest.approx(0, abs=1e-9)
    assert level.gap_at_equal_scores >= 0.25 - 1e-9
    assert plan_worked(0.5, parity=parity).least_gap == pytest.approx(0.0625)


@pytest.mark.parametrize(
    "criterion", [None, "statistical-parity", "equal-opportunity", "equalised-odds"]
)
def test_the_plan_matches_an_independent_program(criterion):
    unmet = 0
    for seed in range(75):
        rng = np.random.default_rng(seed)
        sample, edges = random_sample(rng), np.sort([-1, 2, *rng.uniform(-1, 2, 12)])
        cap, reach, gap = rng.uniform(0.34, 3), seed % 3 * 0.3, rng.uniform(0, 0.25)
        per_group = bool(seed % 2)
        plan = plan_thresholds(
            sample,
            Bounds(cap),
            Response(reach),
            parity=criterion and Parity(criterion, gap),
            per_group=per_group,
            edges=edges,
        )
        problem = sample, edges, cap, reach, criterion
        if plan.least_gap is not None:
            unmet += 1
            gap = plan.least_gap + 1e-9
            assert solve_row_by_row(*problem, gap - 1e-5, per_group) is None
        assert plan.error == pytest.approx(solve_row_by_row(*problem, gap, per_group), abs=1e-5)
        assert not criterion or assess_plan(plan, sample).gaps[criterion] <= gap + 1e-6
    assert unmet or not criterion


@pytest.mark.parametrize("power", [0.5, 1, 2, 3])
def test_simulated_pairs_keep_the_bounds_that_the_fixed_threshold_breaks(power):
    rng = np.random.default_rng(1)
    features, slopes = rng.normal(size=(300, 2)), np.array([0.9, -0.4])
    scores = features @ slopes
    sample = Sample(scores, scores + rng.normal(0, 0.5, 300) > 0)
    scale, most_paid = 3, 2
    response = Response.from_cost(scale, power, most_paid)
    bounds = Bounds(outcome=1.2, cost=1.8, score_slope=np.linalg.norm(slopes))
    plan = plan_thresholds(sample, bounds, response)
    distances = np.linalg.norm(features[:, None] - features, axis=2)

    def simulate(thresholds):
        prices = scale * np.maximum(np.reshape(thresholds, (-1, 1)) - scores, 0) ** power
        approved = prices <= most_paid
        return approved.mean(axis=0), (prices * approved).mean(axis=0)

    def worst_excess(amounts, bound):
        return np.max(np.abs(amounts[:, None] - amounts) - bound * distances)

    distribution, draws = plan.distribution(), 5000
    chances, costs = simulate([distribution.threshold_at((i + 0.5) / draws) for i in range(draws)])
    assert distribution.approval_chance(scores, response) == pytest.approx(chances, abs=1e-3)
    assert distribution.expected_cost(scores, response) == pytest.approx(costs, abs=1e-3)
    assert plan.error == pytest.approx(np.mean(np.abs(sample.good - chances)), abs=1e-3)
    assert worst_excess(chances, 1.2) < 1e-3 and worst_excess(costs, 1.8) < 1e-3

    chances, costs = simulate(best_fixed_threshold(sample, response))
    assert worst_excess(chances, 1.2) > 0.5 and worst_excess(costs, 1.8) > 0.5


def test_looser_bounds_never_cost_accuracy_and_never_beat_the_best_fixed_threshold():
    for seed in range(30):
        sample, response = random_sample(np.random.default_rng(seed)), Response(0.3)
        errors = [plan_thresholds(sample, Bounds(cap), response).error for cap in (0.1, 1, 9, 1e4)]
        fixed = assess_fixed(best_fixed_threshold(sample, response), sample, response)
        every_cut = [assess_fixed(t, sample, response) for t in [*sample.scores + 0.3 - 1e-9, 99]]
        assert fixed.accuracy == pytest.approx(max(cut.accuracy for cut in every_cut))
        assert np.all(np.diff([*errors, 1 - fixed.accuracy]) <= 1e-12)


def test_parity_bought_by_approving_everyone_or_no_one_is_flagged():
    sample = Sample([0, 1, 2, 3], [0, 0, 1, 1], list("AABB"))
    assert plan_thresholds(sample, Bounds(5), parity=Parity("statistical-parity", 0)).is_trivial
    assert not plan_thresholds(sample, Bounds(5)).is_trivial


def test_simplifying_keeps_the_distribution():
    for seed in range(20):
        full = plan_thresholds(random_sample(np.random.default_rng(seed)), Bounds(1)).distribution()
        short = full.simplified()
        assert len(short.masses) < 40
        assert short.cdf(full.edges) == pytest.approx(full.cdf(full.edges))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: plan_worked(0.2), "need at least 0.25"),
        (lambda: Bounds(), "Give a bound"),
        (lambda: plan_thresholds(WORKED, Bounds(cost=1)), "reach is 0"),
        (lambda: plan_thresholds(WORKED, Bounds(1), edges=[2, 1]), "rising numbers"),
        (lambda: plan_thresholds(Sample([1], [1]), Bounds(1), per_group=True), "two groups"),
        (lambda: Parity("equalized-odds", 0), "Did you mean 'equalised-odds'"),
        (lambda: Parity("equalised-odds", 5), "write 0.05"),
        (lambda: Sample([1, np.nan], [0, 1]), "scores holds nan"),
        (lambda: Sample([1, 2], ["yes", "no"]), "true or false"),
    ],
)
def test_impossible_settings_are_named(attempt, message):
    with pytest.raises(InvalidInputError, match=message):
        attempt()
