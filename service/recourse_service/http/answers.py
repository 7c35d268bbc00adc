"""The shapes of the answers, for the OpenAPI description."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from recourse_bandit.records.decision import Reason, Result, State, Status
from recourse_bandit.schema.features import Value
from recourse_service.http.problems import Problem
from recourse_service.storage.api_keys import Role


class Change(BaseModel):
    feature: str = Field(examples=["duration_months"])
    before: Value = Field(alias="from", examples=[48])
    after: Value = Field(alias="to", examples=[24])
    sentence: str
    role: Literal["action", "consequence"] = Field(
        description="A consequence follows from the actions, or from time."
    )


class Option(BaseModel):
    changes: list[Change]
    keep: list[str] = Field(description="The features that must stay as they are.")
    months: int | None = Field(description="How long the plan should take, where paces are known.")
    wait_months: int | None = Field(
        description="How long to wait, if longer than the actions take."
    )
    cost: float | None
    improvement_probability: float | None = Field(
        description="The chance that the person acts and that it truly helps."
    )
    invalidation_rate: float | None = Field(
        description="The chance that a roughly followed plan is still refused."
    )
    invalidation_method: str | None
    score_after: float | None
    prototype: int | None


class Progress(BaseModel):
    feature: str | None = Field(description="Null for a wait, which counts months.")
    before: Value = Field(alias="from")
    after: Value = Field(alias="to")
    now: Value
    share: float = Field(description="How far the action has come, from 0 to 1.")
    done: bool


class Replaced(BaseModel):
    id: str
    reason: Reason
    sentence: str


class Promise(BaseModel):
    id: str
    version: str
    sentence: str


class Recommendation(Option):
    id: str | None = Field(description="Null only after a dry run.")
    status: Status
    summary: str
    alternatives: list[Option]
    reason: str | None = Field(description="Why there is no action, or no sturdier one.")
    proved: bool = Field(description="Whether it is proved that no permitted action exists.")
    best_invalidation_rate: float | None
    warnings: list[str] = Field(description="Values to check: new categories, wild numbers.")
    urgent: list[str] = Field(description="Dangerous values. They come first in `summary` too.")
    missing: list[str] = Field(description="Unknown values on which the refusal hinges.")
    remarks: list[str] = Field(description="What holds beside any plan. They end `summary` too.")
    score: float | None
    cutoff: float | None
    version: str = Field(description="Names the model and rules that made this decision.")
    progress: list[Progress] | None = Field(description="Set where the subject held a plan.")
    held_plan: str | None = Field(description="The plan that the subject held, if it stands.")
    replaces: Replaced | None = Field(description="The plan whose place this answer takes.")
    lapsed: str | None = Field(description="Why the present version would not honour this plan.")
    earlier_version_approves: Promise | None = Field(
        description="Set for a refused person who has carried out an earlier version's plan."
    )
    subject_id: str | None
    created_at: datetime
    deadline: datetime | None = Field(description="When the window closes. Later outcomes count.")
    state: State | None
    outcome: Result | None
    outcome_source: Literal["reported", "derived"] | None
    observed_at: datetime | None
    carried_out: float | None = Field(description="By the follow-ups, from 0 to 1.")
    alternative: int | None = Field(description="The option that the person took.")
    superseded_by: str | None
    erased: bool


class Inputs(BaseModel):
    id: str
    version: str
    features: dict[str, Value]
    limits: dict[str, Any]
    cutoff: float | None = Field(description="Set where the person had a cut-off of their own.")


class Page(BaseModel):
    cursor: str | None = Field(description="Send this back for the next page.")


class Recommendations(Page):
    items: list[Recommendation]
    total: int | None = Field(description="For a search, and on the first page of a whole list.")


class Refusal(BaseModel):
    error: Problem


class BatchOfRecommendations(BaseModel):
    items: list[Recommendation | Refusal]


class Effect(BaseModel):
    id: str
    outcome: Result | None
    effect: Literal["recorded", "repeated", "corrected"]


class SubjectEffect(BaseModel):
    subject_id: str
    effect: Literal["recorded", "repeated", "corrected"]
    id: str | None = Field(description="The plan that was in force, if any.")
    state: State | None
    outcome: Result | None
    carried_out: float | None


class BatchOfEffects(BaseModel):
    items: list[Effect | Refusal]


class RejectedRow(BaseModel):
    line: int
    cause: str
    subject_id: str | None


class Upload(BaseModel):
    recorded: int
    repeated: int
    corrected: int
    blank: int
    rejected: list[RejectedRow] = Field(description="The first 1,000.")
    rejected_rows: int
    notes: list[str] = Field(description="What was assumed in reading the file.")
    urgent: list[str] = Field(description="Who has a dangerous value, in a file of follow-ups.")


class ServiceStatus(BaseModel):
    """Counts of decisions, and whatever else the learner reports."""

    model_config = ConfigDict(extra="allow")

    recommended: int = Field(description="All the plans given, partial ones included.")
    partial: int
    avoids_gaming: int = Field(
        description="Partial plans given because only seemingly idle changes led to approval."
    )
    pending: int
    expired: int
    awaiting_outcome: int
    replaced: int
    improved: int
    not_improved: int
    not_followed: int
    not_shown: int
    failed_check: int
    already_favourable: int
    no_action: int
    version: str
    policy: str


class Unhonoured(BaseModel):
    id: str
    subject_id: str | None
    version: str
    reason: str


class UnhonouredPage(Page):
    items: list[Unhonoured]


class KeyFacts(BaseModel):
    name: str
    roles: list[Role]
    created_at: datetime
    revoked_at: datetime | None
