"""The learner's two regressions, written out for one case.

the chance that the plan helps, if it is carried out = logistic(weights . help terms + lift)
the chance that it is carried out = exp(-assumed effort * exp(weights . effort terms))
"""

from typing import NamedTuple

import numpy as np

from recourse_bandit.policies.beliefs import BEST, DRAWN, MEAN
from recourse_bandit.policies.otf_bayes.cases import (
    CASE,
    CONTEXT,
    MOST_OTHERS,
    MOST_SHIFTS,
    NOT_FOLLOWED,
    UNKNOWN,
    Case,
    describe,
)
from recourse_bandit.support.arrays import Bools, Floats, Ints, Records, compiled, inlined

# The weights that all plans share. Each group ends with one for each coordinate of the context.
BEND, INTERCEPT, BASELINE, DID_NOT_ACT, DILIGENCE, HELP_CONTEXT = range(6)
RELUCTANCE, ASSUMED, SIZE, CHANGES, EFFORT_CONTEXT = range(
    HELP_CONTEXT + CONTEXT, HELP_CONTEXT + CONTEXT + 5
)
SHARED = EFFORT_CONTEXT + CONTEXT
# Then these for each axis: three shapes of its effect, a correction where the person chose the
# change themselves, and how hard it is to make.
STEADY, AT_ONCE, OWN_BEND, UNASKED, STRAIN = range(5)
SHAPES, PER_AXIS = UNASKED, STRAIN + 1
MOST_TERMS = SHARED + (SHAPES + 1) * (MOST_SHIFTS + MOST_OTHERS)
LEAST_EFFORT = 0.02
# The rows of a forecast, after a chance of success for each guess.
LIFT, ACTS, SHY_ACTS = range(MEAN + 1, MEAN + 4)
USUAL_LOG_EFFORT, USUAL_LOG_SIZE = -1.2, 1.0  # only centre the terms


class Design(NamedTuple):
    """Each case's terms, with the places of their weights: those for helping, then for effort."""

    places: Ints  # (cases, MOST_TERMS)
    terms: Floats
    ends: Ints  # (cases, 2) of each of the two groups
    log_odds: Floats  # of a good outcome, as the person acted or is taken to
    idle_log_odds: Floats  # had they done nothing
    effort: Floats


@inlined
def shape(which: int, shift: float, bend: float) -> float:
    """A `bend` of 0 makes the steady effect a straight line. At -1, it levels off."""
    shift = min(max(shift, -5.0), 5.0)
    if which == AT_ONCE:
        return shift / (abs(shift) + 0.15)
    beyond = shift * abs(shift) / (abs(shift) + 1.2)
    return beyond if which == OWN_BEND else shift + bend * beyond


@inlined
def effect_of(weights: Floats, axis: int, shift: float) -> float:
    total = 0.0
    for which in range(SHAPES):
        total += weights[SHARED + axis * PER_AXIS + which] * shape(which, shift, weights[BEND])
    return total


@inlined
def _diligence(acts: float, has_acted: bool) -> float:
    """Return how keen a person must be, on average, to have acted or not at this chance.

    The keen may also fare better whatever they do, which must not be credited to the plan.
    """
    acts = min(max(acts, 1e-3), 1 - 1e-3)
    entropy = -acts * np.log(acts) - (1 - acts) * np.log(1 - acts)
    return (entropy / acts if has_acted else -entropy / (1 - acts)) / 2


@inlined
def _write_effort(case: Case, places: Ints, terms: Floats, first: int) -> int:
    for place in range(RELUCTANCE, SHARED):
        places[first + place - RELUCTANCE] = place
    terms[first], terms[first + 1] = 1.0, np.log(case.effort + LEAST_EFFORT) - USUAL_LOG_EFFORT
    terms[first + 2] = np.log(case.size + 0.1) - USUAL_LOG_SIZE
    terms[first + 3] = np.log(max(case.count, 1) / 2)
    for place in range(CONTEXT):
        terms[first + 4 + place] = case.context[place]
    end = first + SHARED - RELUCTANCE
    for move in range(case.count):
        places[end + move] = SHARED + case.axes[move] * PER_AXIS + STRAIN
        terms[end + move] = abs(case.asked[move]) / case.size
    return end + case.count


@inlined
def _write_help(
    case: Case, weights: Floats, reach: Floats, places: Ints, terms: Floats
) -> tuple[int, bool, float]:
    """Return the count of terms, whether the person acted, and the share of the plan they did.

    The bend multiplies other weights. Its term is only its slope, and is left out of sums.
    """
    has_acted = case.result != NOT_FOLLOWED and (case.is_told or case.acted != 0)
    is_measured = case.acted != UNKNOWN and has_acted == (case.acted == 1)
    for place in range(RELUCTANCE):
        places[place] = place
    terms[BEND], terms[INTERCEPT], terms[BASELINE] = 0.0, 1.0, case.baseline
    terms[DID_NOT_ACT], terms[DILIGENCE] = not has_acted, 0.0
    for place in range(CONTEXT):
        terms[HELP_CONTEXT + place] = case.context[place]
    end, share = RELUCTANCE, 0.0
    for move in range(case.count + (0 if has_acted else MOST_OTHERS)):
        if move < case.count:
            axis, asked = case.axes[move], case.asked[move]
            shift = case.done[move] if is_measured else asked * reach[axis] * has_acted
            share += shift * np.sign(asked) / case.size
        else:
            axis, shift = case.other_axes[move - case.count], case.other[move - case.count]
        first = SHARED + axis * PER_AXIS
        terms[BEND] += weights[first + STEADY] * shape(OWN_BEND, shift, 0.0)
        for which in range((SHAPES + (move >= case.count)) if shift else 0):
            places[end] = first + which
            terms[end] = shape(which if which < SHAPES else STEADY, shift, weights[BEND])
            end += 1
    return end, has_acted, share


@inlined
def _sum(weights: Floats, places: Ints, terms: Floats, first: int, end: int) -> float:
    total = 0.0
    for term in range(first, end):
        total += weights[places[term]] * terms[term]
    return total


@inlined
def _effort(case: Case, log_factor: float) -> float:
    return (case.effort + LEAST_EFFORT) * np.exp(min(max(log_factor, -6.0), 5.0))


@compiled
def design(cases: Records, weights: Floats, reach: Floats) -> Design:
    count = len(cases)
    places, terms = np.empty((count, MOST_TERMS), np.int64), np.empty((count, MOST_TERMS))
    ends, figures = np.empty((count, 2), np.int64), np.empty((3, count))
    for row in range(count):
        case, own_places, own_terms = cases[row], places[row], terms[row]
        middle, has_acted, share = _write_help(case, weights, reach, own_places, own_terms)
        end = _write_effort(case, own_places, own_terms, middle)
        effort = min(_effort(case, _sum(weights, own_places, own_terms, middle, end)), 7.0)
        idle = (
            _sum(weights, own_places, own_terms, INTERCEPT, RELUCTANCE)
            + has_acted * weights[DID_NOT_ACT]
        )
        own_terms[DILIGENCE] = _diligence(np.exp(-effort), has_acted)
        ends[row, 0], ends[row, 1] = middle, end
        figures[0, row] = (
            _sum(weights, own_places, own_terms, INTERCEPT, middle) + share * case.lift
        )
        figures[1, row] = idle + weights[DILIGENCE] * _diligence(np.exp(-effort), False)
        figures[2, row] = effort
    return Design(places, terms, ends, figures[0], figures[1], figures[2])


@compiled
def draw_guesses(
    mean: Floats,
    deviation: Floats,
    is_help: Bools,
    shyness: float,
    differences: Floats,
    noise: Floats,
    optimism: float,
) -> tuple[Floats, Floats]:
    """Return weights and a person's slopes, with a row for each guess."""
    weights, slopes = np.empty((MEAN + 1, len(mean))), np.empty((MEAN + 1, len(noise)))
    for place in range(len(mean)):
        weights[BEST, place] = weights[DRAWN, place] = weights[MEAN, place] = mean[place]
        # Every plan teaches how willing people are, so only the effects are worth exploring.
        weights[DRAWN, place] += optimism * deviation[place] * is_help[place]
    for guess in BEST, DRAWN:
        weights[guess, RELUCTANCE] += shyness
    for axis in range(len(noise)):
        slopes[BEST, axis] = slopes[DRAWN, axis] = slopes[MEAN, axis] = differences[0, axis]
        slopes[DRAWN, axis] += optimism * differences[1, axis] * noise[axis]
    return weights, slopes


@compiled
def forecast(
    weights: Floats,
    slopes: Floats,
    reach: Floats,
    suspicion: Floats,
    context: Floats,
    baseline: float,
    change: Floats,
    follow: Floats,
) -> Floats:
    """Return each plan's chance of success by each guess, and the further rows named above.

    Suspicion lowers the chances by which advice is chosen, and not the mean one.
    """
    scratch, found = np.empty(1, CASE), np.empty((SHY_ACTS + 1, len(follow)))
    places, terms = np.empty(MOST_TERMS, np.int64), np.empty(MOST_TERMS)
    for row in range(len(follow)):
        case = scratch[0]  # taken here, since a record does not keep its array alive
        describe(case, context, baseline, change[row], follow[row], 0.0)
        end, unsuspected = _write_effort(case, places, terms, 0), 1.0
        for move in range(case.count):
            unsuspected *= 1 - suspicion[case.axes[move], int(case.asked[move] < 0)]
        for guess in range(len(weights)):
            own, lift = weights[guess], 0.0
            acts = np.exp(-_effort(case, _sum(own, places, terms, 0, end)))
            log_odds = starting_log_odds(own, context, baseline, acts)
            for move in range(case.count):
                axis, asked = case.axes[move], case.asked[move]
                log_odds += effect_of(own, axis, asked * reach[axis])
                lift += slopes[guess, axis] * personal_shape(asked)
            found[guess, row] = acts / (1 + np.exp(-log_odds - lift))
            if guess == MEAN:
                found[LIFT, row], found[ACTS, row] = lift, acts
            else:
                found[guess, row] *= unsuspected
                found[SHY_ACTS, row] = acts
    return found


@inlined
def starting_log_odds(weights: Floats, context: Floats, baseline: float, acts: float) -> float:
    """Return the log odds of a good outcome for someone who acts, before any change counts."""
    chance = min(max(baseline, 0.01), 0.99)
    total = weights[INTERCEPT] + weights[BASELINE] * np.log(chance / (1 - chance))
    for place in range(min(len(context), CONTEXT)):
        total += weights[HELP_CONTEXT + place] * context[place]
    return total + weights[DILIGENCE] * _diligence(acts, True)


@inlined
def personal_shape(shift: float) -> float:
    """What differs by person grows with the shift, but less and less."""
    return shift / (1 + abs(shift) / 6)


@compiled
def accumulate(design: Design, pulls: Floats, slots: Ints, size: int) -> tuple[Floats, Floats]:
    """Add up the slope and the curvature of the log likelihood, for the weights that have a slot.

    `pulls` has five rows: the slopes by log odds and by log effort, then the curvatures by log
    odds, by both, and by log effort.
    """
    slope, curvature = np.zeros(size), np.zeros((size, size))
    own = np.empty(MOST_TERMS, np.int64)
    for row in range(len(design.ends)):
        middle, end, terms = design.ends[row, 0], design.ends[row, 1], design.terms[row]
        first = 0 if pulls[2, row] else middle
        end = end if pulls[4, row] else middle
        for term in range(first, end):
            own[term] = slots[design.places[row, term]]
        for term in range(first, end):
            is_effort = int(term >= middle)
            slope[own[term]] += pulls[is_effort, row] * terms[term]
            with_help = pulls[2 + is_effort, row] * terms[term]
            for other in range(first, min(term, middle) if with_help else first):
                curvature[own[term], own[other]] += with_help * terms[other]
            for other in range(middle, term):
                curvature[own[term], own[other]] += pulls[4, row] * terms[term] * terms[other]
            curvature[own[term], own[term]] += pulls[2 + 2 * is_effort, row] * terms[term] ** 2 / 2
    return slope, curvature + curvature.T
