"""The two waits in a plan's life, each with its own window.

The first ends with a result, or when the person is seen to have carried the plan out. If they
are then approved, the second begins, which ends with their true outcome.
"""

import numpy as np

from recourse_bandit.learning.lessons import to_outcome
from recourse_bandit.learning.timing import Timing
from recourse_bandit.policies.base import Outcome
from recourse_bandit.records.decision import Standing
from recourse_bandit.schema.settings import LearningSettings
from recourse_bandit.support.durations import SECONDS_PER_DAY
from recourse_bandit.support.states import State, join_states, part_of


class Waits:
    def __init__(self, learning: LearningSettings) -> None:
        self.first = Timing(learning.window_days)
        self.second = Timing(learning.outcome_window_days)
        self.outcomes = 0

    @property
    def plans(self) -> int:
        return self.first.until_report.given

    def count(self, given_at: float, standing: Standing, count: int = 1) -> None:
        """Count a plan as it stands, or take it back with -1. `given_at` is in the log's time."""
        if not count:
            return
        at, end = given_at / SECONDS_PER_DAY, to_outcome(standing.report)
        self.first.give(at, count)
        self.outcomes += count * bool(end)
        if first_end := _acted(standing, end) or end:
            self.first.report(at, first_end, count)
        count_second_wait(self.second, standing, count)

    def state(self) -> State:
        parts = join_states(first=self.first.state(), second=self.second.state())
        return {**parts, "outcomes": np.array(self.outcomes)}

    def restore(self, state: State) -> None:
        self.first.restore(part_of(state, "first"))
        self.second.restore(part_of(state, "second"))
        self.outcomes = int(state["outcomes"])


def count_second_wait(timing: Timing, standing: Standing, count: int) -> None:
    # Someone who finished a partial plan has no loan, so their silence says nothing of delay.
    if not (count and standing.conduct and standing.conduct.is_approved):
        return
    end = to_outcome(standing.report)
    if acted := _acted(standing, end):
        timing.give(acted.observed_at, count)
        if end:
            timing.report(acted.observed_at, end, count)


def _acted(standing: Standing, end: Outcome | None) -> Outcome | None:
    """Return the follow-up that showed the plan done, as the success that ends the first."""
    conduct = standing.conduct
    if not (conduct and conduct.outcome_due):
        return None
    seen, heard = conduct.observed_at / SECONDS_PER_DAY, conduct.reported_at / SECONDS_PER_DAY
    if end and (end.observed_at < seen or end.reported_at < heard):  # the outcome came first
        return None
    return Outcome("improved", seen, heard)
