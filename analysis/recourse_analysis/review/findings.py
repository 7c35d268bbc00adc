"""Advises a sample of the table's refused people, and sums up what they were told."""

from collections import Counter
from collections.abc import Callable
from math import isnan
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from recourse_analysis.review.formula_words import formulas_in_words
from recourse_analysis.review.limits import checks_of, effects_of, limits_of, role_of
from recourse_bandit.advice.advice import Advice
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.onboarding import read_history
from recourse_bandit.onboarding.quality import measure_quality
from recourse_bandit.recommender import Recommender
from recourse_bandit.schema.schema import Person
from recourse_bandit.tables import Source

SAMPLE_PLANS = 20
MOST_ADVISED = 2000
_MOST_JUDGED = 50_000
_EXAMPLES_WITHOUT = 5

Json = dict[str, Any]
Answered = tuple[int | None, Advice]  # with the person's line in the table


def review(
    deployment: Deployment,
    table: Source | None = None,
    advance: Callable[[int], None] = lambda people: None,
) -> Json:
    """Use `table`, or else the one given to `init`, or where that is gone generated people."""
    settings, recommender = deployment.settings, Recommender(deployment, seed=0)
    is_generated = table is None and not Path(settings.data.table or "").is_file()
    refused, judged, quality = (
        _generated(deployment) if is_generated else _from_table(deployment, table)
    )
    answers: list[Answered] = []
    for line, person in refused[:MOST_ADVISED]:
        try:
            answers.append((line, recommender.advise(person)))
        except InvalidInputError:  # the model cannot score one of their categories
            continue
        advance(1)
    statuses = Counter(advice.status for _, advice in answers)
    plans = [each for each in answers if each[1].options]
    features = deployment.schema.features
    return {
        "version": deployment.version,
        "audience": settings.advice.audience,
        "horizon_months": settings.advice.horizon_months,
        "max_changes": settings.advice.max_changes,
        "max_cost": settings.advice.max_cost,
        "cutoff": settings.model.cutoff,
        "cutoff_by": settings.model.cutoff_by,
        "cutoffs": settings.model.cutoffs,
        "knock_outs": [rule.when for rule in settings.model.knock_outs],
        "quality": quality,
        "people": {
            "generated": is_generated,
            "judged": judged,
            "refused": len(refused),
            "advised": len(answers),
        },
        "statuses": {
            status: statuses[status] for status in ("recommended", "partial", "no_action")
        },
        "levers": [
            {
                "feature": each.name,
                "label": each.label,
                "role": each.settings.role,
                "limits": [
                    *limits_of(each),
                    *map(_as_clause, formulas_in_words(each, deployment.schema)),
                    *effects_of(each, deployment.settings),
                ],
                "source": each.settings.source
                or "Not in the catalogue: the table's range, or your own settings",
            }
            for each in features
            if role_of(each) != "fixed"
        ],
        "fixed": [
            {"feature": each.name, "why": each.settings.why or "frozen in the settings"}
            for each in features
            if role_of(each) == "fixed"
        ],
        "left_out": [
            {"column": name, "why": settings.data.left_out.get(name, "ignored in the settings")}
            for name in dict.fromkeys([*settings.data.ignored, *settings.data.left_out])
        ],
        "checks": [
            {"feature": each.name, "checks": checks, "source": each.settings.source}
            for each in features
            if (checks := checks_of(each))
        ],
        "rules": [
            *settings.advice.rules,
            *(f"exactly one of {', '.join(group)}" for group in settings.advice.one_hot),
        ],
        "changes": _how_often([advice for _, advice in plans]),
        "without_plan": _without_plan(deployment, answers),
        "urgent": sum(bool(advice.urgent) for _, advice in answers),
        "missing": dict(
            Counter(name for _, advice in answers for name in advice.missing).most_common()
        ),
        "plans": [{"line": line, **_plan(advice)} for line, advice in _samples(plans)],
    }


def _from_table(
    deployment: Deployment, table: Source | None
) -> tuple[list[tuple[int | None, Person]], int, Json | None]:
    history, model = read_history(deployment, table), deployment.model
    judged = np.random.default_rng(0).permutation(len(history.good))[:_MOST_JUDGED]
    judged = judged[~np.isin(judged, list(history.people.unseen))]
    if not len(judged):
        raise InvalidInputError("The table holds no one whom the model can judge.")
    rows = history.people.values[judged]
    approved, tested = model.approves(rows), history.held_out[judged]
    quality = None
    if tested.any():
        scored, good = deployment.scored, history.good[judged][tested]
        quality = measure_quality(scored, scored.margins(rows[tested]), approved[tested], good)
    lines = history.frame.index[judged[~approved]].tolist()
    return list(zip(lines, map(Person, rows[~approved]), strict=True)), len(rows), quality


def _generated(deployment: Deployment) -> tuple[list[tuple[int | None, Person]], int, Json | None]:
    rows = deployment.generate_people(MOST_ADVISED)
    return [(None, Person(row)) for row in rows[~deployment.model.approves(rows)]], len(rows), None


def _how_often(plans: list[Advice]) -> list[Json]:
    """Count each action, with the usual and the largest size of those on numbers."""
    moves: dict[str | None, list[tuple[Any, Any]]] = {}
    for advice in plans:
        for change in advice.changes:
            if change.role == "action":
                moves.setdefault(change.feature, []).append((change.before, change.after))
        if wait := advice.options[0].wait_months:
            moves.setdefault(None, []).append((0, wait))
    rows = []
    for feature, made in sorted(moves.items(), key=lambda each: -len(each[1])):
        sizes = [end - start for start, end in made if not isinstance(start, str)]
        rows.append(
            {
                "feature": feature,  # None for waiting, in months
                "plans": len(made),
                "share": len(made) / len(plans),
                "median": round(median(sizes), 6) if sizes else None,
                "largest": round(max(sizes, key=abs), 6) if sizes else None,
            }
        )
    return rows


def _without_plan(deployment: Deployment, answers: list[Answered]) -> Json:
    stuck = [(line, advice) for line, advice in answers if advice.status == "no_action"]
    reasons = Counter(_why_no_plan(deployment, advice) for _, advice in stuck)
    return {
        "people": len(stuck),
        "reasons": dict(reasons.most_common()),
        "examples": [{"line": line, **_plan(advice)} for line, advice in stuck[:_EXAMPLES_WITHOUT]],
    }


def _why_no_plan(deployment: Deployment, advice: Advice) -> str:
    if advice.missing:
        return "a blank could change the result"
    assert advice.record.personal
    values = advice.record.personal.values
    levers = (each for each in deployment.schema.features if each.settings.is_lever)
    if any(isnan(lever.amount(values[lever.name])) for lever in levers):
        return "a lever has no known value"
    return "no lever has room to move, or none that the model rewards"


def _samples(plans: list[Answered]) -> list[Answered]:
    """Take the largest plans, where absurdity shows first, and then an even spread of the rest."""
    by_size = sorted(plans, key=lambda each: -(each[1].cost or 0))
    if len(by_size) <= SAMPLE_PLANS:
        return by_size
    half = SAMPLE_PLANS // 2
    rest = np.linspace(half, len(by_size) - 1, SAMPLE_PLANS - half).round().astype(int)
    return by_size[:half] + [by_size[place] for place in rest]


def _plan(advice: Advice) -> Json:
    shown = "status", "summary", "changes", "months", "cost", "score", "score_after"
    return {key: value for key, value in advice.to_json().items() if key in shown}


def _as_clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:].removesuffix(".")
