"""The owner's own model: what it says about the columns it reads, and how a folder keeps it."""

import shutil
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.models import load_model, save_estimator, split_function
from recourse_bandit.models.files import stored_suffix
from recourse_bandit.models.formats.boosters import as_estimator, booster_suffix
from recourse_bandit.models.inputs import booster_positions, plain_name
from recourse_bandit.models.introspection import (
    encoded_categories,
    fitted_names,
    fitted_width,
    holds_rows,
    is_regressor,
    kind,
    reading_parts,
    unread_columns,
)
from recourse_bandit.models.levels import (
    Placement,
    coded_columns,
    lightgbm_levels,
    place_levels,
    xgboost_levels,
)
from recourse_bandit.onboarding.columns import Cells
from recourse_bandit.schema.features import loose_key, plain
from recourse_bandit.schema.schema import schema_of
from recourse_bandit.schema.settings import Category, ModelSettings, Settings
from recourse_bandit.tables import find_column, name_key

MODEL_STEM = "model"
Levels = dict[str, list[Any]]  # by the table's name for a column


class OwnerModel:
    """`meet` must see the table before anything is asked about its columns."""

    def __init__(
        self, given: Any, settings: ModelSettings, kept_with: Settings | None = None
    ) -> None:
        # A model that is kept through a rebuild keeps all that was settled about it.
        self.is_kept = kept_with is not None
        self.path, self.function = None, None
        if isinstance(given, str | PathLike):
            self.path, self.function = split_function(given)
            given = load_model(self.path, self.function, settings.timeout)
        self._given, self.source = given, as_estimator(given)
        self._parts = parts = reading_parts(self.source)
        self.is_function = not hasattr(self.source, "predict")
        self.is_regressor = not self.is_function and is_regressor(parts.final)
        self._fitted_on, unread = fitted_names(parts.first), unread_columns(parts.first)
        self.knows_names = bool(self._fitted_on)
        if self.knows_names and settings.columns:
            raise InvalidInputError("This model names its own columns. Leave out --model-columns.")
        self._inputs = self._fitted_on or settings.columns
        if kept_with and not self._inputs and not self.is_function:  # whatever the table's order
            self._inputs = schema_of(kept_with).model_names
        self.names = [
            name for j, name in enumerate(self._inputs) if j not in unread or not self.knows_names
        ]
        # LightGBM and ONNX rewrite names, so there the table's spelling is the owner's.
        keeps_spelling = self.knows_names and not kind(parts.first).startswith(("LGBM", "Onnx"))
        self.spellings = list(map(str.strip, self.names)) if keeps_spelling else []
        self.width = fitted_width(parts.first)
        self.encoded: Levels = {}  # the columns whose categories an encoder lists
        self.placements: list[Levels] = [{}]  # a booster's category columns, as they may be
        self.declared: Levels = dict(settings.levels)  # the owner's word on the order of levels
        self.coded: set[str | None] = set()  # it takes them as categories, but lists no levels

    def meet(self, frame: pd.DataFrame, declared: Mapping[str, Sequence[Category]]) -> None:
        """Find the model's columns in the table, and what the two together say of categories."""
        spelled = {name_key(plain_name(name)): name for name in frame.columns}
        found = [
            name if name in frame else spelled.get(name_key(plain_name(name)))
            for name in self._inputs
        ]
        by_name = dict(zip(self._inputs, found, strict=True))
        self.names = [by_name[name] or name for name in self.names]
        for name, levels in declared.items():
            column = find_column(name, list(frame.columns), "--levels")
            cells = Cells(frame[column])
            own = {loose_key(value): value for value in cells.tally(cells.is_numeric)}
            self.declared[column] = [own.get(loose_key(each), plain(each)) for each in levels]
        if not found:
            return
        parts, kept = self._parts, xgboost_levels(self._parts.final)
        self.encoded = _by_name(encoded_categories(parts), found)
        if not parts.steps:
            self.coded = {found[j] for j in coded_columns(parts.final)}
        if kept or lightgbm_levels(parts.final):
            behind = [
                None if j is None else found[j] for j in booster_positions(parts, self._inputs)
            ]
            values = [_keys(frame[name]) if name else None for name in behind]
            placements = [kept] if kept else place_levels(parts.final, values)
            self.placements = [_by_name(each, behind) for each in placements] or [{}]

    @property
    def feels_precision(self) -> bool:
        """Tell whether a number's last bits can move its score by a leap, as at a tree's split."""
        final = self._parts.final
        if self._parts.steps:
            return not hasattr(final, "coef_")
        return self.is_function or kind(final).startswith(("LGBM", "HistGradientBoosting"))

    def levels(self, column: str) -> list[Category] | None:
        """Return the categories that the model knows, if it reads this column as categories."""
        for known in (self.encoded, *self.placements, self.declared):
            if column in known:
                return known[column] or self.declared.get(column, [])
        return [] if column in self.coded else None

    def store(self, draft: Path) -> str:
        """Return the value for `file` under [model]: empty if Python must supply the model."""
        # A function stays beside the files that it reads.
        if self.function or holds_rows(self.source):
            return str(self.path.resolve()) if self.path else ""
        suffix = stored_suffix(self.path) if self.path else booster_suffix(self._given) or ".skops"
        path = draft / f"{MODEL_STEM}{suffix}"
        if self.path:
            shutil.copyfile(self.path, path)
        elif suffix != ".skops":
            self._given.save_model(path)
        elif not self.is_function:
            with suppress(InvalidInputError):  # the owner's own classes are not trusted from a file
                save_estimator(self.source, path)
        return path.name if path.exists() else ""


def _keys(cells: pd.Series) -> set[Hashable]:
    return set(map(loose_key, cells.dropna().unique().tolist()))


def _by_name(by_position: Placement, names: Sequence[str | None]) -> Levels:
    return {
        name: levels for j, levels in by_position.items() if j < len(names) and (name := names[j])
    }
