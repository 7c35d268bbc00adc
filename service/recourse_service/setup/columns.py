"""Each column as Set up shows it: its rules, those rules in words, and what is doubtful in them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from recourse_analysis.review.formula_words import formulas_in_words
from recourse_analysis.review.limits import limits_of, role_of
from recourse_bandit.advice.values import show
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.population.marginals import Marginal
from recourse_bandit.schema.features import Feature
from recourse_bandit.schema.settings import FeatureSettings, Settings

_USUAL = 0.01, 0.5, 0.99  # quantiles


def describe_columns(deployment: Deployment, saved: Settings) -> list[dict[str, Any]]:
    """`saved` holds the rules in force, against which a draft's are judged."""
    return [
        {
            "name": feature.name,
            "label": feature.label,
            "role": role_of(feature),
            "limits": limits_of(feature),
            "formulas": formulas_in_words(feature, deployment.schema),
            "in_table": _in_table(feature, marginal),
            "cautions": list(_cautions(feature, saved.features[feature.name])),
            "settings": deployment.settings.features[feature.name].model_dump(),
            "spellings": [str(each) for each in feature.categories],  # the keys of `moves`
        }
        for feature, marginal in zip(
            deployment.schema.features, deployment.population.marginals, strict=True
        )
    ]


def _in_table(feature: Feature, marginal: Marginal) -> list[str] | None:
    if not feature.takes_any_amount:
        return None
    places = np.searchsorted(marginal.shares, _USUAL).clip(max=len(marginal.values) - 1)
    return [show(feature, feature.decode(code)) for code in marginal.values[places].tolist()]


def _cautions(feature: Feature, saved: FeatureSettings) -> Iterator[str]:
    settings = feature.settings
    if not settings.is_lever:
        return
    if saved.known_as and not saved.is_lever:
        yield f"It was closed to advice for a reason: {saved.why or 'it is not a lever'}."
    if saved.is_lever and saved.change != "any" and settings.change != saved.change:
        yield f"Until now it could only go {saved.change}. Check that the sentence still fits."
    if not (settings.at_once or settings.pace or settings.pace_share):
        yield "It has no pace, so a plan may ask for more than anyone can do in the time."
    if not feature.takes_any_amount:
        return
    if settings.change == "any":
        yield "Advice may go either way, as the model likes, even where that does harm."
    goal, earlier = (
        each.min if settings.change == "down" else each.max for each in (settings, saved)
    )
    is_new = goal != earlier  # the catalogue's own goals lie just inside that range, on purpose
    if is_new and goal is not None and (ends := settings.healthy) and ends[0] < goal < ends[1]:
        low, high, limit = (show(feature, value) for value in (*ends, goal))
        yield f"Anyone from {low} to {high} is left alone, though the limit is {limit}."
    least, most = settings.healthy or (settings.urgent_below, settings.urgent_from)
    if settings.change != "up" and least is not None and (settings.min or 0) < least:
        yield f"Advice may go below {show(feature, least)}, which is not healthy."
    if settings.change != "down" and most is not None and (settings.max or np.inf) > most:
        yield f"Advice may go above {show(feature, most)}, which is not healthy."
