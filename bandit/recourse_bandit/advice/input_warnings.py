"""Warnings about a person's values: those that need a clinician, and those that may be slips."""

import math

import numpy as np

from recourse_bandit.advice.values import show
from recourse_bandit.advice.wording import SEE_A_CLINICIAN
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import quote, suggest
from recourse_bandit.population.marginals import Marginal
from recourse_bandit.schema.features import Feature, Value
from recourse_bandit.schema.schema import Person

_ADULT = 18
_CHILD = "The clinical limits are for adults. A clinician should set the goals for a child."
_SWAPPED = "{} is not above {}. Check whether the two were swapped: the answer may mean little."


class InputWarnings:
    def __init__(self, deployment: Deployment) -> None:
        schema, marginals = deployment.schema, deployment.population.marginals
        is_clinical = deployment.settings.advice.audience == "patient"
        self._features, self._marginals = schema.features, marginals
        self._checks = [
            (j, *_believable(feature, marginal), _is_percentage(marginal))
            for j, (feature, marginal) in enumerate(zip(schema.features, marginals, strict=True))
            if not feature.is_category
        ]
        self._watched = [
            (j, feature) for j, feature in enumerate(schema.features) if feature.can_be_dangerous
        ]
        known = {feature.settings.known_as: j for j, feature in enumerate(schema.features)}
        pressures = [known[name] for name in ("systolic", "diastolic") if name in known]
        self._pressures = pressures if len(pressures) == 2 else []
        self._adult_from = {
            j: _ADULT * feature.settings.pace
            for j, feature in enumerate(schema.features)
            if is_clinical and feature.settings.known_as == "age" and feature.settings.pace
        }

    def urgent(self, person: Person) -> list[str]:
        found = []
        for j, feature in self._watched:
            code = person.values.item(j)
            if side := feature.danger(code):
                found.append(urgent_sentence(feature, side, feature.decode(code)))
        return found

    def doubts(self, person: Person) -> list[str]:
        """A typing slip that the model can score may flip its verdict."""
        found, codes = [], person.values.tolist()
        for j, value in person.unseen.items():
            found.append(
                f"{self._features[j].label} is {quote(value)}, a category that the model has never "
                f"seen. {suggest(str(value), map(str, self._features[j].categories))}"
            )
        for j, low, high, is_percentage in self._checks:
            code = codes[j]
            if code < low or code > high:
                if code not in self._features[j].settings.special:
                    found.append(self._far_out(j, code))
            elif is_percentage and 0 < code < 1:
                found.append(
                    f"{self._features[j].label} is {code:g}, but most values in the table are far "
                    f"larger. If it is a percentage, write {100 * code:g}."
                )
        for j, adult in self._adult_from.items():
            if person.values.item(j) < adult:
                found.append(_CHILD)
        if self._pressures and 0 < codes[self._pressures[0]] <= codes[self._pressures[1]]:
            found.append(_SWAPPED.format(*(self._features[j].label for j in self._pressures)))
        return found

    def _far_out(self, column: int, code: float) -> str:
        feature = self._features[column]
        usual = feature.settings.plausible or self._marginals[column].values[[0, -1]].tolist()
        value, least, most = (show(feature, feature.decode(each)) for each in (code, *usual))
        whose = "the usual" if feature.settings.plausible else "the table's"
        return (
            f"{feature.label} is {value}, far outside {whose} {least} to {most}. "
            "Check it: the model's answer may mean little."
        )


def urgent_sentence(feature: Feature, side: str, value: Value) -> str:
    return f"{SEE_A_CLINICIAN}{feature.label} as {side} as {show(feature, value)} can be dangerous."


def _is_percentage(marginal: Marginal) -> bool:
    """Spreadsheets hold 31% as 0.31, which lies within the range and so needs its own test."""
    has_fractions = np.any((marginal.values > 0) & (marginal.values < 1))
    return bool(marginal.mean > 5 and marginal.values[-1] <= 200 and not has_fractions)


def _believable(feature: Feature, marginal: Marginal) -> tuple[float, float]:
    """Allow a standard deviation beyond the table, but no sign that the table never had."""
    if feature.settings.plausible:
        return feature.settings.plausible
    least, most = marginal.values[[0, -1]].tolist()
    return max(least - marginal.sd, 0 if least >= 0 else -math.inf), most + marginal.sd
