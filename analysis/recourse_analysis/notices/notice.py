"""Gathers what one person's notice says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from recourse_analysis.audit.auditor import Auditor
from recourse_analysis.notices.reasons import Reasons, as_heading
from recourse_analysis.notices.template import plain_text, render, template_warnings
from recourse_bandit.advice.blanks import Blanks
from recourse_bandit.advice.input_warnings import InputWarnings
from recourse_bandit.advice.values import show_given
from recourse_bandit.advice.wording import Wording
from recourse_bandit.schema.features import Feature, Value
from recourse_bandit.schema.schema import Person

USUAL_WAYS = 3


@dataclass(frozen=True)
class Notice:
    facts: dict[str, Any]  # all that the template can see
    directory: Path | None
    warnings: Sequence[str] = ()  # for whoever sends it, to be shown to them first

    def html(self) -> str:
        return render(self.directory, self.facts)

    def text(self) -> str:
        return plain_text(self.html())

    def to_json(self) -> dict[str, Any]:
        return self.facts | {"text": self.text(), "warnings": list(self.warnings)}


class NoticeWriter:
    def __init__(self, auditor: Auditor) -> None:
        self._auditor, self.deployment = auditor, auditor.deployment
        self._warnings, self._blanks = InputWarnings(self.deployment), Blanks(self.deployment)
        self._wording = Wording(self.deployment.settings)

    def write(
        self,
        features: Mapping[str, Any] | Person,
        ways: int = USUAL_WAYS,
        *,
        reference: str | None = None,
        fixed: Sequence[str] = (),
        max_changes: int | None = None,
        max_invalidation: float | None = None,
        cutoff: float | None = None,
    ) -> Notice | None:
        """Write a notice that offers the person's flipset, or None if the model approves them.

        As for advice, the deployment's cost applies, and its limits where none are given. Its
        invalidation target gives way if no action meets it.
        """
        person = features if isinstance(features, Person) else self.deployment.schema.read(features)
        advice = self.deployment.settings.advice
        limits: dict[str, Any] = {
            "cost": self._auditor.advice_cost,
            "fixed": fixed,
            "max_changes": advice.max_changes if max_changes is None else max_changes,
            "cutoff": cutoff,
        }
        target = advice.max_invalidation if max_invalidation is None else max_invalidation
        flipset = self._auditor.flipset(person, ways, max_invalidation=target, **limits)
        if flipset.status == "already_favourable":
            return None
        if flipset.is_fragile and max_invalidation is None:
            flipset = self._auditor.flipset(person, ways, **limits)
        return self.for_advice(person, flipset.to_json()["items"], reference=reference, fixed=fixed)

    def for_advice(
        self,
        person: Person,
        options: Sequence[Mapping[str, Any]],
        *,
        is_partial: bool = False,
        reference: str | None = None,
        subject_id: str | None = None,
        chosen: int | None = None,
        day: date | None = None,
        fixed: Sequence[str] = (),
    ) -> Notice:
        """Write a refused person's notice around options that they were given, as JSON."""
        deployment, schema = self.deployment, self.deployment.schema
        model, values = deployment.model.for_person(person), schema.describe(person)
        reasons = self._reasons.of(person)
        planned = [{change["feature"] for change in option["changes"]} for option in options]
        in_every_way = set.intersection(*planned) if planned else set()
        facts = {
            "date": (day or datetime.now(UTC).date()).isoformat(),
            "reference": reference,
            "subject_id": subject_id,
            "audience": deployment.settings.advice.audience,
            "is_partial": is_partial,
            "urgent": self._warnings.urgent(person),
            "remarks": self._wording.remarks_on(values, {*fixed, *in_every_way}),
            "missing": [
                schema.features[schema.column(name)].label
                for name in self._blanks.that_matter(person.values, model)
            ],
            "reasons": [reason._asdict() for reason in reasons],
            "ways": [
                {
                    "changes": option["changes"],
                    "months": option["months"],
                    "wait_months": option["wait_months"],
                    "chosen": number == chosen,
                    "keep": [schema.features[schema.column(name)].label for name in option["keep"]],
                }
                for number, option in enumerate(options)
            ],
            "information": [
                {"feature": name, "label": as_heading(feature), "value": _plainly(feature, value)}
                for feature, (name, value) in zip(schema.features, values.items(), strict=True)
            ],
            "version": deployment.version,
        }
        warnings = self._reasons.warnings(reasons) + template_warnings(deployment.directory, facts)
        return Notice(facts, deployment.directory, warnings)

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.deployment)


def _plainly(feature: Feature, value: Value) -> str:
    return value if isinstance(value, str) else show_given(feature, value)
