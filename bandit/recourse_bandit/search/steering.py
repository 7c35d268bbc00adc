"""Builds the plan that a guess about the world would like best: which levers, and how far.

It starts with no change, and keeps swapping one move for the best other, while the price of
falling short of approval rises.
"""

from typing import Any, NamedTuple

import numpy as np

from recourse_bandit.policies.beliefs import BEST, DRAWN
from recourse_bandit.policies.otf_bayes import terms
from recourse_bandit.policies.otf_bayes.cases import CONTEXT
from recourse_bandit.policies.otf_bayes.terms import effect_of, personal_shape, starting_log_odds
from recourse_bandit.search.composer import distances_to
from recourse_bandit.search.ladder import Bits
from recourse_bandit.support.arrays import Floats, Ints, Records, compiled, inlined

_PRICE_OF_A_CHANGE = 0.015  # of a plan's chance of success: ask no more than is worth it
_PRICES_OF_SHORTFALL = np.array([0.0, 0.15, 0.6, 3.0, 100.0])  # for all the margin that is needed
_LOG_ODDS = np.linspace(-16, 16, 1025)
_LOG_CHANCE = -np.logaddexp(0, -_LOG_ODDS)  # a table, since this is looked up for every move

# What one move, or a whole plan, adds up to.
SUM = np.dtype(
    [(name, np.float64) for name in ("help", "cost", "gain", "variance", "price", "changes")]
)
Sum = Any  # one record


class Goal(NamedTuple):
    shortfall: float  # the margin to gain; with none, approval is not sought
    caution: float  # and this many standard deviations of the margin
    reserve: float  # the part of the shortfall that already serves as such room
    variance: float  # of the margin, whatever the plan
    max_changes: int
    budget: float
    reluctance: float  # as assumed, for each unit of cost
    baseline: float
    cushions: int  # how many plans to make for each guess, each with more margin than the last


@compiled
def steer(
    person: Floats,
    moves: Records,
    rungs: Records,
    covers: Bits,
    prototypes: Floats,
    columns: Records,
    context: Floats,
    weights: Floats,
    slopes: Floats,
    reach: Floats,
    suspicion: Floats,
    goals: tuple[float, float, float, float, int, float, float, float, int],
) -> tuple[Floats, Floats, Ints]:
    """Return actions, waits and prototypes, as `compose` does."""
    goal, distances = Goal(*goals), distances_to(person, prototypes, columns)
    count = (DRAWN + 1) * goal.cushions
    actions, waits = np.empty((count, len(person))), np.zeros(count)
    headings, sums = np.empty(count, np.int64), np.empty(len(moves) + 1, SUM)
    taken = np.empty(min(goal.max_changes, len(person) + 1), np.int64)
    for guess in range(BEST, DRAWN + 1):
        start, power, scale = _person(weights[guess], context, goal)
        _value_moves(sums, moves, rungs, weights[guess], slopes[guess], reach, suspicion, power)
        habits = _take_habits(moves, sums, taken)
        for cushion in range(goal.cushions):
            need = goal.shortfall * (1 + 0.35 * cushion) ** 2
            first, last = 2 if cushion else 0, len(_PRICES_OF_SHORTFALL) if need > 0 else 2
            for price in _PRICES_OF_SHORTFALL[first:last]:
                aim = need, price / max(need, 1e-9), start, power, scale
                for slot in range(habits, len(taken)):
                    is_spare = taken[slot] < 0
                    taken[slot] = _best_move(moves, sums, taken, slot, goal, aim)
                    if is_spare and taken[slot] < 0 and taken[slot:].max() < 0:
                        break
            row = guess * goal.cushions + cushion
            waits[row] = _write(person, moves, taken, actions[row])
            headings[row] = _heading(moves, taken, covers, distances)
    return actions, waits, headings


@inlined
def _person(weights: Floats, context: Floats, goal: Goal) -> tuple[float, float, float]:
    """Return their log odds with no change, and the power and scale that turn cost into effort."""
    log_scale = weights[terms.RELUCTANCE] + np.log(goal.reluctance)
    log_scale += weights[terms.ASSUMED] * (np.log(goal.reluctance) - terms.USUAL_LOG_EFFORT)
    log_scale -= weights[terms.SIZE] * terms.USUAL_LOG_SIZE
    for place in range(min(len(context), CONTEXT)):
        log_scale += weights[terms.EFFORT_CONTEXT + place] * context[place]
    return (
        starting_log_odds(weights, context, goal.baseline, 0.6),
        min(max(1 + weights[terms.ASSUMED] + weights[terms.SIZE], 0.3), 2.5),
        np.exp(log_scale),
    )


@inlined
def _value_moves(
    sums: Records,
    moves: Records,
    rungs: Records,
    weights: Floats,
    slopes: Floats,
    reach: Floats,
    suspicion: Floats,
    power: float,
) -> None:
    axis, strain, price = -2, 1.0, 0.0
    for at in range(len(moves)):
        move, own = moves[at], sums[at]
        shift = 1.0 if rungs[move.rung].is_level else move.shift * rungs[move.rung].per_unit
        if rungs[move.rung].axis != axis:
            axis = rungs[move.rung].axis
            strain = (
                1.0
                if axis < 0
                else np.exp(weights[terms.SHARED + axis * terms.PER_AXIS + terms.STRAIN] / power)
            )
        own.help = price = 0.0
        if axis >= 0:
            own.help = effect_of(weights, axis, shift * reach[axis]) + slopes[
                axis
            ] * personal_shape(shift)
            price = suspicion[axis, int(shift < 0)]
        is_out = price >= 1 or move.agreement < 0
        own.price = np.inf if is_out and not move.is_habit else _PRICE_OF_A_CHANGE + price
        own.cost, own.gain, own.variance = move.cost * strain, move.gain, move.variance
        own.changes = 1 + (move.vacated >= 0)


@inlined
def _take_habits(moves: Records, sums: Records, taken: Ints) -> int:
    """Start a plan with the best move of each habit, and return their count."""
    count = 0
    for slot in range(len(taken)):
        taken[slot] = -1
    for at in range(len(moves)):
        if not moves[at].is_habit:
            continue
        if count and moves[taken[count - 1]].choice == moves[at].choice:
            taken[count - 1] = (
                at if moves[at].gain > moves[taken[count - 1]].gain else taken[count - 1]
            )
        elif count < len(taken):
            taken[count], count = at, count + 1
    return count


@inlined
def _best_move(
    moves: Records,
    sums: Records,
    taken: Ints,
    slot: int,
    goal: Goal,
    aim: tuple[float, float, float, float, float],
) -> int:
    """Return the move, or -1 for none, that best completes the rest of the plan."""
    need, price_of_gap, start, power, scale = aim
    rest = sums[-1]
    rest.help, rest.cost, rest.gain, rest.variance, rest.changes = (
        start,
        0.0,
        0.0,
        goal.variance,
        0.0,
    )
    for other in range(len(taken)):
        if other != slot and taken[other] >= 0:
            own = sums[taken[other]]
            rest.help, rest.cost, rest.gain = (
                rest.help + own.help,
                rest.cost + own.cost,
                rest.gain + own.gain,
            )
            rest.variance, rest.changes = rest.variance + own.variance, rest.changes + own.changes
    # Effort is taken as a straight line, near the cost that the plan now has.
    near = rest.cost + (sums[taken[slot]].cost if taken[slot] >= 0 else 0.0) + 0.5
    price_of_cost = scale * power * near ** (power - 1)
    gap = need + _room(goal, rest.variance) - rest.gain
    chosen, best = (
        -1,
        _log_chance(rest.help) - price_of_gap * max(gap, 0.0) if rest.changes else -np.inf,
    )
    choice, is_used = -1, False
    for at in range(len(moves)):
        if moves[at].choice != choice:
            choice, is_used = moves[at].choice, False
            for other in range(len(taken)):
                is_used |= (
                    other != slot and taken[other] >= 0 and moves[taken[other]].choice == choice
                )
        own = sums[at]
        worth = _log_chance(rest.help + own.help) - price_of_cost * own.cost - own.price
        if is_used or worth <= best:
            continue
        gap = need + _room(goal, rest.variance + own.variance) - rest.gain - own.gain
        worth -= price_of_gap * max(gap, 0.0)
        fits = (
            rest.changes + own.changes <= goal.max_changes and rest.cost + own.cost <= goal.budget
        )
        if worth > best and fits:
            chosen, best = at, worth
    return chosen


@inlined
def _room(goal: Goal, variance: float) -> float:
    return max(goal.caution * np.sqrt(variance) - goal.reserve, 0.0)


@inlined
def _log_chance(log_odds: float) -> float:
    place = (min(max(log_odds, -16.0), 15.9) + 16) * 32
    below = int(place)
    return _LOG_CHANCE[below] + (place - below) * (_LOG_CHANCE[below + 1] - _LOG_CHANCE[below])


@inlined
def _write(person: Floats, moves: Records, taken: Ints, actions: Floats) -> float:
    """Fill in a plan's actions, and return its wait."""
    wait = 0.0
    for j in range(len(person)):
        actions[j] = person[j]
    for at in taken:
        if at >= 0 and moves[at].column == len(person):
            wait = moves[at].value
        elif at >= 0:
            actions[moves[at].column] = moves[at].value
            if moves[at].vacated >= 0:
                actions[moves[at].vacated] = 0
    return wait


@inlined
def _heading(moves: Records, taken: Ints, covers: Bits, distances: Floats) -> int:
    """Return the nearest prototype that every move heads for and does not pass, or else -1."""
    nearest, least = -1, np.inf
    for prototype in range(len(distances)):
        is_served = distances[prototype] < least
        for at in taken:
            if is_served and at >= 0 and not moves[at].is_habit:
                word = covers[moves[at].upward, moves[at].rung, prototype >> 6]
                is_served = bool(word >> np.uint64(prototype & 63) & np.uint64(1))
        if is_served:
            nearest, least = prototype, distances[prototype]
    return nearest
