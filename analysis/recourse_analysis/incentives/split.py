"""The best split of the budget between checks and subsidies."""

import heapq
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recourse_analysis.amounts import check_choice
from recourse_analysis.incentives.applicants import Applicants, pick, running_total, total
from recourse_analysis.incentives.equilibrium import (
    OBJECTIVES,
    TIE,
    Equilibrium,
    Objective,
    Regime,
    solve,
)
from recourse_analysis.incentives.fines import first_best
from recourse_analysis.incentives.subsidies import Subsidy
from recourse_bandit.errors import InvalidInputError

_SEARCH_WORK = 5_000_000  # people times equilibria
_CLOSE_ENOUGH = 1e-9


class Split(NamedTuple):
    regime: Regime
    shortfall: float  # no other split scores more than this much higher; 0 proves it the best


def best_split(
    applicants: Applicants,
    regime: Regime,
    objective: Objective = "recourse",
    advance: Callable[[int], None] = lambda steps: None,
) -> Split:
    """Choose how much of the budget goes to `regime.subsidy`, at this fine.

    With equal values the answer is exact. Otherwise it is searched for, and `advance` is called
    for each split tried.
    """
    check_choice("objective", objective, OBJECTIVES)
    if regime.subsidy is None:
        raise InvalidInputError(
            "The regime has no subsidy to spend on. Give one, such as "
            "Hyperbolic(halving_spend=50).",
            "subsidy",
        )
    if not applicants.refused:
        return Split(replace(regime, spend=0.0), 0.0)
    if applicants.has_equal_values:
        spend = _best_spend(applicants, regime, regime.subsidy, objective)
        return Split(replace(regime, spend=spend), 0.0)
    return _search(applicants, regime, regime.subsidy, objective, advance)


def _best_spend(
    applicants: Applicants, regime: Regime, subsidy: Subsidy, objective: Objective
) -> float:
    """Try 0 and, for each person, the least spending that makes them improve."""
    budget, value = regime.budget, float(applicants.values)
    price_per_check = (value + regime.fine) / len(applicants)
    deterring_checks = value / price_per_check

    def dearest_recourse_taken(spend: float) -> float:
        return TIE * min(value, (budget - spend) * price_per_check) / subsidy.share(spend)

    widest = max(0.0, subsidy.peak(budget), budget - deterring_checks)
    if objective == "utility" and (applicants.profits.ndim or applicants.losses.ndim):
        who = np.argsort(applicants.costs)
        costs = applicants.costs[who]
    else:
        who, costs = np.arange(applicants.refused), np.sort(applicants.costs)
    reaches = [dearest_recourse_taken(0), dearest_recourse_taken(widest)]
    fewest, most = np.searchsorted(costs, reaches, side="right")
    costs = costs[fewest:most]
    if objective == "recourse":
        costs = costs[-1:]

    spends = subsidy.spend_to_divide(costs / value)
    needs_leverage = costs > budget * price_per_check
    spends[needs_leverage] = np.maximum(
        spends[needs_leverage],
        subsidy.spend_for_leverage(budget, costs[needs_leverage] / price_per_check),
    )
    spends = np.append(0, spends.clip(0, widest))
    if objective == "recourse":
        return float(spends[-1])
    checks = budget - spends
    uncaught = (1 - checks / len(applicants)) * (checks * TIE < deterring_checks)
    losses = running_total(pick(applicants.losses, who))
    profits = running_total(pick(applicants.profits, who))
    improvers = slice(fewest, most + 1)
    return float(
        spends[first_best(profits[improvers] - uncaught * (losses[-1] - losses[improvers]))]
    )


def _search(
    applicants: Applicants,
    regime: Regime,
    subsidy: Subsidy,
    objective: Objective,
    advance: Callable[[int], None],
) -> Split:
    """Branch and bound: keep halving the stretch of spending that could hide the best score."""
    # Minus the ceiling, the end, and the equilibrium at the start
    stretches: list[tuple[float, float, Equilibrium]] = []
    scores: dict[float, float] = {}

    def settle(spend: float) -> Equilibrium:
        equilibrium = solve(applicants, replace(regime, spend=spend))
        scores[spend] = equilibrium.tally().score(objective)
        return equilibrium

    def add_stretch(start: Equilibrium, end: float) -> None:
        heapq.heappush(stretches, (-_ceiling(start, subsidy, end, objective), end, start))

    settle(regime.budget)
    add_stretch(settle(0.0), regime.budget)
    for _ in range(int(np.clip(_SEARCH_WORK / applicants.refused, 30, 1000))):
        best = max(scores.values())
        if not stretches or -stretches[0][0] <= best + _CLOSE_ENOUGH * abs(best):
            stretches.clear()
            break
        _, end, start = heapq.heappop(stretches)
        middle = (start.regime.spend + end) / 2
        if end - middle > regime.budget * (TIE - 1):
            add_stretch(start, middle)
            add_stretch(settle(middle), end)
        advance(1)
    spend = max(sorted(scores), key=scores.__getitem__)
    shortfall = max(0.0, -stretches[0][0] - scores[spend]) if stretches else 0.0
    return Split(replace(regime, spend=spend), shortfall)


def _ceiling(start: Equilibrium, subsidy: Subsidy, end: float, objective: Objective) -> float:
    """Bound the score between the spending at `start` and `end`.

    As spending grows nobody stops applying, so the chance of a check can only fall.
    """
    people, regime = start.applicants, start.regime
    applies = start.improves | start.lies
    crowd = max(1, people.approved + int(np.count_nonzero(applies)))
    leverage = subsidy.leverage(
        regime.budget, np.clip(subsidy.peak(regime.budget), regime.spend, end)
    )
    may_improve = people.costs <= TIE * np.minimum(
        people.values / subsidy.share(end), (people.values + regime.fine) * (leverage / crowd)
    )
    if objective == "recourse":
        return float(np.count_nonzero(may_improve))
    sure_losses = (1 - start.check_chance) * total(people.losses, applies & ~may_improve)
    return total(people.profits, may_improve) - sure_losses
