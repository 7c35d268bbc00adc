"""The chance that an action ends in success, and the optimism added to it."""

import numpy as np

from recourse_bandit.arrays import Floats, Ints, compiled
from recourse_bandit.policies.otf_bayes.case import (
    CASE,
    Cases,
    describe_action,
    describe_person,
    logistic,
)
from recourse_bandit.policies.otf_bayes.own import Own, moments, own_act_chance
from recourse_bandit.policies.otf_bayes.shared import (
    DRAWS,
    MOST_TERMS,
    Shared,
    act_chance,
    write_terms,
)

NEGLIGIBLE = 0.01  # a model with less weight is not consulted


@compiled
def describe(
    context: Floats,
    baseline: float,
    prototype: Ints,
    change: Floats,
    follow: Floats,
    score: Floats,
    prior: Floats,
    first: int,
    last: int,
) -> Cases:
    """Return a range of one person's candidates as cases."""
    cases = np.empty(last - first, CASE)
    for row in range(first, last):
        case = cases[row - first]
        describe_person(case, context, baseline)
        describe_action(case, prototype[row], change[row], follow[row], score[row], prior[row])
    return cases


@compiled
def rate_cases(
    shared: Shared, own: Own, level_weight: float, cases: Cases, optimism: float, q: Floats
) -> Floats:
    """Return each case's chance of success, raised where trying it would teach something."""
    ratings = np.zeros(len(cases))
    if level_weight > NEGLIGIBLE:
        _rate_by_levels(own, cases, optimism, level_weight, ratings, q)
    if level_weight < 1 - NEGLIGIBLE:
        _rate_by_shared(shared, own, cases, optimism, 1 - level_weight, ratings, q)
    return ratings


@compiled
def _rate_by_levels(
    own: Own, cases: Cases, optimism: float, weight: float, ratings: Floats, q: Floats
) -> None:
    prior, fits, effort, pending = own.prior, own.fits, own.effort, own.pending
    acts, readiest = np.empty(len(cases)), 1e-300
    for row in range(len(cases)):
        acts[row] = own_act_chance(effort, cases[row])
        readiest = max(readiest, acts[row])
    for row in range(len(cases)):
        case = cases[row]
        helps, variance = moments(prior, fits, case, True)
        doubt = optimism * q[1] * variance / (1 + q[2] * max(pending[case.prototype], 0.0))
        room = (1 - helps) * q[3]
        hope = room * doubt / (room + doubt)
        hope *= 1 / (1 + q[4] * (1 - acts[row] / readiest))
        ratings[row] += weight * acts[row] * (helps + hope)


@compiled
def _rate_by_shared(
    shared: Shared,
    own: Own,
    cases: Cases,
    optimism: float,
    weight: float,
    ratings: Floats,
    q: Floats,
) -> None:
    """Optimism is measured against the leader: doubt that all actions share decides nothing."""
    draws, prior, fits = shared.draws, own.prior, own.fits
    places, terms = np.empty(MOST_TERMS, np.int64), np.empty(MOST_TERMS)
    odds, strain = np.empty((len(cases), DRAWS)), np.empty(DRAWS)
    chances, own_variances = np.empty(len(cases)), np.empty(len(cases))
    leader = 0
    for row in range(len(cases)):
        case, help_odds = cases[row], odds[row]
        helping, count, offset = write_terms(case, shared.shapes, shared.act_start, places, terms)
        _project(draws, places, terms, 0, helping, help_odds)
        _project(draws, places, terms, helping, count, strain)
        nudge, variance = moments(prior, fits, case, False)
        helps, (acts, effort) = logistic(help_odds[0] + nudge), act_chance(offset + strain[0])
        chances[row] = acts * helps
        # From here on, deviations are in the log odds of success.
        help_slope, act_slope = (1 - helps) / (1 - chances[row]), effort / (1 - chances[row])
        for draw in range(DRAWS):
            help_odds[draw] = help_slope * help_odds[draw] - act_slope * strain[draw]
        own_variances[row] = help_slope**2 * variance / (1 + max(own.pending[case.prototype], 0.0))
        if chances[row] > chances[leader]:
            leader = row
    for row in range(len(cases)):
        variance = own_variances[row]
        for draw in range(1, DRAWS):
            variance += (odds[row, draw] - odds[leader, draw]) ** 2
        hoped = chances[row] * np.exp(min(optimism * q[0] * np.sqrt(variance), 30.0))
        ratings[row] += weight * hoped / (hoped + 1 - chances[row])


@compiled
def _project(
    draws: Floats, places: Ints, terms: Floats, first: int, last: int, sums: Floats
) -> None:
    for draw in range(DRAWS):
        sums[draw] = 0.0
    for term in range(first, last):
        place, value = np.uint64(places[term]), terms[term]
        for draw in range(DRAWS):
            sums[draw] += value * draws[place, draw]
