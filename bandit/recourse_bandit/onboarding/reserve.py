"""Measures how far past the cut-off a plan must go to survive the model's next training."""

import logging
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError, ModelUnavailableError
from recourse_bandit.models.estimator import Original
from recourse_bandit.models.scored import ScoredModel
from recourse_bandit.onboarding.history import History
from recourse_bandit.schema.schema import Person
from recourse_bandit.search import Proposer, read_limits
from recourse_bandit.support.arrays import Bools, Floats
from recourse_bandit.support.rounding import to_digits

Rival = Callable[[Floats], Floats]  # how far each row's margin is lower under another version
Fit = Callable[[Floats, Bools], Any]  # from rows and their outcomes to an estimator

REFITTED_SHARE = 0.8  # of the rows
_BROKEN_SHARE = 0.03  # aimed at. A few refits are a small sample, and later plans are not these
_MOST_REFITS, _FEWEST_REFITS, _ROWS_IN_ALL_REFITS = 6, 2, 60_000
_PEOPLE, _PEOPLE_IF_SLOW, _MOST_JUDGED = 100, 20, 2000
_ROUNDS = 2
_log = logging.getLogger(__name__)


def measure_reserve(deployment: Deployment, history: History, rivals: Sequence[Rival]) -> float:
    """Return the margin by which the rivals lower all but a few of the plans.

    A search picks the places where the model is luckiest, so real plans are measured, and again
    once they aim at the first figure.
    """
    places = np.random.default_rng(0).permutation(len(history.good))[:_MOST_JUDGED]
    rows = history.people.values[[at for at in places if at not in history.people.unseen]]
    if not rivals or not len(rows):
        return 0.0
    refused = rows[~deployment.model.approves(rows)]
    people = map(Person, refused[: _PEOPLE if deployment.model.is_fast else _PEOPLE_IF_SLOW])
    cases = [(person, read_limits(deployment, person)) for person in people]
    proposer, reserve = Proposer(deployment), 0.0
    for _ in range(_ROUNDS):
        found = [proposer.propose(who, limits._replace(reserve=reserve)) for who, limits in cases]
        if not (plans := [proposal.targets[0] for proposal in found if proposal]):
            break
        losses = np.concatenate([rival(np.array(plans)) for rival in rivals])
        reserve = max(float(np.quantile(losses, 1 - _BROKEN_SHARE)), 0.0)
    return to_digits(reserve, 2)


def refits(deployment: Deployment, fit: Fit, history: History, share: float) -> list[Rival]:
    """Fit the model again on parts of its rows. Return none if that cannot be done."""
    rows, good = history.people.values, history.good
    count = np.clip(_ROWS_IN_ALL_REFITS // len(rows), _FEWEST_REFITS, _MOST_REFITS)
    rng, settings, scored = np.random.default_rng(0), deployment.settings, deployment.scored
    rivals = []
    try:
        for _ in range(count):
            part = rng.permutation(len(rows))[: round(share * len(rows))]
            with warnings.catch_warnings(action="ignore"):
                source = fit(rows[part], good[part])
            probe, favourable = scored.original.probe, settings.favourable_class
            original = Original(source, deployment.schema, favourable, probe, settings.model)
            rivals.append(_loss_under(scored, ScoredModel(original, None, scored.cutoff)))
    except Exception as error:  # the owner's estimator may raise anything
        _log.info("The model cannot be fitted again: %s", error)
        return []
    return rivals


def owners_fit(deployment: Deployment) -> Fit | None:
    """Only a model with a fast form is of a kind whose fitting is known to be plain."""
    from sklearn.base import clone

    original = deployment.scored.original
    if not (deployment.scored.is_fast and original.is_classifier and len(original.classes) == 2):
        return None
    classes, favourable = np.array(original.classes), original.favourable_index
    return lambda rows, good: clone(deployment.source).fit(
        original.inputs(rows), classes[np.where(good, favourable, 1 - favourable)]
    )


def earlier_version(deployment: Deployment, directory: Path) -> list[Rival]:
    """Return the model that a rebuild replaces, if it reads the same columns on the same scale."""
    with suppress(InvalidInputError, ModelUnavailableError):
        earlier = Deployment.load(directory)
        old, new = earlier.scored, deployment.scored
        if _layout(earlier) == _layout(deployment):
            if earlier.has_model_of(deployment.version):
                return [lambda rows: np.full(len(rows), earlier.population.reserve)]
            loss = _loss_under(new, old.with_cutoff(new.cutoff))
            return [lambda rows: np.abs(loss(rows))]  # the next change may go either way
    return []


def _layout(deployment: Deployment) -> object:
    original = deployment.scored.original
    columns = [(feature.name, feature.categories) for feature in deployment.schema.features]
    return columns, original.in_log_odds, original.is_probability


def _loss_under(own: ScoredModel, other: ScoredModel) -> Rival:
    return lambda rows: own.margins(rows) - other.margins(rows)
