"""The policies that can be tried on the log, and what each would have advised in one decision."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from recourse_bandit.deployment.description import Description
from recourse_bandit.errors import InvalidInputError, quote, suggest
from recourse_bandit.policies import POLICIES
from recourse_bandit.records.decision import Lesson
from recourse_bandit.records.events import Lot

LOGGED = "logged"  # the advice as it was really sent
_NEVER = re.compile(r"never\s*[:= ]\s*(.+)", re.IGNORECASE | re.DOTALL)
_CAP = re.compile(r"(?:max_)?cost\s*(?:<=|[:=])\s*(\d{1,9}(?:\.\d+)?)", re.IGNORECASE)


class Choice(NamedTuple):
    """One decision. The first plan is the one that was advised."""

    plans: list[Lesson]
    lot: Lot
    is_control: bool


# The chance of each plan, by its place. It is empty where the log does not hold the policy's
# plan, and None for a decision that does not count.
Chances = dict[int, float] | None
AS_SENT: dict[int, float] = {0: 1.0}  # this very object: the lot itself is the policy
Target = Callable[[Choice], Chances]


def read_target(name: str, deployment: Description) -> Target:
    if name == LOGGED:
        return lambda choice: AS_SENT
    if name in POLICIES:
        return partial(_built_in, name)
    if cap := _CAP.fullmatch(name.strip()):
        return partial(_capped, float(cap[1]))
    if never := _NEVER.fullmatch(name.strip()):
        column, space = deployment.schema.column(never[1]), deployment.space
        axes = {axis for axis, own in zip(space.names, space.columns, strict=True) if own == column}
        return partial(_keeping, lambda plan: axes.isdisjoint(plan.change))
    raise InvalidInputError(
        f"{quote(name)} is not a policy. {suggest(name, [*POLICIES, LOGGED])} "
        "A rule is written never:FEATURE or cost<=NUMBER.",
        "policy",
    )


def _built_in(name: str, choice: Choice) -> Chances:
    lot = choice.lot
    if name == "nearest":
        return {lot.plain: 1.0}
    if name == lot.policy:
        return None if choice.is_control else AS_SENT
    return {lot.wild: 1.0} if name == "random" and lot.wild is not None else {}


def _capped(cap: float, choice: Choice) -> Chances:
    """Whoever has no plan within the cap gets no advice."""
    if min(plan.cost for plan in choice.plans) > cap:
        return None
    return _keeping(lambda plan: plan.cost <= cap, choice)


def _keeping(is_allowed: Callable[[Lesson], bool], choice: Choice) -> Chances:
    """Keep the lot, and move the chance of forbidden plans to the best of the others."""
    plans = choice.plans
    kept = {
        place: plan.chance for place, plan in enumerate(plans) if plan.chance and is_allowed(plan)
    }
    if kept:
        kept[max(kept, key=lambda place: plans[place].expected or 0)] += 1 - sum(kept.values())
    return kept
