"""Warnings about a person's values. A typing slip that the model can score may flip its verdict."""

import math
from collections.abc import Sequence

from recourse_bandit.errors import quote, suggest
from recourse_bandit.explain import show
from recourse_bandit.marginals import Marginal
from recourse_bandit.schema import Person, Schema


class Doubts:
    def __init__(self, schema: Schema, marginals: Sequence[Marginal]) -> None:
        self._features, self._marginals = schema.features, marginals
        self._believable = [
            (-math.inf, math.inf) if feature.is_category else _believable(marginal)
            for feature, marginal in zip(schema.features, marginals, strict=True)
        ]

    def about(self, person: Person) -> list[str]:
        found = [
            f"{self._features[j].label} is {quote(value)}, a category that the model has never "
            f"seen. {suggest(str(value), map(str, self._features[j].categories))}"
            for j, value in person.unseen.items()
        ]
        for j, code in enumerate(person.values.tolist()):
            low, high = self._believable[j]
            if (code < low or code > high) and code not in self._features[j].settings.special:
                feature, seen = self._features[j], self._marginals[j].values[[0, -1]].tolist()
                value, least, most = (show(feature, feature.decode(each)) for each in (code, *seen))
                found.append(
                    f"{feature.label} is {value}, far outside the table's {least} to {most}. "
                    "Check it: the model's answer may mean little."
                )
        return found


def _believable(marginal: Marginal) -> tuple[float, float]:
    """Allow a standard deviation beyond the table, but no sign that the table never had."""
    least, most = marginal.values[[0, -1]].tolist()
    return max(least - marginal.sd, 0 if least >= 0 else -math.inf), most + marginal.sd
