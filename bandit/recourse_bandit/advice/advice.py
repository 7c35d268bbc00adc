"""An answer: a view of a record, whose sentences are worked out when they are first read."""

from typing import Any, NamedTuple

from recourse_bandit.advice.wording import REPLACED, Change, Wording, said
from recourse_bandit.records.decision import Status
from recourse_bandit.records.personal import Offer, Particulars, Record

_ERASED = "This person's values have been erased."
_KEPT_THEIR_SIDE = (
    "This person has carried out their plan, and the earlier version that gave it would approve "
    "them. Consider honouring it."
)


class Option(NamedTuple):
    """One plan. `records.personal.Offer` and `Steps` explain the fields."""

    changes: list[Change]
    keep: list[str]
    months: int | None
    wait_months: int
    cost: float
    improvement_probability: float
    invalidation_rate: float
    invalidation_method: str
    score_after: float
    prototype: int | None

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"changes": [change.to_json() for change in self.changes]}


class Progress(NamedTuple):
    """How far one action of a plan has come. A wait has no feature, and counts months."""

    feature: str | None
    before: Any
    after: Any
    now: Any
    share: float  # from 0 to 1

    def to_json(self) -> dict[str, Any]:
        ends = {"from": self.before, "to": self.after, "now": self.now}
        return {"feature": self.feature, **ends, "share": self.share, "done": self.share == 1}


_NO_OPTION = dict.fromkeys(Option._fields)


class Advice:
    """`wording` is that of the record's version. A record that holds its own words needs none.

    For someone who holds a plan, the record shows what is left of it, and `progress` the rest.
    """

    def __init__(
        self,
        record: Record,
        wording: Wording | None,
        progress: list[Progress] | None = None,
        held_plan: str | None = None,  # the plan that the person held, and that still stands
        lapsed: str | None = None,  # why the present version would not honour this plan
    ) -> None:
        self.record, self._wording = record, wording
        self.progress, self.held_plan, self.lapsed = progress, held_plan, lapsed
        self.id, self.version = record.decision.id, record.decision.version
        self.status: Status = record.decision.status
        self._personal = personal = record.personal or Particulars({}, float("nan"))
        self.score, self.cutoff, self.proved = personal.score, personal.cutoff, personal.proved
        self.urgent, self.missing = personal.urgent, personal.missing
        self.best_invalidation_rate = personal.best_invalidation_rate
        self._options: list[Option] | None = None if personal.offers else []

    def __repr__(self) -> str:
        return f"Advice(id={self.id!r}, status={self.status!r}, summary={self.summary!r})"

    @property
    def options(self) -> list[Option]:
        """The advice, then its alternatives."""
        if self._options is None:
            self._options = [self._option(*each) for each in enumerate(self._personal.offers)]
        return self._options

    @property
    def summary(self) -> str:
        personal = self._personal
        if personal.words or not (self._wording and self.record.personal):
            return personal.words.summary if personal.words else _ERASED
        return self._wording.summary(self.status, personal, self.changes)

    @property
    def reason(self) -> str | None:
        """Why there is no action, or none as robust as was sought."""
        personal = self._personal
        if personal.words or not (self._wording and self.record.personal):
            return personal.words.reason if personal.words else None
        return self._wording.reason(self.status, personal)

    @property
    def remarks(self) -> list[str]:
        """What holds beside any plan, such as a value to show to a clinician."""
        if self._personal.words or not (self._wording and self.record.personal):
            return []
        return self._wording.remarks(self._personal, self.changes)

    @property
    def warnings(self) -> list[str]:
        return self.urgent + self._personal.doubts

    @property
    def replaces(self) -> dict[str, str] | None:
        """The earlier plan whose place this answer takes, and why."""
        if (earlier := self._personal.replaces) is None:
            return None
        return {"id": earlier.by, "reason": earlier.reason, "sentence": REPLACED[earlier.reason]}

    @property
    def earlier_version_approves(self) -> dict[str, str] | None:
        """The plan that this refused person has carried out, which the owner may want to honour."""
        if (promise := self._personal.promise) is None:
            return None
        return {"id": promise.plan, "version": promise.version, "sentence": _KEPT_THEIR_SIDE}

    @property
    def changes(self) -> list[Change]:
        return self.options[0].changes if self.options else []

    @property
    def keep(self) -> list[str]:
        return self.options[0].keep if self.options else []

    @property
    def alternatives(self) -> list[Option]:
        return self.options[1:]

    @property
    def months(self) -> int | None:
        return self._first.steps.months if self._first else None

    @property
    def cost(self) -> float | None:
        return self._first.cost if self._first else None

    @property
    def improvement_probability(self) -> float | None:
        return self._first.improvement_probability if self._first else None

    @property
    def invalidation_rate(self) -> float | None:
        return self._first.invalidation_rate if self._first else None

    @property
    def score_after(self) -> float | None:
        return self._first.score_after if self._first else None

    def to_json(self) -> dict[str, Any]:
        progress, options = self.progress, self.options
        return {
            "id": self.id,
            "status": self.status,
            "summary": self.summary,
            **(options[0].to_json() if options else _NO_OPTION | {"changes": [], "keep": []}),
            "alternatives": [*map(Option.to_json, options[1:])],
            "reason": self.reason,
            "proved": self.proved,
            "best_invalidation_rate": self.best_invalidation_rate,
            "score": self.score if self.record.personal else None,
            "cutoff": self.cutoff,
            "version": self.version,
            "warnings": self.warnings,
            "urgent": self.urgent,
            "missing": self.missing,
            "remarks": self.remarks,
            "progress": None if progress is None else [each.to_json() for each in progress],
            "held_plan": self.held_plan,
            "replaces": self.replaces,
            "lapsed": self.lapsed,
            "earlier_version_approves": self.earlier_version_approves,
        }

    @property
    def _first(self) -> Offer | None:
        return self._personal.offers[0] if self._personal.offers else None

    def _option(self, number: int, offer: Offer) -> Option:
        steps, words = offer.steps, self._personal.words
        if words or self._wording is None:
            changes = list(map(said, steps.moves, words.sentences[number] if words else ()))
        else:
            changes = self._wording.changes(steps)
        return Option(
            changes,
            steps.keep,
            steps.months,
            steps.wait_months,
            offer.cost,
            offer.improvement_probability,
            offer.invalidation_rate,
            offer.invalidation_method,
            offer.score_after,
            offer.prototype,
        )
