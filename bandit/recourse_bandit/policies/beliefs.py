"""What a policy may offer beyond ratings: beliefs that steer the search, and evidence."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol, TypeGuard

import numpy as np
from numpy.random import Generator

from recourse_bandit.delays.drift import Drift
from recourse_bandit.policies.base import Candidates, Decision, Policy, Sighting
from recourse_bandit.support.arrays import Bools, Floats, Records

Verdict = Literal["helps", "harms", "only_sways_the_model", "unclear"]
# Advice goes by the best guess, which is shy of asking much, and by one drawn by lot. What is
# expected of it goes by the plain mean of the beliefs.
GUESSES = BEST, DRAWN, MEAN = range(3)
MERE_SUSPICION = 0.25  # the most that a plan loses for a change that is not ruled out


class Hunch(NamedTuple):
    """The beliefs about one person, with a row for each of `GUESSES`."""

    weights: Floats  # (guesses, weights), as `otf_bayes.terms` lays them out
    slopes: Floats  # (guesses, axes) what this kind of person adds to each change's effect
    reach: Floats  # (axes,) the share of an advised shift that those who act really make
    suspicion: Floats  # (axes, 2) for raising and lowering: the share of worth that a plan loses
    barred: Bools  # (axes, 2) known to be idle or harmful
    caution: float  # the chance that goes to the plain choice
    wildness: float  # and to any plan at all
    is_informed: bool

    def lenient(self) -> "Hunch":
        """Rule out only the barred changes. Suspicion alone must not cost anyone their approval."""
        mild = np.minimum(self.suspicion, MERE_SUSPICION)
        return self._replace(suspicion=np.where(self.barred, 1.0, mild))


class Lot(NamedTuple):
    """The chance of each plan that may be advised."""

    chances: dict[int, float]  # by row
    ratings: Floats  # by which alternatives are ordered
    wild: int | None = None  # the row that was drawn from all the valid ones alike
    forecast: Floats | None = None  # two rows: each plan's chance of `improved`, and its lift


class Effect(NamedTuple):
    """What one change adds to the log odds of a good outcome, at the size usually advised."""

    verdict: Verdict
    estimate: float
    error: float
    start: float  # a typical person's log odds without it
    alone_error: float  # of `start + estimate`
    outcomes: int  # that it rests on
    outcomes_needed: int | None  # roughly, for a verdict


class Sample(NamedTuple):
    """The cases in memory, for a study of how effects differ by person."""

    cases: Records  # see `otf_bayes.cases.CASE`
    log_odds: Floats  # of helping, less what the person's kind was thought to add
    pulls: Callable[[Floats], tuple[Floats, Floats]]  # the likelihood's slope and curvature there


class Believer(Policy, Protocol):
    drift: Drift

    def observe(self, decision: Decision, sighting: Sighting | None) -> None:
        """Take what is now known of a recorded decision, in place of any earlier sighting."""

    def turn_clock_back(self, now: float) -> None:
        """Stop taking the time from a decision that was stamped later than `now`."""

    def hunch(self, rng: Generator, differences: Floats | None = None) -> Hunch:
        """`differences` has what this person adds to each axis's effect, and then its error."""

    def lot(
        self, candidates: Candidates, is_valid: Callable[[int], bool], plain: int, hunch: Hunch,
        rng: Generator,
    ) -> Lot: ...  # fmt: skip

    def effects(self) -> dict[tuple[int, bool], Effect]:
        """Judge each axis that was advised, by whether it was lowered. Nothing changes."""

    def sample(self) -> Sample: ...


def is_believer(policy: Policy) -> TypeGuard[Believer]:
    return hasattr(policy, "hunch")
