"""Lays rows of codes out as the table or array that an estimator was fitted on."""

from typing import Any

from recourse_bandit.arrays import Floats
from recourse_bandit.errors import InvalidInputError, quote, suggest
from recourse_bandit.models.anatomy import Anatomy, booster_categories, kind
from recourse_bandit.schema import Schema, Unseen


class Inputs:
    def __init__(self, estimator: Any, parts: Anatomy, schema: Schema) -> None:
        self._schema = schema
        first = (parts.steps or [parts.final])[0]
        fitted_on = list(getattr(first, "feature_names_in_", ()))
        if kind(first).startswith("LGBM"):
            fitted_on = [] if first.feature_name_[0] == "Column_0" else first.feature_name_
        self._names = [self._feature_named(str(name)) for name in fitted_on] or schema.names
        width = getattr(estimator, "n_features_in_", len(self._names))
        if width != len(self._names):
            raise InvalidInputError(
                f"The model reads {width} unnamed columns, but there are {len(schema)} features. "
                "Leave out the columns it does not read with --ignore, or fit it on a DataFrame."
            )
        self._levels = self._category_columns(parts)
        # A step that keeps no record of its input may well pick columns by name.
        self._as_array = not fitted_on and hasattr(first, "n_features_in_") and not self._levels

    def __call__(self, rows: Floats, unseen: Unseen | None = None) -> Any:
        import pandas as pd

        frame = self._schema.frame(rows, unseen)
        if self._names != self._schema.names:
            frame = frame[self._names]
        for name, levels in self._levels.items():
            known = pd.Index(levels)
            codes = known.get_indexer(frame[name].astype(object))
            frame[name] = pd.Categorical.from_codes(codes, known)
        if not self._as_array:
            return frame
        has_text = any(dtype.kind not in "biuf" for dtype in frame.dtypes)
        return frame.to_numpy(dtype=object if has_text else float)

    def _feature_named(self, name: str) -> str:
        if name in self._schema.names:
            return name
        # LightGBM replaces spaces in names.
        for ours in self._schema.names:
            if ours.replace(" ", "_") == name:
                return ours
        raise InvalidInputError(
            f"The model reads {quote(name)}, which is not a feature. "
            f"{suggest(name, self._schema.names)}",
            name,
        )

    def _category_columns(self, parts: Anatomy) -> dict[str, list[Any]]:
        found = {}
        for position, levels in booster_categories(parts.final).items():
            if parts.steps:
                read = str(parts.final.feature_names_in_[position])
                names = [
                    name
                    for name in self._names
                    if read.partition("__")[2] in (name, name.replace(" ", "_")) or read == name
                ]
            else:
                names = [self._names[position]]
            for name in names:
                listed = self._schema.features[self._schema.column(name)].categories
                if not (levels or listed):
                    raise InvalidInputError(
                        f'The model reads {name} as a category. Set kind = "category" for it.', name
                    )
                found[name] = levels or sorted(listed)  # the order that pandas gives them
        return found
