"""The policy's bookkeeping: which cases it holds, and when it brings its beliefs up to date."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from recourse_bandit.arrays import Floats
from recourse_bandit.delay_curve import RESULTS, DelayCurve, DelayLog
from recourse_bandit.drift import DriftWatch
from recourse_bandit.policies.base import Candidates, Decision, Outcome, Setting, State
from recourse_bandit.policies.options import require_within
from recourse_bandit.policies.otf_bayes.case import EMPTY, SILENT
from recourse_bandit.policies.otf_bayes.memory import (
    NEXT,
    OLDEST,
    admit,
    doubled,
    new_memory,
    read_silence,
    review,
)
from recourse_bandit.policies.otf_bayes.own import new_own, weigh_views
from recourse_bandit.policies.otf_bayes.rating import describe, rate_cases
from recourse_bandit.policies.otf_bayes.shared import new_shared, solve
from recourse_bandit.states import join_states, part_of

Q = np.array([0.6, 10, 0.3, 0.85, 2, 0, 0, 0])
_LONGEST_PAUSE = 96  # events between two refreshes
_STRAGGLERS = 0.02  # the share of successes that may come after their case is forgotten
_LONGEST_WAIT = 20  # windows for which silence can keep a case in memory
_KEPT_AFTER_DRIFT = 150  # what came before counts as this many cases at most
_JUDGED_AT_ONCE = range(32, 512)


@dataclass
class _Progress:
    now: float = 0
    refreshed_at: float = 0
    refreshes: float = 0
    outcomes: float = 0
    debt: float = 0  # the beliefs are refreshed when this reaches 1
    level_weight: float = 0  # the chance that prototypes settle the outcome
    typical_delay: float = 0
    patience: float = 0  # the age at which a silent case may be forgotten
    straggler_room: float = 0
    judged: float = 0  # the first case that the drift watch has not seen


class OtfBayes:
    """See docs/learner.md. `optimism` scales exploration; `memory` is the settled cases kept."""

    def __init__(self, setting: Setting, optimism: float = 1, memory: float = 16_384) -> None:
        require_within("optimism", optimism, 0, 1.4)
        require_within("memory", memory, 64, 2**22)
        self._setting, self._optimism, self._size = setting, float(optimism), int(memory)
        self.delays, self.drift = DelayLog(setting.window), DriftWatch()
        self.shared, self._own = new_shared(setting.change_width), new_own(setting.prototypes)
        self._memory = new_memory(self._size)
        self._numbers: dict[int, int] = {}  # of the cases in memory, by key
        self._progress = _Progress()
        # Solving takes the cube of the number of weights, so a wide table does it less often.
        self._slowness = max(1, (len(self.shared.pull) / 120) ** 2)
        self._refresh()

    def rate(self, candidates: Candidates, rng: Generator) -> Floats:
        return self._rate(candidates, 0, len(candidates.cost), self._optimism)

    def chance(self, candidates: Candidates, row: int) -> float:
        return self._rate(candidates, row, row + 1, 0.0).item()

    def record(self, decision: Decision) -> None:
        progress = self._progress
        self.delays.give(decision.at)
        progress.straggler_room = min(
            progress.straggler_room + _STRAGGLERS, _STRAGGLERS * self._size
        )
        number = self._admit(decision)
        # Outcomes come in batches. Only between them is it known who is still silent.
        if curve := self._advance(number, decision.at, number):
            self._watch_for_drift(curve)

    def learn(self, decision: Decision, outcome: Outcome) -> None:
        progress = self._progress
        self.delays.report(decision.at, outcome.reported_at - decision.at, outcome.result)
        number = self._numbers.get(decision.key)
        if number is None:
            # Its silent peers are forgotten too, so many of these would make success look common.
            if progress.straggler_room < 1:
                return
            progress.straggler_room -= 1
            number = self._admit(decision)
        self._case(number)["result"] = RESULTS.index(outcome.result)
        progress.outcomes += 1
        self._advance(number, outcome.reported_at, progress.outcomes)

    def withdraw(self, decision: Decision, outcome: Outcome | None) -> None:
        if outcome:
            self.delays.report(decision.at, outcome.reported_at - decision.at, outcome.result, -1)
        self.delays.give(decision.at, -1)
        number = self._numbers.pop(decision.key, None)
        if number is not None:
            self._case(number)["result"] = EMPTY
            self._advance(number, decision.at, min(self._progress.outcomes, len(self._numbers)))

    def state(self) -> State:
        return join_states(
            delays=self.delays.state(),
            drift=self.drift.state(),
            progress={"figures": np.array(astuple(self._progress), dtype=np.float64)},
            shared=_arrays(self.shared),
            own=_arrays(self._own),
            memory=_arrays(self._memory),
        )

    def restore(self, state: State) -> None:
        self.delays.restore(part_of(state, "delays"))
        self.drift.restore(part_of(state, "drift"))
        self._progress = _Progress(*state["progress.figures"].tolist())
        self.shared = _restored(self.shared, part_of(state, "shared"))
        self._own = _restored(self._own, part_of(state, "own"))
        self._memory = _restored(self._memory, part_of(state, "memory"))
        numbers = np.arange(self._memory.marks[OLDEST], self._memory.marks[NEXT])
        numbers = numbers[self._memory.cases["result"].take(numbers, mode="wrap") != EMPTY]
        keys = self._memory.cases["key"].take(numbers, mode="wrap")
        self._numbers = dict(zip(keys.tolist(), numbers.tolist(), strict=True))

    def _rate(self, candidates: Candidates, first: int, last: int, optimism: float) -> Floats:
        _, context, baseline, prototype, change, _, follow, score, prior, _ = candidates
        cases = describe(context, baseline, prototype, change, follow, score, prior, first, last)
        return rate_cases(self.shared, self._own, self._progress.level_weight, cases, optimism, Q)

    def _case(self, number: int) -> Any:
        return self._memory.cases[number % len(self._memory.cases)]

    def _admit(self, decision: Decision) -> int:
        number = self._memory.marks.item(NEXT)
        for _ in range(2):  # two out for one in, so that the memory shrinks back after a rush
            self._forget_oldest(number)
        if number - self._memory.marks.item(OLDEST) == len(self._memory.cases):
            self._memory = doubled(self._memory)
        key, at, context, baseline, prototype, change, _, follow, score, prior = decision
        admit(
            self._memory.cases, number, key, float(at), context, baseline, prototype, change,
            follow, score, prior,
        )  # fmt: skip
        self._numbers[key] = number
        self._memory.marks[NEXT] = number + 1
        return number

    def _forget_oldest(self, next_number: int) -> None:
        number, progress = self._memory.marks.item(OLDEST), self._progress
        if next_number - number < self._size:
            return
        case = self._case(number)
        if case["result"] == SILENT and progress.now - case["at"] <= progress.patience:
            return
        if case["result"] != EMPTY:
            self._numbers.pop(int(case["key"]), None)
            case["result"] = EMPTY
            review(self._memory, self.shared, self._own, progress.now, number, False)
        self._memory.marks[OLDEST] = number + 1

    def _advance(self, number: int, at: float, seen: float) -> DelayCurve | None:
        """Count a case's news. Refresh the beliefs once it has added enough to the `seen`."""
        progress = self._progress
        progress.now = max(progress.now, float(at))
        refits = review(self._memory, self.shared, self._own, progress.now, number, True)
        news = max(1 / (1 + seen / 8), 1 / _LONGEST_PAUSE) + refits / 1024
        progress.debt += news / self._slowness
        leapt = progress.now - progress.refreshed_at > 2 * progress.typical_delay
        return self._refresh() if progress.debt >= (0.1 if leapt else 1) else None

    def _refresh(self) -> DelayCurve:
        progress, window = self._progress, self._setting.window
        curve = self.delays.curve(progress.now)
        read_silence(self._memory, curve)
        typical, longest = curve.quantile(np.array([0.5, 1 - _STRAGGLERS])).tolist()
        progress.typical_delay = max(min(typical, window), window / 4)
        progress.patience = min(max(longest, window), _LONGEST_WAIT * window)
        rng = default_rng([self._setting.seed, int(progress.refreshes)])
        progress.level_weight = weigh_views(self._own, solve(self.shared, rng))
        progress.refreshed_at, progress.debt = progress.now, 0
        progress.refreshes += 1
        return curve

    def _watch_for_drift(self, curve: DelayCurve) -> None:
        """Set the cases that are old enough to have told, in order, against today's beliefs."""
        progress, (cases, marks, *_) = self._progress, self._memory
        first = max(int(progress.judged), marks.item(OLDEST))
        numbers = np.arange(first, min(first + _JUDGED_AT_ONCE.stop, marks[NEXT])) % len(cases)
        ages = progress.now - cases["at"][numbers]
        ripe = int(np.logical_and.accumulate(ages > curve.quantile(0.8)).sum())
        if ripe < _JUDGED_AT_ONCE.start:
            return
        progress.judged, batch = first + ripe, cases.take(numbers[:ripe])
        expected = rate_cases(self.shared, self._own, progress.level_weight, batch, 0.0, Q)
        expected *= curve.distribution()[np.searchsorted(curve.delays, ages[:ripe], "right") - 1]
        errors = (batch["result"] == RESULTS.index("improved")) - expected
        if since := self.drift.watch(errors[batch["result"] != EMPTY], progress.now):
            outdated = np.arange(marks[OLDEST], first + ripe - since) % len(cases)
            weights = cases["weight"][outdated]
            scale = _KEPT_AFTER_DRIFT / max(weights.sum(), 2 * _KEPT_AFTER_DRIFT)
            cases["weight"][outdated] = weights * scale


def _arrays(part: Any) -> State:
    fields = part._asdict().items()
    return {name: value.copy() for name, value in fields if isinstance(value, np.ndarray)}


def _restored(part: Any, arrays: State) -> Any:
    return part._replace(**{name: value.copy() for name, value in arrays.items()})
