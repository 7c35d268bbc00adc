"""A person who is asked about without being advised, as for a notice or a flipset."""

from typing import Any

from pydantic import Field

from recourse_service.decisions.requests import Body, Question, Scalar, SubjectId, parse


class Subject(Body):
    """The fields mean what they do in a request for advice, and are checked as they are there."""

    features: dict[str, Scalar]
    subject_id: SubjectId | None = None
    fixed: list[str] = Field(default_factory=list)
    max_changes: int | None = None
    max_invalidation: float | None = None

    def as_dry_run(self, **more: Any) -> Question:
        fields = {name: getattr(self, name) for name in Subject.model_fields}
        return parse(Question, fields | more | {"dry_run": True})
