"""Sets a person's new values against their plan."""

from math import isnan
from typing import Any

import numpy as np

from recourse_bandit.advice.advice import Progress
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.models import Model
from recourse_bandit.records.decision import ACTED_SHARE, Conduct
from recourse_bandit.records.personal import Move, Record, Steps, Values
from recourse_bandit.schema.features import Feature
from recourse_bandit.schema.schema import Person
from recourse_bandit.schema.settings import DAYS_PER_MONTH
from recourse_bandit.support.durations import SECONDS_PER_DAY

SECONDS_PER_MONTH = DAYS_PER_MONTH * SECONDS_PER_DAY
_NOISE = 2  # precisions; a reading this near the start or the goal counts as being there
_MOST_NOISE = 0.3  # of the change that was asked for
_HARDLY_MOVED, _COMPLETE = 0.2, 0.9  # shares of a plan
_LARGE_SHIFT = 0.5  # standard deviations; below it, a change that no one asked for may be noise


def progress_of(
    deployment: Deployment, steps: Steps, values: Values, seconds: float
) -> list[Progress]:
    """Tell how far each action has come. One whose new value is not known is left out."""
    schema, found = deployment.schema, list[Progress]()
    for move in steps.actions:
        if move.feature in schema.columns and (now := values.get(move.feature)) is not None:
            share = _share(schema.features[schema.columns[move.feature]], move, now)
            if share is not None:
                found.append(Progress(move.feature, move.before, move.after, now, share))
    if steps.wait_months:
        waited = min(round(max(seconds, 0) / SECONDS_PER_MONTH, 1), steps.wait_months)
        share = round(waited / steps.wait_months, 2)
        found.append(Progress(None, 0, steps.wait_months, waited, share))
    return found


def measure(
    deployment: Deployment, plan: Record, values: Values, observed_at: float, reported_at: float
) -> Conduct | None:
    """Return what these values show of a plan, or None if they say nothing of its actions."""
    decision, personal = plan.decision, plan.personal
    assert personal and decision.trial
    observed_at = max(observed_at, decision.at)
    is_approved = would_approve(deployment, plan, _completed(deployment, personal.values, values))
    shares = [
        _carried_out(deployment, offer.steps, values, observed_at - decision.at, is_approved)
        for offer in personal.offers
    ]
    if shares[0] is None:
        return None
    best = max(share or 0 for share in shares)
    shifts = shifts_between(deployment, personal.values, values)
    advised = {axis for lesson in decision.trial.options for axis in lesson.change}
    months = personal.offers[0].steps.months or 0
    due = max(decision.deadline or 0, decision.at + months * SECONDS_PER_MONTH)
    is_done = is_approved if decision.status == "recommended" else is_approved or best >= _COMPLETE
    wait = deployment.settings.learning.outcome_window_days * SECONDS_PER_DAY
    return Conduct(
        observed_at,
        max(reported_at, observed_at),
        [share or 0.0 for share in shares],
        done={axis: shift for axis, shift in shifts.items() if axis in advised},
        other={} if best >= ACTED_SHARE else _unasked(deployment, shifts, advised),
        is_approved=is_approved,
        is_overdue=best < _HARDLY_MOVED and observed_at >= due,
        outcome_due=observed_at + wait if is_done and best >= ACTED_SHARE else None,
    )


def shifts_between(deployment: Deployment, before: Values, after: Values) -> dict[str, float]:
    """Return the rounded shifts on the learner's axes, where both values are known."""
    schema, space = deployment.schema, deployment.space
    rows = np.full((2, len(schema)), np.nan)
    for j, feature in enumerate(schema.features):
        if (old := before.get(feature.name)) != (new := after.get(feature.name)):
            rows[:, j] = feature.amount(old), feature.amount(new)
    rows[:, np.isnan(rows).any(axis=0)] = np.nan
    start, end = space.encode(rows)
    shifts = (np.rint((end - start) * 20) / 20).tolist()
    return {name: shift for name, shift in zip(space.names, shifts, strict=True) if shift}


def _unasked(
    deployment: Deployment, shifts: dict[str, float], advised: set[str]
) -> dict[str, float]:
    """Only amounts: the shift of a flag or a category would give its value away."""
    schema = deployment.schema
    return {
        axis: shift
        for axis, shift in shifts.items()
        if abs(shift) >= _LARGE_SHIFT
        and axis not in advised
        and axis in schema.columns
        and (feature := schema.features[schema.columns[axis]]).takes_any_amount
        and feature.settings.is_lever
    }


def _carried_out(
    deployment: Deployment, steps: Steps, values: Values, seconds: float, is_approved: bool
) -> float | None:
    """Average the actions' shares. A wait is over as soon as the person is approved."""
    shares = [
        1.0 if each.feature is None and is_approved else each.share
        for each in progress_of(deployment, steps, values, seconds)
        if each.feature is not None or not steps.actions
    ]
    return round(sum(shares) / len(shares), 2) if shares else None


def _share(feature: Feature, move: Move, now: Any) -> float | None:
    start, goal, reached = map(feature.amount, (move.before, move.after, now))
    if isnan(start + goal + reached) or start == goal:
        return None
    if feature.is_category and not feature.settings.ordered:
        return float(reached == goal)
    share = (reached - start) / (goal - start)
    noise = min(_NOISE * feature.settings.precision / abs(goal - start), _MOST_NOISE)
    return 1.0 if share >= 1 - noise else 0.0 if share <= noise / 2 else round(share, 2)


def _completed(deployment: Deployment, before: Values, given: Values) -> Values:
    """Fill in what was left out. It stays as it was, unless it follows from what was given."""
    schema, known = deployment.schema, before | given
    linked = [
        j for j, each in enumerate(schema.features)
        if each.settings.follows and each.name not in given
    ]  # fmt: skip
    if linked:
        start, now = schema.amounts([before, known])
        end = deployment.consequences.after(np.zeros(1), start[None], now[None])[0].targets[0]
        moved = [j for j in linked if abs(end[j] - start[j]) > 0]
        known |= {schema.names[j]: schema.features[j].decode(end[j]) for j in moved}
    return known


def would_approve(deployment: Deployment, plan: Record, values: Values) -> bool:
    """Judge values by name, with the cut-off that the plan was made for."""
    schema = deployment.schema
    try:
        person = schema.read({name: values.get(name) for name in schema.names})
        return approves(deployment.model, plan, person)
    except InvalidInputError:
        return False


def approves(model: Model, plan: Record, person: Person) -> bool:
    cutoff, model = plan.personal.cutoff if plan.personal else None, model.for_person(person)
    model = model if cutoff is None else model.with_cutoff(cutoff)
    return model.approves_one(person.values, model.margins(person.values[None]).item())
