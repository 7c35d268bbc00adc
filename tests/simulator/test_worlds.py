import numpy as np
import pytest
from numpy.random import default_rng
from scipy import stats
from scipy.spatial.distance import mahalanobis

from recourse_bandit.errors import InvalidInputError
from recourse_simulator import Causal, Conditions, Paper, Plan, simulate
from recourse_simulator.delays import parse_delay
from recourse_simulator.runner import play, policy_for
from recourse_simulator.world import Run
from recourse_simulator.worlds.domains import DOMAINS, LENDING
from recourse_simulator.worlds.drawn import KINDS, draw_domain
from tests.support.data import public_table
from tests.support.worlds import paper_world, small_paper


def first_offer(world):
    return next(world.offers(Run(1)))


def test_the_papers_actions_keep_immutable_values_and_cost_their_l1():
    world = paper_world()
    offer = first_offer(world)
    moves = world._prototypes[offer.candidates.prototype] - world._people[world.cast.person[0]]
    assert not moves[:, 3].any()
    assert offer.follow == pytest.approx(np.exp(-np.abs(moves).sum(axis=1) / 4))


def test_a_true_cost_changes_the_truth_and_not_what_policies_see():
    world = small_paper(true_cost="mahalanobis").build(0, 300)
    offer, person = first_offer(world), world._people[world.cast.person[0]]
    target = world._prototypes[offer.candidates.prototype[0]]
    distance = mahalanobis(person, target, np.linalg.inv(np.cov(world._train.T)))
    assert offer.follow[0] == pytest.approx(np.exp(-distance / 8))
    assert offer.candidates.follow == pytest.approx(first_offer(paper_world()).follow)

    mixed = small_paper(true_cost="by-group").build(0, 300)
    largest = np.array([offer.cost.max() for offer in mixed.offers(Run(300))])
    assert largest[mixed.cast.group == 1].max() <= 1 < largest[mixed.cast.group == 0].min()


def test_a_refitted_model_stops_approving_prototypes_that_fail():
    world, conditions = small_paper(refit_every=150, prototypes=30).build(0, 300), Conditions()
    run = play(world, policy_for(world, "random", conditions), conditions)
    useless = [(offer.helps < 0.5).mean() for offer in world.offers(run)]
    assert np.mean(useless[150:]) < np.mean(useless[:150]) / 2


def test_the_published_regret_is_reproduced():
    paper = Paper.read(public_table("paper/diabetes.csv"), ["Pregnancies_lt_3", "Age_gt_29"])
    results = simulate(paper, ["nearest", "otf-linucb"], plan=Plan(trials=8, jobs=1))
    for policy, published, its_error in ("nearest", 452, 19), ("otf-linucb", 87, 3):
        mean, margin = results.figure(policy, "regret")
        assert abs(mean - published) < np.hypot(margin, 2 * its_error)


@pytest.mark.parametrize("name", DOMAINS)
def test_proxies_sway_the_model_most_and_only_causes_help(name):
    domain = DOMAINS[name]
    deployment, _ = Causal(name).deploy(0)
    sample = domain.sample(1, default_rng(0))
    weights = dict(
        zip(
            [each.name for each in domain.columns],
            np.abs(deployment.source[-1].coef_[0, 2:]),
            strict=True,
        )
    )
    assert min(weights[each.name] for each in domain.with_role("proxy")) > max(
        weights[each.name] for each in domain.with_role("cause")
    )
    for column in domain.columns:
        after = {column.name: sample.frame[column.name][0] + np.copysign(column.sd, column.effect)}
        helps = domain.chance(sample, 0, after) > domain.chance(sample, 0, {})
        assert helps == (column.role == "cause")


def test_the_generated_table_bears_out_the_true_chances():
    rng = default_rng(0)
    sample = LENDING.sample(20_000, rng)
    low = LENDING.chance(sample, np.arange(20_000), {}) < 0.3
    repaid = LENDING.table(sample, rng).repaid == "yes"
    assert repaid[low].mean() == pytest.approx(LENDING.chance(sample, low, {}).mean(), abs=0.015)


def test_drift_hands_the_first_causes_effect_to_a_proxy():
    world = Causal(drift=True).build(0, 10)
    debt, logins = map(world.deployment.schema.column, ("debt_to_income", "app_logins"))
    early, late = world.oracle.slopes, world.oracle.late_slopes
    assert (early[:, debt] < 0).all() and not early[:, logins].any()
    assert (late[:, logins] > 0).all() and not late[:, debt].any()


def test_tap_takes_the_cheapest_trusted_action_or_else_the_cheapest():
    world, conditions = small_paper().build(0, 100, verifier=True), Conditions()
    run = play(world, policy_for(world, "tap", conditions), conditions)
    for cost, offer in zip(run.cost, world.offers(run), strict=True):
        trusted = offer.cost[offer.candidates.trusted]
        assert cost == (trusted if len(trusted) else offer.cost).min()


def test_each_seed_draws_its_own_world():
    for kind in KINDS:
        assert draw_domain(kind, 1) == draw_domain(kind, 1) != draw_domain(kind, 2)


@pytest.mark.parametrize("kind", ["knock-on", "by-person"])
def test_news_by_person_alone_leads_to_honest_advice_near_the_best(kind):
    world = Causal(kind).build(7, 2000)
    conditions = Conditions("geometric:0.05", 90, per_day=10, feedback="people")
    run = play(world, policy_for(world, "otf-bayes", conditions), conditions)
    late = slice(1500, None)
    assert run.reward[late].sum() > 0.8 * (run.reward + run.regret)[late].sum()
    assert np.nanmean(run.idle[late]) < 0.15
    assert np.nanmean(run.approved[late]) > 0.88


def draw(text, improved=True, group=0):
    count = 5000
    chances, at = default_rng(0).random(count), np.arange(count) / 7
    return parse_delay(text).draw(chances, at, np.full(count, group), improved)


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("geometric:0.2", stats.geom(0.2)),
        ("geometric:1", stats.randint(1, 2)),
        ("lognormal:4w,0.5", stats.lognorm(0.5, scale=28)),
        ("pareto:10d,1.5", stats.pareto(1.5, scale=10)),
    ],
)
def test_delays_follow_their_laws(text, law):
    ages = np.arange(1, 100)
    assert (draw(text)[:, None] <= ages).mean(axis=0) == pytest.approx(law.cdf(ages), abs=0.02)


def test_delays_can_depend_on_the_month_the_group_and_the_outcome():
    monthly = draw("monthly:fixed:10d")
    assert (monthly + np.arange(5000) / 7) / 30 == pytest.approx(
        np.ceil((np.arange(5000) / 7 + 10) / 30)
    )
    assert [draw("by-group:fixed:3/fixed:8", group=each)[0] for each in range(3)] == [3, 8, 8]
    assert [draw("by-outcome:fixed:90/fixed:30", each)[0] for each in (True, False)] == [90, 30]


@pytest.mark.parametrize(
    "text",
    ["", "geometrik:0.2", "geometric:0", "geometric:nan", "fixed", "pareto:3", "monthly:" * 999],
)
def test_a_bad_delay_is_refused(text):
    with pytest.raises(InvalidInputError, match="delay"):
        parse_delay(text)
