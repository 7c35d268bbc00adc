"""What the news of each case says, silence included."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from recourse_bandit.delays.curve import DelayCurve
from recourse_bandit.policies.otf_bayes.cases import IMPROVED, NOT_FOLLOWED, NOT_IMPROVED, UNKNOWN
from recourse_bandit.support.arrays import Bools, Floats, Records

_COMMON = 0.08  # a kind of report that makes up this share is taken to be sent whenever it applies
_NEVER_SURE = 1e-3
_FEW = 5  # reports; with this many, silence counts for half


class News(NamedTuple):
    """Each case tells two things. Each is a column here, with a weight of 0 where it is absent."""

    # How well what was heard fits each story: acted and fared well, acted in vain, did not act.
    fits: Floats  # (3, cases)
    weight: Floats
    # Where it is known whether they acted, their outcome is a lesson on helping alone.
    is_good: Bools
    outcome_weight: Floats
    is_blind: Bools  # the outcome is known, but not whether they acted

    def pulls(self, log_odds: Floats, idle_log_odds: Floats, effort: Floats) -> Floats:
        """Return the five rows that `terms.accumulate` takes."""
        helps, acts = expit(log_odds), np.exp(-effort)
        well, badly, idle = self.fits
        if self.is_blind.any():
            idle = np.where(
                self.is_blind, expit(np.where(self.is_good, 1, -1) * idle_log_odds), idle
            )
        if_acted = helps * well + (1 - helps) * badly
        chance = np.clip(acts * if_acted + (1 - acts) * idle, 1e-6, 1 - 1e-6)
        spread = helps * (1 - helps)
        by_help, by_effort = acts * spread * (well - badly), acts * effort * (idle - if_acted)
        weight = self.weight / chance
        information = weight / (1 - chance)
        return np.array(
            [
                weight * by_help + self.outcome_weight * (self.is_good - helps),
                weight * by_effort,
                information * by_help**2 + self.outcome_weight * spread,
                information * by_help * by_effort,
                information * by_effort**2,
            ]
        )

    def stories(self) -> Floats:
        """Return `fits`, with the outcomes of those who acted folded in."""
        fits, is_known = self.fits.copy(), self.outcome_weight > 0
        fits[0, is_known & ~self.is_good] = fits[1, is_known & self.is_good] = 0
        return fits


def read_news(cases: Records, curve: DelayCurve, now: float) -> News:
    """`now` is the moment up to which no news means that nothing has happened."""
    result, is_told, seen = cases["result"], cases["is_told"], cases["acted"]
    weight, ages = cases["weight"].astype(np.float64), now - cases["at"]
    improved, not_improved, not_followed = np.bincount(result[is_told], minlength=3).tolist()
    # An owner who hardly ever says `not_followed` may mean it by `not_improved`.
    says_who_acted = not_followed > _COMMON * (not_improved + not_followed)
    has_acted = np.where(
        is_told, (result != NOT_FOLLOWED) & (says_who_acted | (seen == 1)), seen == 1
    )
    is_idle = (result == NOT_FOLLOWED) | (~is_told & (seen == 0))
    is_good = np.where(is_told & ~is_idle, result == IMPROVED, cases["good"] == 1)
    has_outcome = (is_told & ~is_idle) | (cases["good"] != UNKNOWN)

    fits = np.ones((3, len(cases)))
    is_silent = (result == UNKNOWN) & ~has_outcome
    if improved and 2 * is_told.sum() > (result != UNKNOWN).sum():
        trust = improved / (improved + _FEW)
        unreported = _unreported(curve, says_who_acted)
        steps = np.searchsorted(curve.delays * (1 - 1e-9), ages[is_silent], "right")
        fits[:, is_silent] = 1 - trust * (1 - unreported[:, steps])
    elif (unseen := is_silent & (seen == UNKNOWN)).any():
        fits[:2, unseen] = _unseen_although_acting(cases, ages[unseen])
    fits[2, has_acted] = 0
    fits[:2, is_idle] = 0
    may_yet = is_idle & (result == UNKNOWN)
    fits[:2, may_yet] = _idle_although_acting(cases, cases["seen_age"][may_yet])
    is_unsorted = has_outcome & ~has_acted & ~is_idle
    fits[0, is_unsorted & ~is_good] = fits[1, is_unsorted & is_good] = 0
    fits[2, is_told & (result == IMPROVED)] = 0
    outcome_weight = weight * (has_outcome & ~is_unsorted)
    if not_followed and not says_who_acted:
        # These few would show people not acting, with nothing to show that the others did.
        # So the other failures stand in for them.
        is_unseen = is_told & (seen == UNKNOWN)
        weight[is_unseen & (result == NOT_FOLLOWED)] = 0
        stand_ins = is_unseen & (result == NOT_IMPROVED)
        weight[stand_ins] *= (is_unseen & (result != IMPROVED)).sum() / max(stand_ins.sum(), 1)
    return News(fits, weight, is_good, outcome_weight, is_unsorted & ~is_told)


def _unreported(curve: DelayCurve, says_who_acted: bool) -> Floats:
    """Return how well silence fits each story, at age 0 and then at each of the curve's delays."""
    improved, not_followed = curve.reported[[IMPROVED, NOT_FOLLOWED], -1]
    totals = [[improved], [1 - improved - not_followed], [not_followed]]
    unreported = 1 - curve.reported / np.maximum(totals, 1e-12)
    if not says_who_acted:
        unreported[NOT_FOLLOWED] = unreported[NOT_IMPROVED]
    unreported = np.maximum(unreported, _NEVER_SURE)
    return np.column_stack([np.ones(3), unreported / unreported.max(axis=0)])


def _idle_although_acting(cases: Records, ages: Floats) -> Floats:
    """Return the share of those who do act that are seen idle first, at each age or later."""
    idle_ages = np.sort(cases["idle_age"][cases["acted"] == 1])
    later = len(idle_ages) - np.searchsorted(idle_ages, np.maximum(0.9 * ages, 1e-9))
    return (later + _FEW) / (len(idle_ages) + _FEW)


def _unseen_although_acting(cases: Records, ages: Floats) -> Floats | float:
    """Return the share of those who act that have had no follow-up by each age.

    Not returning tells nothing, unless hardly anyone returns who has not acted.
    """
    first_seen = np.sort(cases["seen_age"][cases["acted"] == 1])
    if (cases["acted"] == 0).sum() > _COMMON / 2 * len(first_seen):
        return 1.0
    return 1 - np.searchsorted(first_seen, ages) / (len(first_seen) + 10 * _FEW)
