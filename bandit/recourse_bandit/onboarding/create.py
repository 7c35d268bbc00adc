"""Builds a deployment from a table."""

from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np
import pandas as pd

from recourse_bandit.catalogue.limits import DIRECTIONS
from recourse_bandit.catalogue.links import Linker
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.deployment.folder import digests
from recourse_bandit.deployment.settings_file import render_settings
from recourse_bandit.deployment.verifier import Verifier
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.models import save_estimator
from recourse_bandit.onboarding.adoption import adopt
from recourse_bandit.onboarding.amounts import FEW_VALUES
from recourse_bandit.onboarding.choices import Choices, flag
from recourse_bandit.onboarding.columns import find_unit
from recourse_bandit.onboarding.features import Columns
from recourse_bandit.onboarding.folder import check_destination, drafting
from recourse_bandit.onboarding.history import (
    HELD_OUT_SHARE,
    History,
    split_history,
    verifier_training_set,
)
from recourse_bandit.onboarding.judging import draw_sample, judge, scored_columns
from recourse_bandit.onboarding.labels import Labels, find_labels
from recourse_bandit.onboarding.links import Evidence, LinkFinder
from recourse_bandit.onboarding.owner_model import OwnerModel
from recourse_bandit.onboarding.quality import measure_quality
from recourse_bandit.onboarding.relations import find_one_hot, find_orders
from recourse_bandit.onboarding.reproduction import Check, own_columns
from recourse_bandit.onboarding.reserve import (
    REFITTED_SHARE,
    Fit,
    earlier_version,
    measure_reserve,
    owners_fit,
    refits,
)
from recourse_bandit.onboarding.roles import Roles
from recourse_bandit.onboarding.starting import lasting_choices, ruled_columns, starting_settings
from recourse_bandit.onboarding.training import check_model_kind, suitable_cutoff, train
from recourse_bandit.population.population import Population
from recourse_bandit.schema.features import plain
from recourse_bandit.schema.people import read_outcomes
from recourse_bandit.schema.schema import Schema, schema_of
from recourse_bandit.schema.settings import (
    SETTINGS_FILE,
    ModelSettings,
    Settings,
    parse_section,
)
from recourse_bandit.support.arrays import Floats
from recourse_bandit.tables import Source, Table, find_column, read_table, replayable

MODEL_FILE = "model.skops"
FEWEST_ROWS = 20
MOST_FEATURES = 2_000
MOST_REJECTED_SHARE = 0.1  # beyond it, what is left may be a skewed sample
_SETS_THE_CUTOFF = {"change": "frozen", "role": "lever", "follows": None, "why": "sets the cut-off"}
_FOR_OWN_MODEL = "model_columns", "levels", "scores", "verdicts"  # options


@dataclass(frozen=True)
class Onboarding:
    """A new deployment, with what the owner should know about how it was made."""

    deployment: Deployment
    domain: str | None  # the field of work, by the catalogue
    notes: dict[str, list[str]]  # on how columns were read
    rows: int
    unlabelled: int
    rejected: dict[int, str]  # line -> cause
    trained: str | None  # the kind of model, unless it was the owner's
    quality: dict[str, Any]  # on the held-out rows, which an owner's model may have seen
    refused_share: float
    checks: list[Check]  # the owner's own answers that were reproduced


def create_deployment(table: Source, directory: str | PathLike[str], **choices: Any) -> Deployment:
    """Write a deployment folder from a file or DataFrame. The keywords are those of `Choices`."""
    return onboard(table, directory, Choices(**choices)).deployment


def onboard(source: Source, directory: str | PathLike[str], choices: Choices) -> Onboarding:
    directory = Path(directory)
    earlier = check_destination(directory, choices.rebuild)
    kind = choices.train or "logistic"
    check_model_kind(kind)
    raw = starting_settings(choices, earlier)
    owner = _owners_model(choices, directory, earlier, raw)

    source = replayable(source)
    file = str(Path(source).resolve()) if isinstance(source, str | PathLike) else None
    table, units = _read(source, choices, owner, earlier)
    labelled = table.frame[table.frame[choices.label].notna()]
    _check_rows(len(labelled), table.rejected)
    labels = find_labels(labelled[choices.label], choices.favourable)
    outcomes = read_outcomes(labelled[choices.label], labels.favourable) == 1
    answers = own_columns(choices, list(labelled.columns))
    offered = labelled.drop(columns=[choices.label, *answers.values()])
    ruled = ruled_columns(raw["model"], list(offered.columns))
    columns = Columns(offered, outcomes, choices, owner, earlier, units, file, ruled)
    roles = Roles(columns, choices, earlier)
    left_out = {name: each.left_out for name, each in columns.readings.items() if each.left_out}
    left_out |= {name: f"your own {what}" for what, name in answers.items()}
    raw["data"] = {
        "table": file,
        "label": choices.label,
        "favourable": labels.favourable,
        "unfavourable": _few_values(labelled[choices.label][~outcomes]),
        "ignored": [name for name in left_out if name not in roles.features],
        "left_out": left_out,
        **lasting_choices(choices, earlier, directory),
    }
    raw["id"] = earlier.id if earlier else token_hex(8)
    if not earlier and columns.recognition.is_clinical:
        raw["advice"]["audience"] = "patient"

    settings = _checked(raw, roles)
    history = split_history(table, schema_of(settings), settings.data)
    rows, good = history.people.values, history.good
    _check_rows(len(rows), history.rejected)
    if good.all() or not good.any():
        raise InvalidInputError("The usable rows all have one outcome. The table needs both.")
    _link(raw, roles, columns, rows, is_first=not earlier)
    if tiers := raw["model"]["cutoff_by"]:
        roles.features[tiers] |= _SETS_THE_CUTOFF
    is_named_alike = labels.classes[0] == labels.favourable
    raw["model"]["favourable"] = None if is_named_alike else labels.classes[0]
    settings = _checked(raw, roles)
    schema, sample, checks = schema_of(settings), draw_sample(settings, history), list[Check]()

    if owner:
        model, fit = owner.source, None
        judged, checks = adopt(owner, settings, choices, sample, history, labels, source)
    else:
        fit = _trainer(kind, settings, labels, columns)
        model = fit(rows[~history.held_out], good[~history.held_out])
        if settings.model.cutoff is None:
            raw["model"]["cutoff"] = suitable_cutoff(good[~history.held_out])
        judged = judge(model, _checked(raw, roles), sample)
    raw["model"] = judged.settings.model.model_dump()
    approved = np.zeros(len(rows), dtype=np.bool_)
    approved[sample.places] = judged.approved
    seed, count = raw["data"]["seed"], raw["data"]["prototypes"]
    population = Population.fit(schema, rows, good, approved, seed, count)

    with drafting(directory) as draft:
        if not owner:
            save_estimator(model, draft / MODEL_FILE)
            raw["model"]["file"] = MODEL_FILE
        else:
            raw["model"] |= {"file": owner.store(draft), "function": owner.function}
        _save(draft, population, raw, roles)
        deployment = Deployment.load(draft, None if raw["model"]["file"] else model)
        if settings.advice.reserve is None and (
            reserve := _reserve(deployment, history, fit, directory if earlier else None)
        ):
            population = population.with_reserve(reserve)
            deployment = deployment.rebuilt(_save(draft, population, raw, roles), population)
        if settings.learning.policy == "tap":
            verifier = Verifier.fit(model, *verifier_training_set(deployment, history), seed)
            verifier.save(draft, schema)
    deployment.directory = directory

    tested = history.held_out[sample.places]
    return Onboarding(
        deployment,
        columns.recognition.domain,
        {name: reading.notes for name, reading in columns.readings.items()},
        rows=len(rows),
        unlabelled=len(table.frame) - len(labelled),
        rejected=history.rejected,
        trained=None if owner else kind,
        quality=measure_quality(
            judged.model, judged.margins[tested], judged.approved[tested], sample.good[tested]
        ),
        refused_share=float(1 - judged.approved.mean()),
        checks=checks,
    )


def _save(draft: Path, population: Population, raw: dict[str, Any], roles: Roles) -> Settings:
    population.save(draft)
    raw["built_with"] = digests(draft, raw["model"]["file"])
    settings = _checked(raw, roles)
    (draft / SETTINGS_FILE).write_text(render_settings(settings), encoding="utf-8")
    return settings


def _link(
    raw: dict[str, Any], roles: Roles, columns: Columns, rows: Floats, is_first: bool
) -> None:
    """Tie features together: first as the catalogue says, then as the table proves."""
    table, advice = columns.recognition, raw["advice"]
    evidence = Evidence(schema_of(_checked(raw, roles)), rows)
    linker = Linker(table, roles.features, evidence.proves)
    for name in roles.fresh:
        if name in table.matches:
            linker.link(name, columns.opened)
            if columns.changes.get(name) == "immutable":
                roles.features[name] |= {"change": "frozen", "why": "--immutable"}
    groups, sums = find_one_hot(evidence.schema, rows) if is_first else (advice["one_hot"], [])
    LinkFinder(
        evidence, roles.features, roles.fresh, [name for group in groups for name in group]
    ).add_links()
    orders = find_orders(schema_of(_checked(raw, roles)), rows, roles.fresh)
    advice |= {
        "one_hot": groups,
        "rules": [*dict.fromkeys([*advice.get("rules", ()), *sums, *orders])],
    }


def _known_directions(columns: Columns, schema: Schema) -> dict[str, str]:
    """Return which way is better, for the features that advice can move."""
    return {
        name: match.entry.better
        for name, match in columns.recognition.matches.items()
        if match.entry.better
        and match.entry.role in ("lever", "clock", "derived")
        and name in schema.model_names
        and (settings := schema.features[schema.column(name)].settings).known_as
        and settings.change in ("any", DIRECTIONS[match.entry.better])
    }


def _trainer(kind: str, settings: Settings, labels: Labels, columns: Columns) -> Fit:
    scored = set(scored_columns(settings))
    schema = Schema(
        {
            name: each.model_copy(update={"read_by_model": name in scored})
            for name, each in settings.features.items()
        }
    )
    better, seed = _known_directions(columns, schema), settings.data.seed
    return lambda rows, good: train(kind, schema, rows, good, labels.classes, better, seed)


def _reserve(
    deployment: Deployment, history: History, trainer: Fit | None, replaced: Path | None
) -> float:
    """Measure it on refits, or else against the model in the folder that is `replaced`."""
    share = REFITTED_SHARE * (1 - HELD_OUT_SHARE if trainer else 1)  # `init` holds rows out again
    fit = trainer or owners_fit(deployment)
    rivals = refits(deployment, fit, history, share) if fit else []
    if replaced and not rivals:
        rivals = earlier_version(deployment, replaced)
    return measure_reserve(deployment, history, rivals)


def _owners_model(
    choices: Choices, directory: Path, earlier: Settings | None, raw: dict[str, Any]
) -> OwnerModel | None:
    """A rebuild keeps the model in use, unless it is given another or told to train one."""
    settings = ModelSettings(**raw["model"])
    raw["model"]["columns"] = []  # `adopt` writes them anew, in the table's spelling
    if choices.model is not None:
        return OwnerModel(choices.model, settings)
    if choices.train or not earlier:
        if given := next((key for key in _FOR_OWN_MODEL if getattr(choices, key)), None):
            raise InvalidInputError(f"{flag(given)} is about a model of your own. Give --model.")
        return None
    if not earlier.model.file:
        raise InvalidInputError(f"{directory} holds no model to keep. Give --model or --train.")
    file = f"{directory / earlier.model.file}{f':{settings.function}' * bool(settings.function)}"
    return OwnerModel(file, settings, kept_with=earlier)


def _read(
    source: Source, choices: Choices, owner: OwnerModel | None, earlier: Settings | None
) -> tuple[Table, dict[str, str | None]]:
    """Read the table, and again if a column turns out to be numbers with a unit."""
    known = (
        owner.spellings if owner and owner.spellings else list(earlier.features if earlier else ())
    )
    expected = [*known, choices.label]
    table = read_table(source, expected)
    find_column(choices.label, list(table.frame.columns), "--label")
    if owner:
        owner.meet(table.frame, choices.levels)
        if owner.is_function and isinstance(source, pd.DataFrame):
            owner.coded |= set(table.frame.columns[source.dtypes == "category"])
    units: dict[str, str | None] = {
        name: unit
        for name, column in table.frame.items()
        if not (owner and owner.levels(name) is not None) and (unit := find_unit(column))
    }
    return (read_table(source, expected, units=units) if units else table), units


def _check_rows(usable: int, rejected: dict[int, str]) -> None:
    if len(rejected) > max(2, MOST_REJECTED_SHARE * (usable + len(rejected))):
        line, cause = next(iter(rejected.items()))
        raise InvalidInputError(
            f"{len(rejected):,} of {usable + len(rejected):,} rows cannot be read. "
            f"The first is line {line}: {cause}"
        )
    if usable < FEWEST_ROWS:
        raise InvalidInputError(
            f"The table has {usable} usable rows with a label. It needs at least {FEWEST_ROWS}."
        )


def _checked(raw: dict[str, Any], roles: Roles) -> Settings:
    features = {
        name: {key: value for key, value in keys.items() if value is not None}
        for name, keys in roles.features.items()
    }
    for keys in features.values():  # a rebuild may have lost a column that another moved with
        for key in keys.keys() & {"moves_with", "moves_against"}:
            keys[key] = [name for name in keys[key] if name in features]
    if not features:
        reasons = "; ".join(
            f"{name}: {why}" for name, why in islice(raw["data"]["left_out"].items(), 10)
        )
        raise InvalidInputError(
            f"No column is left for a model to read ({reasons or 'there is only the label'}). "
            "Name some with --keep, --numbers or --categories."
        )
    if len(features) > MOST_FEATURES:
        raise InvalidInputError(
            f"The table has {len(features):,} features; the limit is {MOST_FEATURES:,}."
        )
    return parse_section(Settings, raw | {"features": features})


def _few_values(labels: pd.Series) -> list[Any]:
    values = [plain(value) for value in labels.unique()]
    return sorted(values, key=str) if len(values) <= FEW_VALUES else []
