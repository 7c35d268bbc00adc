"""What the owner's own model says about the columns it reads."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from recourse_bandit.models import load_estimator
from recourse_bandit.models.anatomy import booster_categories, kind, take_apart
from recourse_bandit.onboarding.columns import plain
from recourse_bandit.settings import Category


class OwnerModel:
    def __init__(self, given: Any) -> None:
        self.path = Path(given) if isinstance(given, str | PathLike) else None
        self.source = load_estimator(self.path) if self.path else given
        parts = take_apart(self.source)
        first = (parts.steps or [parts.final])[0]
        self.names = _names(first) or []
        if kind(first).startswith("LGBM") and self.names[:1] == ["Column_0"]:
            self.names = []
        self.width: int | None = getattr(first, "n_features_in_", None)
        # Nearest neighbours and kernel machines are made of their training rows.
        self.holds_rows = any(hasattr(parts.final, key) for key in ("_fit_X", "support_vectors_"))
        found = [pair for step in parts.steps for pair in _encoded(step, self.names)]
        if self.names and not parts.steps:
            found += [(self.names[j], each) for j, each in booster_categories(first).items()]
            native = getattr(first, "is_categorical_", None)  # scikit-learn's own boosting
            found += [
                (self.names[j], None) for j in ([] if native is None else native.nonzero()[0])
            ]
        self.levels: dict[str, list[Category]] = {
            name: [plain(level) for level in ([] if levels is None else levels) if pd.notna(level)]
            for name, levels in found
        }


def _names(step: Any) -> list[str] | None:
    return [str(name) for name in getattr(step, "feature_names_in_", ())] or None


def _encoded(step: Any, names: list[str]) -> Iterator[tuple[str, Any]]:
    """Yield each column that an encoder reads, with the categories that it knows."""
    names = _names(step) or names
    if kind(step) == "ColumnTransformer":
        for _, inner, _ in step.transformers_:
            yield from _encoded(inner, [])
    elif kind(step) in ("Pipeline", "FeatureUnion"):
        for _, inner in getattr(step, "steps", None) or step.transformer_list:
            yield from _encoded(inner, names)
    elif len(getattr(step, "categories_", ())) == len(names) > 0:
        yield from zip(names, step.categories_, strict=True)
