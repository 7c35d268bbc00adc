"""The plans that a sample of refused people would get under some rules. Nothing is recorded."""

from collections import Counter
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recourse_bandit.advice.advice import Advice
from recourse_bandit.advice.wording import Wording
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.recommender import Recommender
from recourse_bandit.records.personal import Offer
from recourse_bandit.schema.people import stream_people
from recourse_bandit.schema.schema import Person
from recourse_bandit.schema.settings import LearningSettings, Settings
from recourse_bandit.support.arrays import Floats

PEOPLE, SHOWN = 100, 5
_GENERATED, _ALTERNATIVES, _GRID = 1000, 2, 24


def draft_of(served: Deployment, settings: Settings) -> Deployment:
    """Put other rules around the model in use. A policy that explores would blur their effect."""
    nearest = settings.model_copy(update={"learning": LearningSettings(policy="nearest")})
    return Deployment(nearest, served.population, served.source)


class _Told(NamedTuple):
    advice: Advice
    plans: list[tuple[Offer, str]]  # each in words

    def plan_with(self, column: str | None) -> tuple[Offer | None, str]:
        """Return the first plan that acts on a column, or else the first, or else why none."""
        acting = [plan for plan in self.plans if column in _acts_on(plan[0])]
        return next(iter(acting + self.plans), (None, self.advice.summary))


class Sample:
    """The same people for every draft of the rules, so that only the edits make a difference.

    Its deployments come from `draft_of`.
    """

    def __init__(self, deployment: Deployment) -> None:
        lines, rows = _from_table(deployment)
        self.is_generated = not len(rows)
        if self.is_generated:
            rows = deployment.generate_people(_GENERATED)
        refused = np.flatnonzero(~deployment.model.approves(rows))
        chosen = np.random.default_rng(0).permutation(refused)[:PEOPLE].tolist()
        self._people = [(lines[row] if lines else None, Person(rows[row])) for row in chosen]
        self._before = self._advise(deployment)

    def preview(self, draft: Deployment, column: str | None) -> dict[str, Any]:
        """Show first the plans that act on `column`, then those that changed, then the largest."""
        after, ranked = self._advise(draft), []
        for (line, _), old, new in zip(self._people, self._before, after, strict=True):
            (offer, text), earlier = new.plan_with(column), old.plan_with(column)[1]
            rank = (
                bool(offer and column in _acts_on(offer)),
                text != earlier,
                offer.cost if offer else 0,
            )
            plan = {
                "line": line,
                "status": new.advice.status,
                "urgent": new.advice.urgent if offer else [],
                "text": text,
                "before": earlier if text != earlier else None,
            }
            ranked.append((rank, plan))
        ranked.sort(key=itemgetter(0), reverse=True)
        is_offered = [any(column in _acts_on(plan[0]) for plan in told.plans) for told in after]
        lever = column and self._room(draft, column) | {"offered": sum(is_offered)}
        return {
            "people": len(after),
            "generated": self.is_generated,
            "statuses": _statuses(after),
            "statuses_before": _statuses(self._before),
            "lever": lever,
            "plans": [plan for _, plan in ranked[:SHOWN]],
        }

    def _room(self, draft: Deployment, name: str) -> dict[str, int]:
        """Count those whom a column's own rules let move, and those whose score could so rise."""
        column, movable, rewarded = draft.schema.column(name), 0, 0
        values = draft.rules.grid(column, _GRID) if draft.rules.mutable[column] else np.zeros(0)
        for _, (before, _) in self._people:
            ends = values[draft.rules.reachable(column, before[column], values)]
            if len(ends := ends[ends != before[column]]):
                movable += 1
                rewarded += bool(
                    draft.model.gains(before, np.full(len(ends), column), ends).max() > 0
                )
        return {"movable": movable, "rewarded": rewarded}

    def _advise(self, deployment: Deployment) -> list[_Told]:
        recommender, wording, told = Recommender(deployment, 0), Wording(deployment.settings), []
        for _, person in self._people:
            advice = recommender.advise(person, alternatives=_ALTERNATIVES)
            offers = advice.record.personal.offers if advice.record.personal else []
            texts = [" ".join([wording.plan(offer.steps), *advice.remarks]) for offer in offers]
            told.append(_Told(advice, list(zip(offers, texts, strict=True))))
        return told


def _from_table(deployment: Deployment) -> tuple[list[int], Floats]:
    """Return the lines and people at the top of the table given to `init`, if it is still there."""
    if (path := Path(deployment.settings.data.table or "")).is_file():
        with suppress(InvalidInputError, OSError):
            frame, people, *_ = next(stream_people(path, deployment.schema))
            is_plain = ~np.isin(people.rows, list(people.unseen))
            return frame.index[people.rows[is_plain]].tolist(), people.values[is_plain]
    return [], np.zeros((0, len(deployment.schema)))


def _acts_on(offer: Offer) -> set[str]:
    return {move.feature for move in offer.steps.actions}


def _statuses(told: list[_Told]) -> dict[str, int]:
    counts = Counter(each.advice.status for each in told)
    return {status: counts[status] for status in ("recommended", "partial", "no_action")}
