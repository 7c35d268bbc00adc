"""Which of a booster's columns are pandas categories, and in what order their levels stand.

A booster sees only each value's place among the levels, so a wrong order changes its verdicts
and raises no error.
"""

import re
from collections.abc import Collection, Hashable, Sequence
from functools import cache
from typing import Any

from recourse_bandit.models.introspection import is_catboost, kind
from recourse_bandit.schema.features import loose_key

Placement = dict[int, list[Any]]  # the booster's column -> its levels
Values = Collection[Hashable] | None  # a column's loose keys; None where they are not known
_MOST_PLACEMENTS = 16


def xgboost_levels(final: Any) -> Placement:
    """A column's list is empty if the model did not keep its levels, as before XGBoost 3.1."""
    if not kind(final).startswith("XGB"):
        return {}
    booster = final.get_booster()
    columns = [j for j, code in enumerate(booster.feature_types or ()) if code == "c"]
    if not columns or not booster.feature_names:
        return {}
    kept = hasattr(booster, "get_categories") and not booster.get_categories().empty()
    levels = booster.get_categories(export_to_arrow=True).to_arrow() if kept else None
    return {j: levels[j][1].to_pylist() if levels else [] for j in columns}


def lightgbm_levels(final: Any) -> list[list[Any]]:
    """Return a list for each category column, in their order. LightGBM does not say which."""
    return (kind(final).startswith("LGBM") and final.booster_.pandas_categorical) or []


def coded_columns(final: Any) -> list[int]:
    """Return the columns that the model takes as categories, whatever their dtype."""
    if is_catboost(final):
        return list(final.get_cat_feature_indices())
    if kind(final).startswith("LGBM"):
        return [j for j, seen in enumerate(_seen_in_training(final)) if isinstance(seen, set)]
    return list(xgboost_levels(final))


def place_levels(
    final: Any, columns: Sequence[Values], declared: Collection[int] = ()
) -> list[Placement]:
    """Return every different way to give LightGBM's lists to its columns that the facts allow.

    Its list of categorical features is no guide: that has plain integers too, and no ordered
    category. The facts are each column's values, and the numbers that training saw in it.
    """
    lists, seen = lightgbm_levels(final), _seen_in_training(final)
    fits = [
        [
            _could_be_codes(seen[j], levels)
            and (values is None or (j in declared if declared else _are_among(values, levels)))
            for j, values in enumerate(columns)
        ]
        for levels in lists
    ]
    texts = {j for j, values in enumerate(columns) if any(isinstance(v, str) for v in values or ())}
    recoded = {
        j
        for j, values in enumerate(columns)
        if values is not None and any(row[j] for row in fits) and not _saw(seen[j], values)
    }
    # A small table may lack a value that training saw, and a pipeline may encode text itself.
    for needed in [set(declared)] if declared else [texts | recoded, texts, set()]:
        distinct = {}
        for places in _in_order(fits, needed):
            known = {
                j: each for j, each in zip(places, lists, strict=True) if columns[j] is not None
            }
            effect = [(j, each) for j, each in known.items() if each != list(range(len(each)))]
            distinct[repr(effect)] = known
        if distinct:
            return list(distinct.values())
    return []


def _in_order(fits: list[list[bool]], needed: set[int]) -> list[tuple[int, ...]]:
    """Choose a rising column for each list, passing over none of the needed columns."""

    @cache
    def rest(done: int, first: int) -> list[tuple[int, ...]]:
        ahead = min((j for j in needed if j >= first), default=None)
        if done == len(fits):
            return [()] if ahead is None else []
        columns = range(first, len(fits[done]) if ahead is None else ahead + 1)
        ways = [(j, *way) for j in columns if fits[done][j] for way in rest(done + 1, j + 1)]
        return ways[:_MOST_PLACEMENTS]

    return rest(0, 0)


def _seen_in_training(final: Any) -> list[set[float] | tuple[float, float] | None]:
    """Return each column's codes, or its least and greatest number; None if it was constant."""
    header = re.search(r"^feature_infos=(.*)", final.booster_.model_to_string(1), re.MULTILINE)
    found: list[set[float] | tuple[float, float] | None] = []
    for info in header[1].split() if header else ():
        numbers = [] if info == "none" else list(map(float, info.strip("[]").split(":")))
        found.append((numbers[0], numbers[1]) if info[0] == "[" else set(numbers) - {-1} or None)
    return found


def _could_be_codes(seen: Collection[float] | None, levels: list[Any]) -> bool:
    return all(number.is_integer() and 0 <= number < len(levels) for number in seen or ())


def _are_among(values: Collection[Hashable], levels: list[Any]) -> bool:
    if any(isinstance(value, str) for value in values):
        return any(isinstance(level, str) for level in levels)
    return 2 * len(set(values) & set(map(loose_key, levels))) >= len(values)


def _saw(seen: Collection[float] | None, values: Collection[Hashable]) -> bool:
    return set(seen or ()) <= set(values)
