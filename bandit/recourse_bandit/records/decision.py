"""The lasting part of a decision. It holds no feature value and no subject id, so it can stay
when a person is erased. Times are seconds since the Unix epoch.
"""

from typing import Literal, get_args

from msgspec import Struct

Status = Literal["recommended", "partial", "already_favourable", "no_action"]
Result = Literal["improved", "not_improved", "not_followed", "not_shown", "failed_check"]
RESULTS: tuple[Result, ...] = get_args(Result)
# `awaiting_outcome`: the person has acted and is approved, and the true outcome is still to come.
State = Literal[
    "pending", "expired", "awaiting_outcome", "replaced", "already_favourable", "no_action", Result
]
Reason = Literal["new_limits", "no_longer_possible", "asked_for_another", "corrected"]
ACTED_SHARE = 0.5  # whoever has come this far with a plan has acted on it
_CLEARLY_FURTHER = 0.2  # by this share, another option overrules the one that was picked


class Lesson(Struct, frozen=True, array_like=True, omit_defaults=True):
    """One plan as the learner sees it. `policies.base.Candidates` explains the first fields."""

    change: dict[str, float]  # by axis. A switch of category names only where it leads
    cost: float
    follow: float
    prior: float
    prototype: int = -1
    chance: float | None = None  # that the lot fell on it; None where that was not logged
    expected: float | None = None  # the learner's chance of `improved`, at the time
    lift: float = 0.0  # log odds by which it was thought to suit this person better than most


class Trial(Struct, frozen=True, omit_defaults=True):
    """What the learner needs of a decision that gave advice."""

    space: str  # names the prototypes and axes that `prototype` and `context` refer to
    context: list[float]
    baseline: float
    options: list[Lesson]  # the advice, then its alternatives
    control: bool | None = None  # whether it fell in the control share, if there is one
    is_repeat: bool = False  # whether the person had a plan before
    months: int | None = None  # how long the advice should take
    avoids_gaming: bool = False  # whether only changes that seem idle led to approval


class Report(Struct, frozen=True):
    result: Result
    observed_at: float
    reported_at: float


class Conduct(Struct, frozen=True, omit_defaults=True):
    """What a follow-up showed that the person had done."""

    observed_at: float
    reported_at: float
    shares: list[float]  # how far each option was carried out, from 0 to 1
    done: dict[str, float] = {}  # the shifts really made, on the axes that were advised
    other: dict[str, float] = {}  # large shifts of other levers, by someone who did not act
    is_approved: bool = False
    is_overdue: bool = False  # the plan's time has run out, and they have hardly moved
    idle_at: float | None = None  # when they were last seen not to have acted
    outcome_due: float | None = None  # set once the plan has done all that it can

    @property
    def has_acted(self) -> bool:
        return max(self.shares) >= ACTED_SHARE


class Fate(Struct, frozen=True):
    """The person's true outcome, whether or not they acted."""

    is_good: bool
    observed_at: float
    reported_at: float


class Replacement(Struct, frozen=True):
    by: str  # the later decision
    reason: Reason


class Standing(Struct, frozen=True, omit_defaults=True):
    """All that has been heard of a plan."""

    told: Report | None = None  # by the decision's id. It wins over what is worked out
    picked: int | None = None
    conduct: Conduct | None = None
    fate: Fate | None = None
    replaced: Replacement | None = None

    @property
    def option(self) -> int | None:
        """The option that the person took. What they did counts for more than what they chose."""
        conduct = self.conduct
        if conduct is None or not conduct.has_acted:
            return self.picked
        furthest = max(conduct.shares)
        enough = min(ACTED_SHARE, furthest - _CLEARLY_FURTHER)
        if self.picked is not None and conduct.shares[self.picked] >= enough:
            return self.picked
        return conduct.shares.index(furthest)

    @property
    def report(self) -> Report | None:
        conduct, fate = self.conduct, self.fate
        if self.told or conduct is None:
            return self.told
        if fate is None:
            lapse = Report("not_followed", conduct.observed_at, conduct.reported_at)
            return lapse if conduct.is_overdue and not self.replaced else None
        result: Result = "improved" if fate.is_good else "not_improved"
        heard_at = max(fate.reported_at, conduct.reported_at)
        return Report(result if conduct.has_acted else "not_followed", fate.observed_at, heard_at)

    @property
    def stage(self) -> State:
        """The plan's state, but for expiry, which comes by the clock alone."""
        if report := self.report:
            return report.result
        if self.conduct and self.conduct.outcome_due:
            return "awaiting_outcome"
        return "replaced" if self.replaced else "pending"

    @property
    def counts(self) -> bool:
        """Tell whether the plan was really given, and so can teach something."""
        if self.told:
            return self.told.result != "not_shown"
        return not (self.replaced and self.replaced.reason == "corrected")


UNHEARD = Standing()


class Decision(Struct, frozen=True, omit_defaults=True):
    id: str
    at: float
    status: Status
    version: str  # of the model, rules and prototypes
    deadline: float | None = None  # when its window closes; None where no advice was given
    group: tuple[str, str] | None = None  # the owner's group column, and the person's group in it
    trial: Trial | None = None
    standing: Standing = UNHEARD
    is_return: bool = False  # whether the person had a decision before, with advice or without

    @property
    def stage(self) -> State:
        return self.standing.stage if self.trial else self.status  # type: ignore[return-value]

    def state(self, now: float) -> State:
        stage = self.stage
        return "expired" if stage == "pending" and now >= (self.deadline or 0) else stage

    @property
    def due(self) -> float | None:
        """When its outcome is expected by, which is later once the person has acted."""
        conduct = self.standing.conduct
        return conduct.outcome_due if conduct and conduct.outcome_due else self.deadline

    @property
    def outcome(self) -> Result | None:
        return report.result if (report := self.standing.report) else None
