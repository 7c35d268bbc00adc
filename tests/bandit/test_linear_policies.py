"""The block arithmetic against the textbook's dense matrices."""

import numpy as np
import pytest
from numpy.random import default_rng

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.policies import make_policy
from recourse_bandit.policies.base import Outcome
from recourse_bandit.policies.linear import PROTOTYPE_WEIGHT
from tests.support.policies import SETTING, random_candidates, random_history, teach

HISTORY = random_history(default_rng(0), 200)
CANDIDATES = random_candidates(default_rng(1), at=200)


def dense(decision, features):
    indicator = np.eye(SETTING.prototypes + 1)[decision.prototype]
    if features == "prototypes":
        return decision.follow * indicator
    return decision.follow * np.r_[PROTOTYPE_WEIGHT * indicator, 1, np.tanh(decision.change)]


def textbook(features, power):
    """Return the estimates, their covariance, the radius and the pending width."""
    given = np.array([dense(decision, features) for decision, _ in HISTORY])
    rewards = [bool(outcome and outcome.result == "improved") for _, outcome in HISTORY]
    inverses = [
        np.linalg.inv(20 * np.eye(given.shape[1]) + given[:t].T @ given[:t]) for t in range(201)
    ]
    inverse = inverses[200]
    offered = np.array([dense(CANDIDATES.decision(row, 0), features) for row in range(8)])
    size = given.shape[1] - 1
    radius = 20**0.5 + np.sqrt(2 * np.log(20) + size * np.log(1 + 200 / (size * 20)))
    pending = sum((given[t] @ inverses[t] @ given[t]) ** power for t in range(190, 200))
    return offered @ inverse @ given.T @ rewards, offered @ inverse @ offered.T, radius, pending


@pytest.mark.parametrize("features", ["changes", "prototypes"])
@pytest.mark.parametrize(("width", "power"), [("squared", 1), ("root", 0.5)])
def test_upper_bounds_equal_the_dense_formula(features, width, power):
    policy = make_policy("otf-linucb", SETTING, features=features, width=width, bonus=0.7)
    means, covariance, radius, pending = textbook(features, power)
    expected = means + 0.7 * (2 * radius + pending) * np.diag(covariance) ** power
    assert teach(policy, HISTORY).rate(CANDIDATES, default_rng(0)) == pytest.approx(expected)


@pytest.mark.parametrize("features", ["changes", "prototypes"])
def test_samples_have_the_inflated_covariance(features):
    policy = teach(make_policy("otf-lints", SETTING, features=features, bonus=1), HISTORY)
    means, covariance, radius, pending = textbook(features, 1)
    rng = default_rng(0)
    samples = np.array([policy.rate(CANDIDATES, rng) for _ in range(5000)])
    assert samples.mean(axis=0) == pytest.approx(means, abs=0.01)
    expected = covariance * (1 + pending / radius)
    assert np.cov(samples.T) == pytest.approx(expected, abs=0.08 * expected.max())


@pytest.mark.parametrize(
    ("late", "delay", "credited"), [("drop", 10, True), ("drop", 11, False), ("keep", 999, True)]
)
def test_a_success_after_the_window_counts_unless_told_otherwise(late, delay, credited):
    policy = make_policy("otf-linucb", SETTING, late=late)
    decision = CANDIDATES.decision(0, 0)
    policy.record(decision)
    before = policy.chance(CANDIDATES, 0)
    policy.learn(decision, Outcome("improved", 200 + delay, 200 + delay))
    assert (policy.chance(CANDIDATES, 0) > before) == credited


def test_with_no_outcomes_the_chance_is_the_owners_history():
    chance = make_policy("otf-linucb", SETTING).chance(CANDIDATES, 2)
    assert chance == pytest.approx(CANDIDATES.follow[2] * CANDIDATES.prior[2])


@pytest.mark.parametrize("options", [{"width": "rot"}, {"ridge": 0}, {"bonus": float("nan")}])
def test_a_bad_option_is_named(options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        make_policy("otf-linucb", SETTING, **options)
