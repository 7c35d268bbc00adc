"""The drift detector on its own, given surprises whose changes are known."""

import numpy as np
import pytest

from recourse_bandit.delays.drift import Drift

DAYS = np.arange(3000.0)


def watched(means):
    """One decision a day, and a look every 50 days at those that are 100 days old."""
    drift, surprises = Drift(), means + np.random.default_rng(0).normal(0, 0.1, len(DAYS))
    for ripe in range(50, len(DAYS), 50):
        drift.watch(DAYS[:ripe], surprises[:ripe], now=ripe + 100.0)
    return drift


def test_a_fall_that_was_first_dated_too_early_raises_one_alarm():
    drift = watched(-0.1 * (DAYS >= 1000) - 0.3 * (DAYS >= 1150))
    assert drift.alarms == 1
    assert drift.since == pytest.approx(1150, abs=15)
    assert drift.shift == pytest.approx(-0.3, abs=0.1)


@pytest.mark.parametrize(("day", "shift"), [(2000, -0.3), (1150, 0.3)])
def test_a_later_fall_or_a_recovery_has_its_own_alarm(day, shift):
    drift = watched(-0.3 * (DAYS >= 1000) + shift * (day <= DAYS))
    assert drift.alarms == 2
    assert drift.shift == pytest.approx(shift, abs=0.1)
