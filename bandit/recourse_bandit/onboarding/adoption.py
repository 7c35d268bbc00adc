"""Takes on the owner's model: settles how it reads the table, and stops if that is in doubt."""

from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.models.classes import favourable_class
from recourse_bandit.onboarding import misreadings
from recourse_bandit.onboarding.choices import Choices
from recourse_bandit.onboarding.encodings import Encoding, possible_encodings
from recourse_bandit.onboarding.history import History
from recourse_bandit.onboarding.judging import Judged, Sample, judge, scored_columns
from recourse_bandit.onboarding.labels import Labels
from recourse_bandit.onboarding.owner_model import OwnerModel
from recourse_bandit.onboarding.reproduction import Check, Reference, settle, spelled_as_usual
from recourse_bandit.schema.features import plain
from recourse_bandit.schema.labels import good_outcome_test
from recourse_bandit.schema.settings import Category, Settings
from recourse_bandit.tables import name_key

_RAW_ROWS = 5000


def adopt(
    owner: OwnerModel,
    settings: Settings,
    choices: Choices,
    sample: Sample,
    history: History,
    labels: Labels,
    given: Any,
) -> tuple[Judged, list[Check]]:
    """`given` is the table as it came: a file, its bytes or the owner's own DataFrame."""
    if owner.is_regressor and settings.model.cutoff is None:
        raise InvalidInputError(
            "The model is a regressor, so it approves no one by itself. Give --cutoff, the "
            "prediction from which a person is approved.",
            "cutoff",
        )
    frame, scored = history.frame.iloc[sample.places], scored_columns(settings)
    start: dict[str, Any] = {}
    if not owner.knows_names and (owner.names or scored != sample.schema.model_names):
        start["columns"] = scored
    names = list(labels.classes)
    is_as_if_trained_here = {*getattr(owner.source, "classes_", ())} == {*names}
    if not is_as_if_trained_here:
        names, start["favourable"] = _class_names(labels, history.frame[settings.data.label]), None
    reference, is_own = Reference(frame, choices, settings.data), isinstance(given, pd.DataFrame)
    is_given = bool(choices.scores or choices.verdicts)
    if is_own:  # the reader numbers a DataFrame's rows from 1
        raw = given.iloc[frame.index - 1].set_axis(frame.columns, axis=1)[sample.schema.names]
        usable = spelled_as_usual(raw, owner)
    else:
        raw = _as_pandas_reads(given, sample.schema.names)

    def attempt(encoding: Encoding) -> Judged:
        model = settings.model.model_copy(
            update=start | {"types": encoding.types, "levels": encoding.levels}
        )
        found = favourable_class(
            owner.source, sample.schema, names, sample.rows, sample.good, model
        )
        if found is not None:
            model = model.model_copy(update={"favourable": found})
        return judge(owner.source, settings.model_copy(update={"model": model}), sample)

    def check(judged: Judged) -> list[Check]:
        if is_given or not is_own or owner.is_kept:
            return reference.check(judged, sample)
        return reference.check_untouched(judged, sample, raw, usable)

    encodings = (
        [Encoding(settings.model.types, settings.model.levels)]
        if owner.is_kept and not choices.levels
        else possible_encodings(owner, sample.schema, frame, raw, is_own)
    )
    judged, checks = settle(encodings, attempt, check)
    if not owner.is_kept:
        _refuse_implausible(owner, choices, judged, sample)
    return judged, checks


def _class_names(labels: Labels, column: pd.Series) -> list[Category]:
    """Return what an owner's model would call its classes, had it the table's own label."""
    is_good = good_outcome_test(labels.favourable)
    values = sorted(map(plain, column.unique().tolist()), key=is_good, reverse=True)
    return values if len(values) == 2 else list(labels.classes)


def _refuse_implausible(
    owner: OwnerModel, choices: Choices, judged: Judged, sample: Sample
) -> None:
    if choices.verdicts:
        return
    misreadings.refuse_upside_down(judged, sample)
    original = judged.model.original
    if owner.is_function and not original.is_probability and judged.settings.model.cutoff is None:
        scores = judged.model.scores(judged.margins)
        if not scores.min() < original.threshold <= scores.max():
            raise InvalidInputError(
                f"The function's scores run from {scores.min():g} to {scores.max():g}. "
                "Give --cutoff, the score from which a person is approved.",
                "cutoff",
            )
    # A function is the owner's own call, and may read as few columns as they like.
    if not choices.scores and not owner.is_function:
        misreadings.refuse_weak(judged, sample)
        if original.inputs.is_by_position and not choices.model_columns:
            misreadings.refuse_misplaced(judged, sample)
            misreadings.refuse_swapped(judged, sample)


def _as_pandas_reads(given: Any, names: list[str]) -> pd.DataFrame:
    """Return a file's first rows as its owner most likely read them; none if pandas cannot."""
    try:
        with BytesIO(given) if isinstance(given, bytes) else Path(given).open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
            file.seek(0)
            if is_parquet:
                from pyarrow.parquet import ParquetFile

                raw = next(ParquetFile(file).iter_batches(_RAW_ROWS)).to_pandas()
            else:
                raw = pd.read_csv(file, nrows=_RAW_ROWS, low_memory=False)
    except ValueError:  # a workbook, or text in another encoding
        return pd.DataFrame()
    spelled = {name_key(str(name)): name for name in raw.columns}
    return pd.DataFrame(
        {name: raw[spelled[name_key(name)]] for name in names if name_key(name) in spelled}
    )
