"""The search where time passes or values follow each other.

It solves the plain problem at a few lengths of plan, and checks each answer with all that follows
from it. It proves that there is no plan only for people who can move no value that pulls another.
"""

from dataclasses import replace

import numpy as np

from recourse_bandit.levers.reach import each_months
from recourse_bandit.models import Model
from recourse_bandit.search.exact.additive import AdditiveSolver
from recourse_bandit.search.exact.answers import IMPOSSIBLE, UNKNOWN, Answers
from recourse_bandit.search.exact.choice import choose
from recourse_bandit.search.exact.options import Options, Question
from recourse_bandit.search.exact.solver import Solver
from recourse_bandit.support.arrays import Bools, Floats

_LENGTHS = 0.25, 0.5, 1  # shares of the horizon


class LinkedSolver(Solver):
    def __init__(self, plain: Solver) -> None:
        self._plain, self.deployment, self.lister = plain, plain.deployment, plain.lister
        self.can_prove = plain.can_prove
        self._links, rules = plain.deployment.consequences, plain.deployment.rules
        self._horizon = rules.horizon if self._links.moved_by_time else 0
        is_read = rules.linear.matrix != 0
        reads_a_clock = is_read[:, self._links.moved_by_time].any(axis=1)
        reads_a_lever = is_read[:, rules.mutable].any(axis=1)
        self._time_eases_rules = bool((reads_a_clock & reads_a_lever).any())

    def pose(self, people: Floats, question: Question) -> Options:
        return self._plain.pose(people, question)

    def solve(
        self, options: Options, model: Model, cautions: Floats | None = None, prove: bool = True
    ) -> Answers:
        answers = Answers.blank(options.before, UNKNOWN)
        linked = self._with_links(options, model, cautions)
        columns = options.spread(options.columns)
        starts = options.spread(options.before[:, options.columns])
        needed = each_months(self.deployment.rules.levers, columns, starts, options.values)
        for months in sorted({0, *(round(share * self._horizon) for share in _LENGTHS)}):
            in_time = linked.without(needed > months) if months else linked
            self._improve(answers, in_time, model, cautions, months)
        if prove:
            self._prove(answers, options, model)
            for person in np.flatnonzero(answers.states == UNKNOWN)[:, None]:
                answers[person] = self.advised(options[person], model)
        return answers

    def _with_links(self, options: Options, model: Model, cautions: Floats | None) -> Options:
        """Bar the moves that fail alone, and add to the others what their consequences gain."""
        if isinstance(self._plain, AdditiveSolver):
            options = self._plain.with_caution(options, cautions)
        columns = options.spread(options.columns)
        is_open = np.isfinite(options.costs) & (options.shifts != 0)
        people, slots = np.nonzero(is_open & self._links.is_linked[columns])
        before = options.before[people]
        actions = before.copy()
        actions[np.arange(len(people)), columns[slots]] = options.values[people, slots]
        plans, is_sound = self._links.after(np.zeros(len(people)), before, actions, options.fixed)
        costs, gains = options.costs.copy(), options.gains.copy()
        costs[people[~is_sound], slots[~is_sound]] = np.inf
        if isinstance(self._plain, AdditiveSolver) and is_sound.any():
            added = model.margins(plans.targets[is_sound]) - model.margins(actions[is_sound])
            gains[people[is_sound], slots[is_sound]] += added
        return replace(options, costs=costs, gains=gains)

    def _later(self, options: Options, months: int) -> Options:
        passed = np.full(len(options), float(months))
        plans, _ = self._links.after(passed, options.before, options.before, options.fixed)
        return replace(options, before=plans.targets)

    def _improve(
        self, answers: Answers, options: Options, model: Model, cautions: Floats | None, months: int
    ) -> None:
        """Take the cheapest plans of this length, where they are cheaper than those known."""
        later = self._later(options, months)
        if isinstance(self._plain, AdditiveSolver):
            found = choose(self.lister, later, 2 * model.boundary - model.margins(later.before))
        else:
            found = self._plain.solve(later, model, cautions, prove=False)
        people = np.flatnonzero(found.found)
        before = options.before[people]
        actions = np.where(self.deployment.rules.mutable, found.actions[people], before)
        waits = np.full(len(people), float(months))
        plans, is_good = self._links.follow(before, actions, waits, options.fixed)
        if is_good.any():
            is_good[is_good] = model.approves(plans.targets[is_good])
        costs = self.deployment.costs.of_plans(before, plans, options.question.cost)
        answers.improve(people[is_good], Answers.of(plans, costs, found.totals[people])[is_good])

    def _prove(self, answers: Answers, options: Options, model: Model) -> None:
        """Mark those for whom the plain problem has no answer at any month, conditions aside."""
        if not self.can_prove or self._time_eases_rules:
            return
        people = np.flatnonzero(~answers.found & ~self._can_pull(options))
        ceilings = np.full(len(options), -np.inf)
        for months in range(self._horizon, -1, -1):
            if len(people):
                plain = self._plain.solve(self._later(options[people], months), model)
                ceilings[people] = np.maximum(ceilings[people], plain.ceilings)
                people = people[plain.states == IMPOSSIBLE]
        answers.states[people], answers.ceilings[people] = IMPOSSIBLE, ceilings[people]

    def _can_pull(self, options: Options) -> Bools:
        pulls = options.spread(self._links.pulling[options.columns])
        return np.asarray((np.isfinite(options.costs) & (options.shifts != 0) & pulls).any(axis=1))
