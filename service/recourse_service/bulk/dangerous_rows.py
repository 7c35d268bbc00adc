"""Finds the rows of a file of follow-ups whose values need a clinician."""

import pandas as pd

from recourse_bandit.schema.schema import Schema
from recourse_service.bulk.news_files import cells_of

_MOST_NAMED = 100  # lines, for each feature


class DangerousRows:
    """No one reads such a file's rows as they would read an answer, so its receipt must warn."""

    def __init__(self, schema: Schema) -> None:
        self._watched = [(each, list[int]()) for each in schema.features if each.can_be_dangerous]

    def look_at(self, frame: pd.DataFrame) -> None:
        for feature, lines in self._watched:
            cells = zip(frame.index.tolist(), cells_of(frame, feature.name), strict=True)
            lines += [line for line, cell in cells if feature.danger(feature.amount(cell))]

    def warnings(self) -> list[str]:
        return [
            f"Urgent: {feature.label} is at a dangerous level in {_named(lines)}. "
            "A clinician should follow this up promptly."
            for feature, lines in self._watched
            if lines
        ]


def _named(lines: list[int]) -> str:
    rest = f" and {len(lines) - _MOST_NAMED:,} more" if len(lines) > _MOST_NAMED else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:_MOST_NAMED]))}{rest}"
