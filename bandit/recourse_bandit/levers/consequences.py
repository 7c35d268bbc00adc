"""What follows from a plan's actions: time passes, and linked values move."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.levers.formulas import INSTRUCTION, Formula, Program
from recourse_bandit.levers.playing import (
    CLOCK,
    CONDITION,
    FORMULA,
    KNOCK_ON,
    LINK,
    Machine,
    describe_link,
    play_out,
)
from recourse_bandit.levers.rules import Rules
from recourse_bandit.population.marginals import Marginal
from recourse_bandit.schema.schema import Schema
from recourse_bandit.support.arrays import Bools, Floats, Ints


class Plans(NamedTuple):
    """Several plans. Where nothing follows from actions, `targets` is `actions` itself."""

    actions: Floats  # (plans, features): the person with only their own changes made
    waits: Floats  # the months that they wait, where that is longer than the actions take; else 0
    targets: Floats  # the person once all has followed

    def take(self, rows: Ints | slice) -> "Plans":
        if isinstance(rows, slice):
            return Plans(self.actions[rows], self.waits[rows], self.targets[rows])
        actions = self.actions.take(rows, 0)  # three times as quick as indexing
        targets = actions if self.targets is self.actions else self.targets.take(rows, 0)
        return Plans(actions, self.waits[rows], targets)


class Consequences:
    """`knock_on` holds estimated effects: a cause, an effect, and what a unit of the one adds."""

    def __init__(
        self,
        schema: Schema,
        marginals: Sequence[Marginal],
        rules: Rules,
        knock_on: Sequence[tuple[str, str, float]] = (),
    ) -> None:
        features, columns = schema.features, np.arange(len(schema))
        self.may_respond = np.array([each.may_respond for each in features])
        causes: dict[int, list[tuple[int, float]]] = {}
        for cause, effect, per_unit in knock_on:
            if {cause, effect} <= schema.columns.keys() and self.may_respond[
                schema.columns[effect]
            ]:
                causes.setdefault(schema.columns[effect], []).append(
                    (schema.columns[cause], per_unit)
                )
        self.has_knock_on = bool(causes)
        formulas = {
            j: Formula(text, schema, f"features.{feature.name}.follows", feature)
            for j, feature in enumerate(features)
            if (text := feature.settings.follows)
        }
        conditions = {
            j: Formula(text, schema, f"features.{feature.name}.only_if")
            for j, feature in enumerate(features)
            if (text := feature.settings.only_if) and rules.mutable[j]
        }
        moving = [j for j in range(len(schema)) if j not in schema.frozen]
        clocks = [j for j in moving if features[j].settings.role == "clock"]
        lapsing = [j for j in moving if j in formulas and formulas[j].reads_time]
        # No one is told to wait just to grow older, so age passes only beside another clock.
        self._birthday = np.zeros(len(schema))
        if not lapsing and all(features[j].settings.protected for j in clocks):
            self._birthday[clocks] = [features[j].settings.pace for j in clocks]
            self._birthday *= np.ceil(rules.horizon / 12)
            clocks = []
        self.only_age_passes = bool(self._birthday.any())
        self.moved_by_time = clocks + lapsing
        # The levers that take another value along, and those with any link or condition.
        inputs = [j for each in formulas.values() for j in each.inputs]
        inputs += [j for each in causes.values() for j, _ in each]
        self.pulling = rules.mutable & np.isin(columns, inputs)
        self.is_linked = self.pulling | np.isin(columns, list(conditions))
        self.are_none = not (self.moved_by_time or self.is_linked.any())

        steps: list[tuple[int, int, Formula | None]] = [(CLOCK, j, None) for j in clocks]
        steps += [(KNOCK_ON, j, None) for j in causes]
        steps += [(FORMULA, j, formulas[j]) for j in _in_order(formulas, schema)]
        steps += [(CONDITION, j, condition) for j, condition in conditions.items()]
        program: Program = []
        links = [
            describe_link(
                kind,
                j,
                features[j],
                marginals[j],
                formula,
                program,
                causes[j] if kind == KNOCK_ON else (),
            )
            for kind, j, formula in steps
        ]
        parts = np.array(links, LINK), np.array(program, INSTRUCTION)
        self.machine: Machine = (*parts, rules.levers, rules.tables, rules.ties)
        self._none_fixed = np.zeros(len(schema), dtype=np.bool_)

    def follow(
        self, before: Floats, actions: Floats, waits: Floats, fixed: Sequence[int] = ()
    ) -> tuple[Plans, Bools]:
        """Return the plans that these actions make, and which of them can be advised.

        `before` is one row, or one for each plan. Actions that take time let it pass too. A plan
        fails if it would move a frozen or `fixed` value, or one against its direction.
        """
        if self.are_none:
            return Plans(actions, waits, actions), np.ones(len(actions), dtype=np.bool_)
        *plans, is_sound = play_out(self.machine, before, actions, waits, self.mask(fixed), True)
        return Plans(*plans), is_sound

    def after(
        self, months: Floats, before: Floats, actions: Floats, fixed: Sequence[int] = ()
    ) -> tuple[Plans, Bools]:
        """Do as `follow` does, but let exactly `months` pass."""
        *plans, is_sound = play_out(self.machine, before, actions, months, self.mask(fixed), False)
        return Plans(*plans), is_sound

    def aged(self, before: Floats) -> Floats:
        """Return a person as old as they may be when a plan ends, where `only_age_passes`."""
        return before + self._birthday

    def mask(self, fixed: Sequence[int]) -> Bools:
        return np.isin(np.arange(len(self._none_fixed)), fixed) if fixed else self._none_fixed


def _in_order(formulas: dict[int, Formula], schema: Schema) -> list[int]:
    """Put each linked value after those that it reads."""
    needs = {j: formula.inputs & formulas.keys() for j, formula in formulas.items()}
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = " and ".join(dict.fromkeys(schema.names[j] for j in error.args[1]))
        raise InvalidInputError(
            f"The formulas of {circle} follow each other. Remove one `follows`.", "features"
        ) from None
