"""Judges each kind of change, by tests that stay valid however often one looks."""

import math
from typing import NamedTuple

import numpy as np

from recourse_bandit.policies.beliefs import Effect, Verdict
from recourse_bandit.policies.otf_bayes import terms
from recourse_bandit.policies.otf_bayes.cases import IMPROVED, MOST_SHIFTS, NOT_IMPROVED
from recourse_bandit.policies.otf_bayes.news import News
from recourse_bandit.policies.otf_bayes.regression import Posterior
from recourse_bandit.policies.otf_bayes.terms import PER_AXIS, SHAPES, SHARED, shape
from recourse_bandit.support.arrays import Bools, Floats, Ints, Records

_RISK = 0.05  # of each kind of wrong verdict on one change, over all looks together
# A change is worth making if each standard deviation of it adds this much to the log odds of a
# good outcome, up to a total that doubles those odds.
_WORTH_PER_SHIFT, _WORTH_AT_MOST = 0.3, math.log(2)
_FEWEST_OUTCOMES, _FEWEST_OF_EACH = 20, 10  # with the change; good and bad ones in all


class Kinds(NamedTuple):
    """The axes that were advised, raised and lowered apart."""

    axes: Ints
    is_lowered: Ints
    shifts: Floats  # as usually made
    outcomes: Floats  # of those who acted, or may have

    def slopes(self, weights: Floats) -> Floats:
        """Return how each one's effect changes with each weight."""
        slopes, bend = np.zeros((len(self.axes), len(weights))), weights.item(terms.BEND)
        for row, axis, shift in zip(slopes, self.axes.tolist(), self.shifts.tolist(), strict=True):
            first = SHARED + axis * PER_AXIS
            row[first : first + SHAPES] = [shape(which, shift, bend) for which in range(SHAPES)]
            row[terms.BEND] = weights[first + terms.STEADY] * row[first + terms.OWN_BEND]
        return slopes

    def effects(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """Return each one's estimate and error."""
        around = posterior.likelihood.around
        slopes = self.slopes(around)
        estimates = slopes @ posterior.mean - slopes[:, terms.BEND] * around[terms.BEND]
        return estimates, posterior.errors(slopes)


def kinds_in(cases: Records, news: News, reach: Floats) -> Kinds:
    is_move = np.arange(MOST_SHIFTS) < cases["count"][:, None]
    asked = cases["asked"][is_move]
    codes = 2 * cases["axes"][is_move] + (asked < 0)
    has_outcome = (cases["result"] == IMPROVED) | _has_failed(cases, news)
    outcomes = np.repeat(has_outcome * cases["weight"], cases["count"])
    counts, totals, told = (
        np.bincount(codes, each, 2 * len(reach)).astype(np.float64)
        for each in (None, asked, outcomes)
    )
    found = counts.nonzero()[0]
    axes = found // 2
    return Kinds(axes, found % 2, totals[found] / counts[found] * reach[axes], told[found])


def judge(
    cases: Records, news: News, kinds: Kinds, posterior: Posterior
) -> dict[tuple[int, bool], Effect]:
    typical = _typical_terms(posterior)
    successes, failures = (cases["result"] == IMPROVED).sum(), _has_failed(cases, news).sum()
    is_ripe = min(successes, failures) >= _FEWEST_OF_EACH
    start, effects = float(typical @ posterior.mean), {}
    alone_errors = posterior.errors(kinds.slopes(posterior.likelihood.around) + typical)
    figures = np.array([*kinds, *kinds.effects(posterior), alone_errors]).T.tolist()
    for axis, is_lowered, shift, outcomes, estimate, error, alone_error in figures:
        worthwhile = min(_WORTH_PER_SHIFT * abs(shift), _WORTH_AT_MOST)
        may_judge = is_ripe and outcomes >= _FEWEST_OUTCOMES
        verdict = _verdict(estimate, error, worthwhile) if may_judge else "unclear"
        needed = None
        if verdict == "unclear":
            needed = _outcomes_needed(estimate, error, worthwhile, outcomes)
        effects[int(axis), bool(is_lowered)] = Effect(
            verdict, estimate, error, start, alone_error, round(outcomes), needed
        )
    return effects


def _has_failed(cases: Records, news: News) -> Bools:
    """A long silence counts too, where successes are reported."""
    return (cases["result"] == NOT_IMPROVED) | (news.fits[0] < 0.5 * news.fits[1])


def _typical_terms(posterior: Posterior) -> Floats:
    """Describe the average person who acts, with no change made."""
    written, typical = posterior.likelihood.design.terms, np.zeros(len(posterior.mean))
    acting, own = written[:, terms.DID_NOT_ACT] == 0, slice(terms.INTERCEPT, terms.RELUCTANCE)
    if len(written):
        typical[own] = written[acting if acting.any() else ~acting, own].mean(axis=0)
    return typical


def _verdict(estimate: float, error: float, worthwhile: float) -> Verdict:
    # Robbins' normal mixture, against no effect. Each side gets half of the risk, which leaves
    # a margin for a model that is never exact.
    if (estimate / error) ** 2 > math.log1p(error**-2) - 2 * math.log(_RISK):
        return "helps" if estimate > 0 else "harms"
    # Wald's sequential test of no effect against one that is just worthwhile.
    is_idle = worthwhile * (worthwhile / 2 - estimate) > -math.log(_RISK) * error**2
    return "only_sways_the_model" if is_idle else "unclear"


def _outcomes_needed(estimate: float, error: float, worthwhile: float, outcomes: float) -> int:
    """Say roughly how many more would settle it, were the effect about as it seems."""
    seeming = estimate if abs(estimate) > worthwhile else worthwhile * (estimate > worthwhile / 2)
    wanted = error
    while _verdict(seeming, wanted, worthwhile) == "unclear" and wanted > 1e-3:
        wanted /= 1.2
    # Before the prior has faded, go by what a yes or no can tell at best.
    total = max(outcomes * (error / wanted) ** 2, 8 / wanted**2 if outcomes < 100 else 0)
    return int(float(f"{max(total - outcomes, _FEWEST_OUTCOMES):.1g}"))
