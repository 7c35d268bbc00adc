"""Builds actions from single moves, taking their gains as if they added up.

All moves of one action head for one prototype and stop short of it or at it. Each move knows the
prototypes that it serves as a bit set, so this costs one AND.
"""

from typing import Any

import numpy as np

from recourse_bandit.arrays import Floats, Ints, compiled
from recourse_bandit.candidates.ladder import Bits
from recourse_bandit.candidates.moves import Records

_CHANGE_OVERHEAD = 0.1  # of the mean move's cost: one change is easier than two half as large
_TOO_WEAK = 1e-3  # discount on a move that could not do its share of the work


@compiled
def compose(
    person: Floats,
    moves: Records,
    covers: Bits,
    recipes: Records,
    links: Floats,
    slack: Floats,
    distances: Floats,
    shortfall: float,
    caution: float,
    max_changes: int,
) -> tuple[Floats, Ints]:
    """Return distinct targets, and the nearest prototype that each heads for.

    An action aims to gain `shortfall`, plus `caution` standard deviations of its own imprecision.
    """
    features = len(person)
    targets = np.empty((len(recipes), features))
    prototypes = np.empty(len(recipes), dtype=np.int64)
    marks = np.empty(len(recipes), dtype=np.int64)
    nearest_first = np.argsort(distances)
    alive = np.empty(covers.shape[2], dtype=np.uint64)
    room, lots = np.empty_like(slack), np.empty(features)
    best_gains, overhead, seed = np.zeros(features), 0.0, 0.0
    for at in range(len(moves)):
        move = moves[at]
        best_gains[move.lever] = max(best_gains[move.lever], move.gain)
        overhead += _CHANGE_OVERHEAD * move.cost / len(moves)
        seed += move.cost * (at + 1)
    best_gain = best_gains.max()
    # Lots follow from the moves alone, so the same person always gets the same candidates.
    state = int(seed * 1e4 % 2147483646) + 1

    count = 0
    for number in range(len(recipes)):
        recipe, target = recipes[number], targets[count]
        for j in range(features):
            state = state * 48271 % 2147483647
            lots[j], target[j] = state / 2147483647, person[j]
        alive[:], room[:] = ~np.uint64(0), slack
        left, drawn, gain, variance, mark = max_changes, 0, 0.0, 0.0, 0
        goal = shortfall + recipe.ambition * best_gain
        while left:
            if drawn < recipe.drawn:
                drawn += 1
                at = _draw(
                    person, moves, covers, alive, links, room, lots, left, best_gains, recipe.depth
                )
            elif left == max_changes or gain < goal + caution * np.sqrt(variance):
                need = (goal - gain, variance, caution, overhead)
                at = _pick(person, moves, covers, alive, links, room, lots, left, need, recipe)
                if at < 0:
                    break
            else:
                break
            if at < 0:
                continue
            move = moves[at]
            target[move.column], lots[move.lever] = move.value, -1
            if move.vacated >= 0:
                target[move.vacated] = 0
            left -= 1 + (move.vacated >= 0)
            gain, variance = gain + move.gain, variance + move.variance
            mark += (move.rung * 2654435761 + 1) ** 2 % 2305843009213693951 // 64
            for word in range(len(alive)):
                alive[word] &= covers[move.upward, move.rung, word]
            for link in range(len(room)):
                room[link] -= _load(person, move, links, link)
        if left == max_changes or mark in marks[:count]:
            continue
        for prototype in nearest_first:
            if alive[prototype >> 6] >> np.uint64(prototype & 63) & np.uint64(1):
                prototypes[count], marks[count] = prototype, mark
                count += 1
                break
    return targets[:count], prototypes[:count]


@compiled
def _load(person: Floats, move: Any, links: Floats, link: int) -> float:
    load = links[link, move.column] * (move.value - person[move.column])
    return load - links[link, move.vacated] if move.vacated >= 0 else load


@compiled
def _fits(
    person: Floats, move: Any, covers: Bits, alive: Bits, links: Floats, room: Floats, left: int
) -> bool:
    if left < 2 and move.vacated >= 0:
        return False
    for link in range(len(room)):
        if _load(person, move, links, link) > room[link]:
            return False
    shared = np.uint64(0)
    for word in range(len(alive)):
        shared |= alive[word] & covers[move.upward, move.rung, word]
    return bool(shared)


@compiled
def _draw(
    person: Floats,
    moves: Records,
    covers: Bits,
    alive: Bits,
    links: Floats,
    room: Floats,
    lots: Floats,
    left: int,
    best_gains: Floats,
    depth: float,
) -> int:
    """Draw an unused lever, leaning a little to those that sway the model, and a move of it."""
    lever, highest, base = -1, 0.0, best_gains.max() + 1e-12
    for at in range(len(moves)):
        priority = lots[moves[at].lever] * (base + best_gains[moves[at].lever] / 2)
        if priority > highest:
            lever, highest = moves[at].lever, priority
    deepest, best = -1, -np.inf
    for at in range(len(moves)):
        move = moves[at]
        if move.lever == lever:
            worth = move.gain + 1e-9 * move.cost + 1e3 * base * move.agreement
            if worth > best and _fits(person, move, covers, alive, links, room, left):
                deepest, best = at, worth
    if deepest < 0:
        if lever >= 0:
            lots[lever] = -1
        return -1
    chosen, wanted = deepest, depth * moves[deepest].cost
    for at in range(len(moves)):
        move = moves[at]
        if (
            move.column == moves[deepest].column
            and move.upward == moves[deepest].upward
            and abs(move.cost - wanted) < abs(moves[chosen].cost - wanted)
            and _fits(person, move, covers, alive, links, room, left)
        ):
            chosen = at
    return chosen


@compiled
def _pick(
    person: Floats,
    moves: Records,
    covers: Bits,
    alive: Bits,
    links: Floats,
    room: Floats,
    lots: Floats,
    left: int,
    need: tuple[float, float, float, float],
    recipe: Any,
) -> int:
    """Pick the move that best closes the gap. Gain beyond it counts for nothing."""
    gap, variance, caution, overhead = need
    chosen, best = -1, 0.0
    for at in range(len(moves)):
        move = moves[at]
        if lots[move.lever] < 0 or move.gain <= 0:
            continue
        needed = max(gap + caution * np.sqrt(variance + move.variance), 1e-12)
        progress = min(move.gain / needed, 1)
        worth = progress / (overhead + move.cost * (recipe.thrift + 1e-6))
        worth *= (1 + recipe.jitter * lots[move.lever]) ** 2
        if progress * left < 1:
            worth *= _TOO_WEAK * progress
        if worth > best and _fits(person, move, covers, alive, links, room, left):
            chosen, best = at, worth
    return chosen


@compiled
def distances_to(person: Floats, prototypes: Floats, scales: Floats) -> Floats:
    distances = np.zeros(len(prototypes))
    for prototype in range(len(prototypes)):
        for j in range(len(person)):
            distance = abs(prototypes[prototype, j] - person[j]) * scales[j]
            distances[prototype] += distance if distance == distance else 0
    return distances
