"""Finds the rows of a file of follow-ups whose values need a clinician."""

import pandas as pd

from recourse_bandit.errors import quote
from recourse_bandit.schema.schema import Schema
from recourse_service.bulk.news_files import cells_of

_MOST_NAMED = 100  # people, for each feature


class DangerousRows:
    """No one reads such a file's rows as they would read an answer, so its receipt must warn."""

    def __init__(self, schema: Schema, subject_column: str) -> None:
        self._subject_column = subject_column
        self._watched = [(each, list[str]()) for each in schema.features if each.can_be_dangerous]

    def look_at(self, frame: pd.DataFrame) -> None:
        for feature, found in self._watched:
            subjects, cells = cells_of(frame, self._subject_column), cells_of(frame, feature.name)
            for line, subject_id, cell in zip(frame.index, subjects, cells, strict=True):
                if feature.danger(feature.amount(cell)):
                    found.append(f"{quote(subject_id)} (line {line})")

    def warnings(self) -> list[str]:
        return [
            f"Urgent: {feature.label} is at a dangerous level for {_named(found)}. "
            "A clinician should follow this up promptly."
            for feature, found in self._watched
            if found
        ]


def _named(people: list[str]) -> str:
    rest = f" and {len(people) - _MOST_NAMED:,} more" if len(people) > _MOST_NAMED else ""
    return ", ".join(people[:_MOST_NAMED]) + rest
