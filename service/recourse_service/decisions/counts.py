"""Counts of decisions and outcomes, kept as the log grows so that reading them is always quick."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import tzinfo
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from recourse_analysis.groups import OTHER
from recourse_bandit.records.decision import RESULTS, Decision, Standing
from recourse_bandit.records.events import Decided, Event, Revised
from recourse_bandit.records.identity import day_of

HOUR = 3600
COUNTS = (
    *("recommended", "partial", "avoids_gaming", "already_favourable", "no_action"),
    *("awaiting_outcome", "replaced", *RESULTS),
)
# Each person counts once in these: by their first decision, or else by their first plan.
REFUSED, PLANNED = "refused", "planned"
PEOPLE, REACHING, TIMED = "people", "reaching", "timed"  # who were really given advice
_MOST_GROUPS = 200


class Tally:
    name = "tally"

    def __init__(self, zone: tzinfo) -> None:
        self._zone, self.fingerprint = zone, f"3/{zone}"
        self.totals: Counter[str] = Counter()
        self.by_month: dict[str, Counter[str]] = defaultdict(Counter)  # of the decision
        self.by_group: dict[str, dict[str, Counter[str]]] = defaultdict(dict)  # by column first
        self.open_by_hour: Counter[int] = Counter()  # by the hour in which their window closes

    def apply(self, event: Event) -> None:
        if not isinstance(event, Decided | Revised):
            return
        decision = event.decision
        changes = _counted(decision, decision.standing)
        if isinstance(event, Revised):
            for name, count in _counted(decision, event.before).items():
                changes[name] = changes.get(name, 0) - count
        counters = [self.totals, self.by_month[_month_of(decision.at, self._zone)]]
        if decision.group:
            groups, group = self.by_group[decision.group[0]], decision.group[1]
            has_room = group in groups or len(groups) < _MOST_GROUPS
            counters.append(groups.setdefault(group if has_room else OTHER, Counter()))
        for counter in counters:
            for name, count in changes.items():
                if count:
                    counter[name] += count
        if decision.deadline is not None:
            self.open_by_hour[int(decision.deadline // HOUR)] += changes.get("pending", 0)

    def months(self, now: float) -> list[dict[str, Any]]:
        """Return the counts of every month since the first decision, empty ones too."""
        if not self.by_month:
            return []
        first, present = np.array([min(self.by_month), _month_of(now, self._zone)], "M8[M]")
        # A decision from a clock that ran ahead brings no empty months with it.
        months = sorted({*map(str, np.arange(first, present + 1)), *self.by_month})
        return [{"month": each, **counts(self.by_month.get(each, Counter()))} for each in months]

    def snapshot(self) -> bytes:
        open_by_hour = [pair for pair in self.open_by_hour.items() if pair[1]]
        return orjson.dumps([self.totals, self.by_month, self.by_group, open_by_hour])

    def restore(self, snapshot: bytes) -> None:
        totals, by_month, by_group, open_by_hour = orjson.loads(snapshot)
        self.totals, self.open_by_hour = Counter(totals), Counter(dict(open_by_hour))
        self.by_month.update({month: Counter(found) for month, found in by_month.items()})
        for column, groups in by_group.items():
            self.by_group[column] = {group: Counter(found) for group, found in groups.items()}


@lru_cache(maxsize=16)  # the decisions of one batch share their moment
def _month_of(moment: float, zone: tzinfo) -> str:
    return day_of(moment, zone).isoformat()[:7]


def _counted(decision: Decision, standing: Standing) -> dict[str, Any]:
    trial, is_first = decision.trial, not decision.is_return
    if trial is None:
        return {decision.status: 1, REFUSED: is_first and decision.status == "no_action"}
    found: dict[str, Any] = {
        "recommended": 1,
        "partial": decision.status == "partial",
        "avoids_gaming": trial.avoids_gaming,
        standing.stage: 1,
    }
    if standing.counts and not trial.is_repeat:
        cost, months = trial.options[0].cost, trial.months
        found |= {PEOPLE: 1, REFUSED: is_first, PLANNED: is_first, "cost": cost, "cost²": cost**2}
        found[REACHING] = decision.status == "recommended"
        if months is not None:
            found |= {TIMED: 1, "months": months, "months²": months**2}
    return found


def large_groups(groups: Mapping[str, Counter[str]], size: str, smallest: int) -> list[str]:
    """Return the groups that can be shown, by the count of people named `size`."""
    sizes = {group: counter[size] for group, counter in groups.items()}
    large = sorted((group for group in sizes if sizes[group] >= smallest), key=sizes.__getitem__)
    small = [group for group in sizes if sizes[group] < smallest]
    # The totals less the groups shown would give away a small remainder.
    has_remainder = any(sizes[group] or groups[group]["recommended"] for group in small)
    return large[1:] if has_remainder and sum(map(sizes.__getitem__, small)) < smallest else large


def counts(counter: Counter[str]) -> dict[str, int]:
    return {name: counter[name] for name in COUNTS}
