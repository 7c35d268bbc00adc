"""What is left of a plan that a person holds, from where they now stand."""

import numpy as np

from recourse_bandit.advice.adviser import Adviser, Request
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.loop.progress import progress_of
from recourse_bandit.records.personal import Offer, Particulars, Values
from recourse_bandit.search import Limits, Proposal
from recourse_bandit.search.drafts import Drafts

_LARGEST_OVERSHOOT = 3  # times the change that was asked for


def rest_of(
    adviser: Adviser,
    offer: Offer,
    request: Request,
    limits: Limits,
    seconds: float,
    is_partial: bool,
) -> Offer | None:
    """Return the offer less what is done, or None if it no longer leads to its goal.

    The pace is not checked again: someone who has slipped back a little keeps their plan.
    """
    deployment, before, model = adviser.deployment, request.person.values, limits.model
    schema, steps = deployment.schema, offer.steps
    progress = progress_of(deployment, steps, schema.describe(request.person), seconds)
    if len(progress) < len(steps.actions) + bool(steps.wait_months):
        return None
    actions, wait = before.copy(), 0.0
    for each in progress:
        if each.feature is None:
            wait = float(np.ceil(each.after - each.now))
        elif each.share < 1 or _falls_short(each.before, each.after, each.now):
            j = schema.column(each.feature)
            for group in (group for group in deployment.rules.dummies if j in group):
                actions[group] = 0
            actions[j] = schema.features[j].encode(each.after)
    if is_partial and all(each.share == 1 for each in progress):
        return None
    informed = adviser.proposer.deployment  # with the knock-on effects that follow-ups have shown
    plans, is_sound = informed.consequences.follow(before[None], actions[None], np.array([wait]))
    margins = model.margins(plans.targets)
    reaches = (
        margins > (request.margin or 0) if is_partial else model.approves(plans.targets, margins)
    )
    if not (is_sound & reaches).item():
        return None
    drafts = Drafts(plans, np.array([-1]), margins, informed.costs.of_plans(before, plans))
    left = Proposal(informed, before, limits._replace(max_invalidation=1.0), drafts, reaches)
    return adviser.offer(left, 0, offer.improvement_probability, offer.prototype)


def _falls_short(start: object, goal: object, now: object) -> bool:
    if not all(isinstance(each, int | float) for each in (start, goal, now)):
        return False
    return (goal - now) * (goal - start) > 0  # type: ignore[operator]


def fits(offer: Offer, request: Request) -> bool:
    """Tell whether a plan keeps the limits that a request states."""
    asked, steps = request.asked, offer.steps
    for move in steps.moves:
        low, high = (asked.ranges or {}).get(move.feature) or (None, None)
        is_outside = (low is not None and move.after < low) or (
            high is not None and move.after > high
        )
        if is_outside or move.feature in asked.fixed:
            return False
    return (
        len(steps.actions) + bool(steps.wait_months) <= (asked.max_changes or np.inf)
        and offer.cost <= (asked.max_cost or np.inf)
        and offer.invalidation_rate <= (asked.max_invalidation or 1)
    )


def looks_like_progress(deployment: Deployment, personal: Particulars, values: Values) -> bool:
    """Tell values that carry out a plan from values that mend a slip in the first ones."""
    planned = {move.feature for offer in personal.offers for move in offer.steps.moves}
    changed = {name for name in values if values[name] != personal.values.get(name)}
    if any(deployment.settings.features[name].change == "frozen" for name in changed - planned):
        return False
    return any(
        _heads_for(move.before, move.after, values[move.feature])
        for offer in personal.offers
        for move in offer.steps.actions or offer.steps.moves
        if move.feature in changed
    )


def _heads_for(start: object, goal: object, now: object) -> bool:
    if not all(isinstance(each, int | float) for each in (start, goal, now)):
        return now == goal
    return 0 < (now - start) / (goal - start) <= _LARGEST_OVERSHOOT  # type: ignore[operator]
