"""What becomes of a plan when another version takes over."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.loop.casefile import Casefile
from recourse_bandit.loop.progress import approves, progress_of
from recourse_bandit.models import Model
from recourse_bandit.records.personal import Record, Values
from recourse_bandit.schema.features import Value
from recourse_bandit.schema.schema import Person

NOT_PERMITTED = "The rules no longer permit these changes."
_REFUSED = "The model would refuse this person after the changes"
_MOST_PLANS_CHECKED = 3


def is_open(plan: Record) -> bool:
    """Time alone does not end a plan: the person may still take it up."""
    standing = plan.decision.standing
    is_done = standing.conduct and standing.conduct.outcome_due
    has_ended = standing.told or standing.fate or standing.replaced or is_done
    return bool(plan.personal and plan.personal.offers and not has_ended)


def objections(deployment: Deployment, plans: Sequence[Record]) -> list[str | None]:
    """Say of each plan why this version would not honour it. A slow model is asked once."""
    model = deployment.model.remembering()
    if model.memory:
        with model.memory.foreseeing():
            for plan in plans:
                _objection(deployment, model, plan)
    return [_objection(deployment, model, plan) for plan in plans]


def is_forbidden(deployment: Deployment, plan: Record) -> bool:
    """Tell whether this version's rules forbid what an earlier one advised. No model is asked."""
    try:
        states = _states(deployment, plan)
    except InvalidInputError:
        return False
    return bool(states) and not deployment.declared_rules.permits_moves(
        *(each.values for each in states)
    )


def carried_out(
    deployment: Deployment, casefile: Casefile, refusal: Record
) -> Iterator[tuple[Record, Values]]:
    """Yield the latest plans of other versions whose actions are done, each with the values."""
    assert refusal.personal
    earlier = [
        plan
        for plan in casefile.real_plans()
        if plan.decision.version != deployment.version and plan.decision.status == "recommended"
    ]
    for plan in reversed(earlier[-_MOST_PLANS_CHECKED:]):
        assert plan.personal
        values = plan.personal.values | refusal.personal.values  # a feature may have been dropped
        for offer in plan.personal.offers:
            progress = progress_of(deployment, offer.steps, values, 0)
            if all(each.share == 1 for each in progress if each.feature):
                yield plan, values
                break


def _objection(deployment: Deployment, model: Model, plan: Record) -> str | None:
    try:
        if not (states := _states(deployment, plan)):
            return None
        if plan.decision.status == "recommended" and not approves(model, plan, states[-1]):
            added = ", ".join(_added(deployment, plan))
            return f"{_REFUSED}, with a typical value for {added}." if added else f"{_REFUSED}."
    except InvalidInputError as error:
        return f"The model cannot judge this person. {error}"
    return NOT_PERMITTED if is_forbidden(deployment, plan) else None


def _states(deployment: Deployment, plan: Record) -> list[Person]:
    """Return the person before another version's plan, after its actions, and at its end."""
    decision, personal, schema = plan.decision, plan.personal, deployment.schema
    if personal is None or not personal.offers or decision.version == deployment.version:
        return []
    steps = personal.offers[decision.standing.option or 0].steps
    before = {name: value for name, value in personal.values.items() if name in schema.columns}
    before |= {name: _typical(deployment, name) for name in _added(deployment, plan)}
    done = replace(steps, moves=steps.actions).applied_to(before)
    return [
        schema.read({name: each[name] for name in before})
        for each in (before, done, steps.applied_to(before))
    ]


def _added(deployment: Deployment, plan: Record) -> list[str]:
    """Name what the model now reads, and no one asked for when the plan was made."""
    known = plan.personal.values if plan.personal else {}
    return [
        each.name
        for each in deployment.schema.features
        if each.settings.read_by_model
        and (each.name not in known or (known[each.name] is None and not each.may_be_blank))
    ]


def _typical(deployment: Deployment, name: str) -> Value:
    """Return the table's median, or its commonest category."""
    column = deployment.schema.column(name)
    feature, marginal = deployment.schema.features[column], deployment.population.marginals[column]
    counts = marginal.counts
    middle = np.searchsorted(counts.cumsum(), counts.sum() / 2)
    return feature.decode(marginal.values.item(counts.argmax() if feature.is_category else middle))
