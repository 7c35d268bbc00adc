"""Finds the owner's `--favourable` among the values of their table's label."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from recourse_bandit.errors import InvalidInputError, quote, suggest
from recourse_bandit.schema.features import loose_key, plain
from recourse_bandit.schema.labels import is_comparison
from recourse_bandit.schema.settings import Category, Favourable

MOST_LABELS = 10
_GOOD_AND_BAD = "favourable", "unfavourable"


class Labels(NamedTuple):
    favourable: Favourable  # as the table spells it
    classes: tuple[Category, Category]  # what a trained model calls a good outcome, and a bad one


def find_labels(column: pd.Series, favourable: Category | Sequence[Category]) -> Labels:
    """Read `--favourable`: a value, several with commas between them, or a comparison."""
    spellings: dict[object, Category] = {}
    for value in column.value_counts().index[: 100 * MOST_LABELS].tolist():
        is_truth = str(value).lower() in ("true", "false")
        spellings.setdefault(loose_key(value), bool(loose_key(value)) if is_truth else plain(value))
    given: list[Any] = list(favourable) if isinstance(favourable, list | tuple) else [favourable]
    given = [
        part
        for value in map(plain, given)
        for part in (
            value.split(",")
            if isinstance(value, str) and loose_key(value) not in spellings
            else [value]
        )
    ]
    if len(given) == 1 and is_comparison(given[0]) and loose_key(given[0]) not in spellings:
        return _by_comparison(column, str(given[0]).strip())
    if len(spellings) > MOST_LABELS:
        raise InvalidInputError(
            f"The label {column.name} has more than {MOST_LABELS} different values. Name a column "
            'that says whether each outcome was good, or give a comparison such as "<6.5".'
        )
    for value in given:
        if loose_key(value) not in spellings:
            raise InvalidInputError(
                f"The favourable value {quote(value)} does not occur in {column.name}. "
                f"{suggest(str(value), map(str, spellings.values()))}",
                "favourable",
            )
    found = [spellings.pop(key) for key in dict.fromkeys(map(loose_key, given))]
    if not spellings:
        raise InvalidInputError(
            f"{column.name} is {' or '.join(map(quote, found))} in every row. "
            "The table needs bad outcomes too."
        )
    if len(found) > 1:
        return Labels(found, _GOOD_AND_BAD)
    (good,), (other, *more) = found, spellings.values()
    is_plain = not more and type(other) is type(good) and not isinstance(good, float)
    return Labels(good, (good, other) if is_plain else (str(good), f"not {good}"))


def _by_comparison(column: pd.Series, comparison: str) -> Labels:
    is_text = pd.to_numeric(column, errors="coerce").isna()
    if is_text.any():
        raise InvalidInputError(
            f"{comparison} needs a label of numbers, but on line {column.index[is_text][0]} "
            f"{column.name} is {quote(column[is_text].iloc[0])}.",
            "favourable",
        )
    return Labels(comparison, _GOOD_AND_BAD)
