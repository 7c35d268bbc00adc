"""The recent and the pending cases, in order, and the rounds that keep their fits current."""

from typing import NamedTuple

import numpy as np

from recourse_bandit.arrays import Floats, Ints, compiled
from recourse_bandit.delay_curve import BINS, DelayCurve
from recourse_bandit.policies.otf_bayes.case import (
    CASE,
    EMPTY,
    SILENT,
    Cases,
    describe_action,
    describe_person,
)
from recourse_bandit.policies.otf_bayes.own import Own, refit_own
from recourse_bandit.policies.otf_bayes.shared import MOST_TERMS, Shared, refit_shared

OLDEST, NEXT, CHECKED, RENEWED = range(4)  # places in `Memory.marks`
_NEWEST_CHECKS, _ROLLING_CHECKS, _RENEWALS = 16, 96, 1  # at each event
_COMMON_LABEL = 0.1  # of failures; from this share on, `not_followed` is taken to be always said
_NEVER_SURE = 1e-3


class Memory(NamedTuple):
    cases: Cases  # a ring: case number n is at n % len(cases)
    marks: Ints  # case numbers
    ages: Floats  # rising
    fits: Floats  # (len(ages) + 4, 3) for silence of each age, none, then each result


def new_memory(size: int) -> Memory:
    cases = np.zeros(1 << (size - 1).bit_length(), CASE)
    return Memory(cases, np.zeros(4, np.int64), np.zeros(BINS), np.ones((BINS + 4, 3)))


def doubled(memory: Memory) -> Memory:
    return memory._replace(cases=np.tile(memory.cases.view(np.uint8), 2).view(CASE))


def read_silence(memory: Memory, curve: DelayCurve) -> None:
    """Work out what silence means at each age, from what has been reported and how soon."""
    improved, not_improved, not_followed = curve.reported
    failing = max(1 - improved[-1], 1e-9)
    labelled = min(not_followed[-1] / failing / _COMMON_LABEL, 1)
    silence = memory.fits[1:-3]
    silence[:, 0] = 1 - improved / improved[-1]
    silence[:, 1] = 1 - not_improved / max(failing - not_followed[-1], 1e-9)
    silence[:, 2] = labelled * (1 - not_followed / (not_followed[-1] or 1))
    silence[:, 2] += (1 - labelled) * silence[:, 1]
    np.maximum(silence, _NEVER_SURE, out=silence)
    silence /= np.maximum(np.maximum(silence[:, 0], silence[:, 1]), silence[:, 2])[:, None]
    memory.fits[-3:] = (1, 0, 0), (0, 1, 1 - labelled), (0, 0, 1)
    memory.ages[:] = curve.delays * (1 - 1e-9)


@compiled
def admit(
    cases: Cases,
    number: int,
    key: int,
    at: float,
    context: Floats,
    baseline: float,
    prototype: int,
    change: Floats,
    follow: float,
    score: float,
    prior: float,
) -> None:
    cases[number % len(cases)] = np.zeros(1, CASE)[0]
    case = cases[number % len(cases)]
    case.key, case.at, case.result, case.weight = key, at, SILENT, 1.0
    describe_person(case, context, baseline)
    describe_action(case, prototype, change, follow, score, prior)


@compiled
def review(memory: Memory, shared: Shared, own: Own, now: float, number: int, others: bool) -> int:
    """Refit one case and, in a bounded round of others, any whose news has changed.

    One more is refitted in turn, to follow the beliefs. Return the number of refits.
    """
    cases, marks, ages, fits = memory
    places, terms, scratch = np.empty(MOST_TERMS, np.int64), np.empty(MOST_TERMS), np.empty(1, CASE)
    held = marks[NEXT] - marks[OLDEST]
    forced = 1 + _RENEWALS
    newest = min(_NEWEST_CHECKS, held)
    step = refits = 0
    for turn in range(forced + newest + min(_ROLLING_CHECKS, held - newest) if others else 1):
        if forced <= turn < forced + newest:
            number = marks[NEXT] - 1 - (turn - forced)
        elif turn:
            mark = RENEWED if turn < forced else CHECKED
            number = marks[mark] + 1
            number = marks[mark] = (
                number if marks[OLDEST] <= number < marks[NEXT] else marks[OLDEST]
            )
        case = cases[number & (len(cases) - 1)]
        if case.result == SILENT:
            while step < len(ages) and ages[step] <= now - case.at:
                step += 1
            while step and ages[step - 1] > now - case.at:
                step -= 1
        row = step if case.result == SILENT else len(fits) - 3 + case.result % EMPTY
        weight = 0.0 if case.result == EMPTY else case.weight
        changed = case.counted != weight or (turn < forced and weight > 0)
        for kind in range(3 if weight else 0):
            old, new = case.fits[kind], fits[row, kind]
            changed |= (new - old) ** 2 > 0.03 * (new + old)
        if changed:
            scratch[0] = case
            case.counted = weight
            for kind in range(3):
                case.fits[kind] = fits[row, kind]
            refit_shared(shared, case, scratch[0], places, terms)
            refit_own(own, case, scratch[0])
            refits += 1
    return refits
