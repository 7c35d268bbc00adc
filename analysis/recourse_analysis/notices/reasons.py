"""The principal reasons for a refusal. They are about the decision, whether or not advice helps."""

from typing import NamedTuple

from recourse_analysis.notices.shortfalls import Baseline
from recourse_bandit.advice.values import capitalised, show, show_given
from recourse_bandit.deployment.decision_rules import KnockOutRule, read_knock_outs
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.schema.features import Feature, Value
from recourse_bandit.schema.schema import Person

MOST_REASONS = 4
_LEAST_WEIGHT = 0.05
_BETTER = {"up": 1, "down": -1}
_CONDITIONS = "diagnosis", "event", "medicine"  # entries of the catalogue
_ABSENT = 0, "no", "No"
_TIME_UNITS = "years", "months", "weeks", "days", "hours"


class Reason(NamedTuple):
    feature: str  # of several under one code, the one that counted most
    value: Value
    weight: float  # its share of all that counted against the score; 1 for a knock-out
    sentence: str
    protected: bool  # it is named all the same: a notice must give the true reasons
    code: str | None  # the owner's own


class Reasons:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._features = deployment, deployment.schema.features
        self._baseline, settings = Baseline(deployment), deployment.settings
        self._knock_outs = read_knock_outs(settings.model, deployment.schema)
        self._is_clinical = settings.advice.audience == "patient"
        self._codes = {
            name: code for code, each in settings.reasons.items() for name in each.features
        }

    def of(self, person: Person) -> list[Reason]:
        """Return a refused person's knock-outs, and then what lowered their score most."""
        deployment, row = self._deployment, person.values[None]
        values = list(deployment.schema.describe(person).values())
        reasons = [
            self._knock_out(rule, values) for rule in self._knock_outs if rule.applies(row).item()
        ]
        cutoff = deployment.model.for_person(person).cutoff
        scored = deployment.scored.for_person(person).with_cutoff(cutoff)
        if not (reasons and scored.approves(row).item()):
            losses, directions = self._baseline.shortfalls(scored, person.values)
            if self._is_clinical:  # such a letter names risks, and a quirk of the model is none
                losses[[*map(_is_no_risk, self._features, person.values.tolist())]] = 0
            reasons += self._of_score(losses.tolist(), directions.tolist(), values)
        distinct: dict[str, Reason] = {}
        for reason in reasons:
            distinct.setdefault(reason.code or reason.sentence, reason)
        return list(distinct.values())[:MOST_REASONS]

    def warnings(self, reasons: list[Reason]) -> list[str]:
        """Return what whoever sends a notice must know first. It is no part of the notice."""
        protected = ", ".join(each.feature for each in reasons if each.protected)
        uncoded = ", ".join(each.feature for each in reasons if not each.code)
        checks = {
            f"This notice gives a protected attribute as a reason ({protected}). "
            "Check that the law allows that before you send it.": protected,
            f"This notice gives a reason that has no approved code ({uncoded}).": uncoded
            and self._codes,
            "This notice gives no reason, since the model would refuse almost anyone alike. "
            "Have someone review the decision.": not reasons,
        }
        return [warning for warning, applies in checks.items() if applies]

    def _knock_out(self, rule: KnockOutRule, values: list[Value]) -> Reason:
        features = [self._features[j] for j in rule.columns]
        facts = " and ".join(
            f"{each.label} ({show(each, values[j])})"
            for j, each in zip(rule.columns, features, strict=True)
        )
        sentence = rule.settings.say or f"Our requirements are not met for {facts}."
        protected = [j for j in rule.columns if self._features[j].settings.protected]
        j = (protected or rule.columns)[0]
        return Reason(
            self._features[j].name, values[j], 1.0, sentence, bool(protected), rule.settings.code
        )

    def _of_score(
        self, losses: list[float], directions: list[float], values: list[Value]
    ) -> list[Reason]:
        groups: dict[str | int, list[int]] = {}  # the features under one code count together
        for j in sorted(range(len(losses)), key=lambda j: -losses[j]):
            groups.setdefault(self._codes.get(self._features[j].name, j), []).append(j)
        lost = sorted(
            ((sum(losses[j] for j in group), group) for group in groups.values()), reverse=True
        )
        total = sum(loss for loss, _ in lost if loss > 0)
        reasons: list[Reason] = []
        for loss, group in lost:
            if loss > (_LEAST_WEIGHT * total if reasons else 0):
                j, feature = group[0], self._features[group[0]]
                is_protected = any(
                    self._features[k].settings.protected and losses[k] > 0 for k in group
                )
                sentence = self._sentence(j, values[j], directions[j])
                weight, code = round(loss / total, 3), self._codes.get(feature.name)
                reasons.append(
                    Reason(feature.name, values[j], weight, sentence, is_protected, code)
                )
        return reasons

    def _sentence(self, column: int, value: Value, direction: float) -> str:
        feature = self._features[column]
        label = capitalised(as_heading(feature))
        is_unknown = value is None or value in feature.settings.special
        approved = self._deployment.settings.reasons.get(self._codes.get(feature.name, ""))
        if approved and (said := approved.if_unknown if is_unknown else approved.say):
            return said
        if is_unknown:
            return f"{label}: {show_given(feature, value)}." if value else f"{label} not known."
        trend = self._deployment.population.marginals[column].trend
        has_good_end = feature.settings.change in _BETTER or not self._is_clinical
        if has_good_end and _can_be_faulted(feature, value, direction, trend):
            sentence = f"{label} too {_fault(feature, direction)} ({show(feature, value)})."
        elif feature.is_category and not feature.settings.protected:
            # By itself, a category such as "repaid" does not read as a fault.
            sentence = f"{label}: {show(feature, value)}, which our model rates worse than average."
        else:
            sentence = f"{label}: {show(feature, value)}."
        plausible = feature.settings.plausible
        if plausible and not plausible[0] <= feature.encode(value) <= plausible[1]:
            return f"{sentence} That figure looks wrong, so please ask us to check it."
        return sentence


def as_heading(feature: Feature) -> str:
    """A label may be written for the middle of a sentence, as "the age of your account" is."""
    return feature.label.removeprefix("the ")


def _is_no_risk(feature: Feature, code: float) -> bool:
    settings = feature.settings
    if settings.healthy:
        return settings.healthy[0] <= code <= settings.healthy[1]
    return settings.known_as in _CONDITIONS and feature.decode(code) in _ABSENT


def _fault(feature: Feature, direction: float) -> str:
    if feature.settings.unit in _TIME_UNITS:
        return "short" if direction > 0 else "long"
    return "low" if direction > 0 else "high"


def _can_be_faulted(feature: Feature, value: Value, direction: float, trend: int) -> bool:
    """Call a value too low or too high only where good sense agrees with the model."""
    settings = feature.settings
    if feature.is_flag or settings.protected or not direction:
        return False
    if feature.is_category:  # only on a scale whose good end is declared, such as bands of savings
        is_on_scale = value in feature.categories and value not in settings.avoid
        return is_on_scale and _BETTER.get(settings.change) == direction
    return _BETTER.get(settings.change, trend) in (direction, 0)
