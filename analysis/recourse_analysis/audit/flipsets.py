"""One person's cheapest actions, each with a different set of changed features."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from recourse_bandit.advice.steps import StepReader
from recourse_bandit.advice.wording import Change, Wording
from recourse_bandit.search import Limits
from recourse_bandit.search.exact.answers import FOUND, STATUSES, UNKNOWN, Answers
from recourse_bandit.search.exact.options import Options
from recourse_bandit.search.exact.search import sturdier
from recourse_bandit.search.exact.solver import Solver
from recourse_bandit.search.robustness import Rate, invalidation_rate, noise_of
from recourse_bandit.support.arrays import Bools, Floats

Sets = Literal["minimal", "distinct", "exclusive"]
MOST_ITEMS = 20
_TURNS_PER_ITEM = 12


class Item(NamedTuple):
    changes: list[Change]
    keep: list[str]  # the features that must stay as they are
    months: int | None
    wait_months: int
    cost: float
    score: float  # the model's, after the changes
    invalidation_rate: float

    def to_json(self) -> dict[str, Any]:
        return {
            "changes": [change.to_json() for change in self.changes],
            "keep": self.keep,
            "months": self.months,
            "wait_months": self.wait_months,
            "cost": round(self.cost, 6),
            "score_after": round(self.score, 4),
            "invalidation_rate": round(self.invalidation_rate, 4),
        }


@dataclass(frozen=True)
class Flipset:
    status: str  # found, impossible, unknown or already_favourable
    score: float
    items: list[Item]  # cheapest first
    reason: str | None = None  # why there are none
    is_fragile: bool = False  # actions exist, but none was found that meets the invalidation target

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "score": round(self.score, 4),
            "items": [item.to_json() for item in self.items],
            "reason": self.reason,
        }


class _Branch(NamedTuple):
    """The cheapest action among those that leave some features alone and change some others."""

    rank: tuple[float, float, int]
    answer: Answers
    stay: Bools
    move: Bools


class FlipsetSearch:
    """Splits the actions into branches that leave out the sets already listed, cheapest first."""

    def __init__(
        self,
        solver: Solver,
        person: Options,
        limits: Limits,
        sets: Sets,
        wording: Wording,
        steps: StepReader,
    ) -> None:
        self._solver, self._person, self._limits, self._sets = solver, person, limits, sets
        self._before, self._wording, self._steps = person.before[0], wording, steps
        self._branches: list[_Branch] = []
        self._pushed = 0
        self.cheapest = solver.solve(person, limits.model)

    def status(self, items: list[Item]) -> str:
        state = self.cheapest.states.item()
        return STATUSES[UNKNOWN if state == FOUND and not items else state]

    def items(self, count: int) -> list[Item]:
        nothing = np.zeros(len(self._before), dtype=np.bool_)
        self._push(self.cheapest, nothing[None], nothing[None])
        items: list[Item] = []
        listed: list[Bools] = []
        for _ in range(_TURNS_PER_ITEM * count):
            if not self._branches:
                break
            branch = heapq.heappop(self._branches)
            target = branch.answer.targets[0]
            changed = np.abs(branch.answer.actions[0] - self._before) > 0
            within = [each for each in listed if not (each & ~changed).any()]
            if within and self._sets == "minimal":
                self._split(branch, min(within, key=np.sum))
            elif (rate := self._rate(target)).bound > self._limits.max_invalidation:
                self._strengthen(branch)
            else:
                items.append(self._item(branch.answer, rate))
                listed.append(changed)
                if len(items) == count:
                    break
                self._split(branch, changed)
        return sorted(items, key=lambda item: round(item.cost, 11))

    def _split(self, branch: _Branch, used: Bools) -> None:
        parts = list(self._parts(branch.stay, branch.move, used))
        if parts:
            stay, move = map(np.array, zip(*parts, strict=True))
            copies = self._person[np.zeros(len(parts), dtype=np.int64)]
            options = copies.narrowed(stay=stay, move=move)
            self._push(self._solver.solve(options, self._limits.model, prove=False), stay, move)

    def _parts(self, stay: Bools, move: Bools, used: Bools) -> Iterator[tuple[Bools, Bools]]:
        """Cover the branch, less the actions that `used` rules out, with parts that do not meet."""
        if self._sets == "exclusive":
            yield stay | used, move
            return
        single = np.eye(len(used), dtype=np.bool_)
        for j in np.flatnonzero(used & ~move):
            yield stay | single[j], move
            move = move | single[j]
        if self._sets == "distinct":
            for j in np.flatnonzero(self._solver.deployment.rules.mutable & ~used & ~stay):
                yield stay, move | single[j]
                stay = stay | single[j]

    def _strengthen(self, branch: _Branch) -> None:
        options = self._person.narrowed(stay=branch.stay, move=branch.move)
        answers = sturdier(self._solver, options, self._limits)
        for place in answers.costs.argsort(kind="stable")[:, None]:
            if self._rate(answers.targets[place[0]]).bound <= self._limits.max_invalidation:
                self._push(answers[place], branch.stay[None], branch.move[None])
                return

    def _push(self, answers: Answers, stay: Bools, move: Bools) -> None:
        for row in np.flatnonzero(answers.found).tolist():
            self._pushed += 1
            rank = round(answers.costs.item(row), 11), answers.totals.item(row), self._pushed
            branch = _Branch(rank, answers[row : row + 1], stay[row], move[row])
            heapq.heappush(self._branches, branch)

    def _rate(self, target: Floats) -> Rate:
        deployment = self._solver.deployment
        noise = noise_of(self._before, target, deployment.precision, deployment.scatter)
        return invalidation_rate(self._limits.model, target, noise, self._limits.max_invalidation)

    def _item(self, answer: Answers, rate: Rate) -> Item:
        model = self._limits.model
        score = model.scores(model.margins(answer.targets)).item()
        steps = self._steps.read(self._before, answer.plans, 0)
        said = self._wording.changes(steps), steps.keep, steps.months, steps.wait_months
        return Item(*said, answer.costs.item(), score, rate.estimate)
