"""Delay curves and uplift from censored logs, against the laws that generated them."""

import numpy as np
import pytest
from numpy.random import default_rng
from scipy import stats

from recourse_bandit.delays.curve import DelayLog
from recourse_bandit.learning.uplift import measure_uplift


def censored_log(rng, count, rate, law, span, failures=None, window=90):
    """Decisions spread over `span` days, as known on the last of them."""
    log, times = DelayLog(window), np.sort(rng.uniform(0, span, count))
    improved = rng.random(count) < rate
    waits = failures.rvs(count, random_state=rng) if failures else np.inf
    delays = np.where(improved, law.rvs(count, random_state=rng), waits)
    for at, delay, success in zip(times.tolist(), delays.tolist(), improved, strict=True):
        log.give(at)
        if at + delay <= span:
            log.report(at, delay, "improved" if success else "not_improved")
    return log


@pytest.mark.parametrize("failures", [None, stats.expon(scale=8)])
@pytest.mark.parametrize("law", [stats.expon(scale=50), stats.lognorm(0.5, scale=60)])
def test_a_known_law_is_recovered_though_much_is_still_pending(law, failures):
    curve = censored_log(default_rng(0), 20_000, 0.4, law, 250, failures).curve(250)
    assert curve.rate() == pytest.approx(0.4, abs=0.02)
    for delay in 10, 30, 60, 120:
        assert curve.share(delay) == pytest.approx(law.cdf(delay), abs=0.04)
    assert curve.quantile(0.5) == pytest.approx(law.median(), rel=0.07)
    if failures:
        failed = np.interp(8, curve.delays, curve.distribution("not_improved"))
        assert failed == pytest.approx(failures.cdf(8), abs=0.02)


def test_it_matches_the_aalen_johansen_estimate_worked_by_hand():
    log = DelayLog(90)
    log.give(0, 60_000)
    log.give(95, 40_000)  # five days old on day 100, so never at risk at ten days
    log.report(0, 2, "improved", 6000)
    log.report(95, 2, "improved", 4000)
    log.report(0, 4, "not_improved", 18_000)
    log.report(0, 10, "improved", 9000)
    curve = log.curve(100)
    # 10% succeed at 2 days; 18 of 90 thousand fail at 4; 9 of the 36 thousand left succeed at 10.
    assert curve.rate() == pytest.approx(0.1 + 0.9 * 0.8 * 0.25, abs=1e-3)
    assert curve.reported[1:, -1] == pytest.approx([0.18, 0], abs=1e-3)
    assert [curve.quantile(0.3), curve.quantile(0.95)] == pytest.approx([2, 10])
    assert not curve.distribution("not_followed").any()


def test_order_does_not_matter_and_counts_can_be_taken_back():
    times = default_rng(0).uniform(0, 300, 5000).tolist()
    ordered, shuffled = DelayLog(90), DelayLog(90)
    for log, order in (ordered, sorted(times)), (shuffled, times):
        for at in order:
            log.give(at)
            if at % 1 < 0.5 and at < 270:
                log.report(at, 30, "improved")
    for count in 1, -1:
        shuffled.give(100, 500 * count)
        shuffled.report(100, 3, "not_followed", 500 * count)
    assert shuffled.given == 5000
    np.testing.assert_allclose(shuffled.curve(300).reported, ordered.curve(300).reported, atol=0.01)


@pytest.mark.parametrize("delay", [0, 1e-12, 1e9])
def test_extreme_delays_are_held(delay):
    log = DelayLog(1e-5)
    log.give(0, 100)
    log.report(0, delay, "improved", 100)
    assert 0.9 < log.curve(delay).rate() <= 1


@pytest.mark.parametrize("failures", [None, stats.expon(scale=10)])
def test_the_uplift_interval_covers_the_truth_with_outcomes_pending(failures):
    """The learner's advice takes longer to show, so counting what has come would understate it."""
    rng, covered, naive = default_rng(0), [], []
    for _ in range(150):
        policy = censored_log(rng, 900, 0.55, stats.lognorm(0.5, scale=45), 300, failures)
        control = censored_log(rng, 200, 0.3, stats.lognorm(0.5, scale=20), 300, failures)
        uplift = measure_uplift(policy, control, DelayLog(365), 300)
        covered.append(uplift["low"] <= 0.25 <= uplift["high"])
        naive.append(uplift["policy"]["improved"] / 900 - uplift["control"]["improved"] / 200)
    assert 0.91 <= np.mean(covered) <= 0.99
    assert np.mean(naive) < 0.2


def test_there_is_no_uplift_without_a_control_arm():
    policy = DelayLog(90)
    policy.give(0)
    assert measure_uplift(policy, DelayLog(90), DelayLog(365), 1) is None
