"""The part of the record that is erased with the person. Values are in the user's own units."""

from typing import Any, NamedTuple

from msgspec import Struct

from recourse_bandit.records.decision import Conduct, Decision, Replacement
from recourse_bandit.schema.features import Value

Values = dict[str, Value]


class Move(Struct, frozen=True, array_like=True):
    feature: str
    before: Value
    after: Value
    is_action: bool  # or else it follows from the actions, or from time


class Steps(Struct, frozen=True, omit_defaults=True):
    moves: list[Move]  # the actions, then what follows
    keep: list[str]  # the features that must stay as they are
    months: int | None = None  # None where no pace in the plan is known
    wait_months: int = 0  # set where the wait is longer than the actions take

    @property
    def actions(self) -> list[Move]:
        return [move for move in self.moves if move.is_action]

    def applied_to(self, values: Values) -> Values:
        return values | {move.feature: move.after for move in self.moves}


class Offer(Struct, frozen=True):
    """One plan: a way to approval or, in a partial answer, toward it."""

    steps: Steps
    cost: float
    improvement_probability: float  # that the person acts and it truly helps
    invalidation_rate: float  # that a roughly followed plan is still refused
    invalidation_method: str
    score_after: float
    prototype: int | None


class Asked(Struct, frozen=True, omit_defaults=True):
    """The limits of one request. `search.read_limits` checks them."""

    fixed: list[str] = []
    ranges: dict[str, Any] | None = None
    max_changes: int | None = None
    max_invalidation: float | None = None
    max_cost: float | None = None
    alternatives: int = 0


NO_LIMITS = Asked()


class Words(Struct, frozen=True):
    """What a person was told, where it cannot be worked out again from the version's settings."""

    summary: str
    reason: str | None
    sentences: list[list[str]]  # for each offer, and each of its moves


class Promise(Struct, frozen=True):
    """A plan that a refused person has carried out, and whose own version would approve them."""

    plan: str
    version: str


class Particulars(Struct, omit_defaults=True):
    values: Values
    score: float
    subject_id: str | None = None
    asked: Asked = NO_LIMITS
    cutoff: float | None = None  # set where the person has a cut-off of their own
    offers: list[Offer] = []  # the advice, then its alternatives
    proved: bool = False  # that no permitted action exists
    best_invalidation_rate: float | None = None  # set where the target was out of reach
    avoids_gaming: bool = False  # approval was in reach, but only by changes that seem idle
    urgent: list[str] = []  # sentences on values that need a clinician first
    doubts: list[str] = []  # and on values that may be slips
    missing: list[str] = []  # unknown values on which a refusal hinges
    replaces: Replacement | None = None  # here `by` names the earlier plan
    words: Words | None = None
    promise: Promise | None = None


class Record(Struct):
    """One decision."""

    decision: Decision
    personal: Particulars | None  # None once erased

    @property
    def id(self) -> str:
        return self.decision.id


class Seen(NamedTuple):
    """What a study reads of one plan."""

    before: Values
    after: Values | None = None  # at the follow-up that counts
    goals: Values | None = None  # of the actions in the option that they took


class FollowUp(Struct, frozen=True, tag="follow_up", tag_field="kind", omit_defaults=True):
    id: str
    observed_at: float
    reported_at: float
    values: Values  # those that were given
    plan: str | None = None  # the one that it was measured against
    conduct: Conduct | None = None


class TrueOutcome(Struct, frozen=True, tag="outcome", tag_field="kind"):
    id: str
    observed_at: float
    reported_at: float
    is_good: bool


News = FollowUp | TrueOutcome
