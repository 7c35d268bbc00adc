"""Settles which columns are features, and how each is read."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from recourse_bandit.catalogue.columns import Column
from recourse_bandit.catalogue.names import readable
from recourse_bandit.catalogue.recognition import Match, Recognition, recognise
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.onboarding.amounts import describe_amounts
from recourse_bandit.onboarding.choices import CHANGES, KINDS, Choices
from recourse_bandit.onboarding.columns import (
    Cells,
    Reading,
    read_column,
    reason_to_ignore,
    withhold_values,
)
from recourse_bandit.onboarding.leaks import reason_to_suspect
from recourse_bandit.onboarding.owner_model import OwnerModel
from recourse_bandit.schema.settings import Settings
from recourse_bandit.support.arrays import Bools
from recourse_bandit.tables import find_column

_PERSONAL = ("an identifier", "free text or an identifier", "a date")
_UNREAD = "the model does not read it"


class Columns:
    """Every column of a table but its label. Features come first, in the model's order."""

    def __init__(
        self,
        frame: pd.DataFrame,
        good: Bools,
        choices: Choices,
        owner: OwnerModel | None = None,
        earlier: Settings | None = None,
        units: Mapping[str, str | None] | None = None,
        file: str | None = None,
        ruled: Collection[str] = (),
    ) -> None:
        """`ruled` names what knock-outs and tiers read: features, even if the model does not."""
        self.ruled = [name for name in frame.columns if name in ruled]
        self._frame, self._owner, self._earlier, self._units = frame, owner, earlier, units or {}
        names = list(frame.columns)
        self.changes = choices.by_column(["ignore", *CHANGES], names)
        self._kinds = choices.by_column(["ignore", *KINDS], names)
        kept = choices.by_column(["ignore", "keep"], names)
        self._wanted = {name for name in kept if kept[name] == "keep"} | self.opened
        self._required = _required(
            owner, [name for name in names if kept.get(name) != "ignore"], names
        )

        self.doubts: dict[str, str] = {}  # why a column that the owner's model reads looks unfit
        order = [*self._required, *(name for name in names if name not in self._required)]
        self.readings = {name: self._read(name) for name in order}
        readable_ones = [
            self._describe(each)
            for each in self.readings.values()
            if each.settings and each.name not in self.doubts
        ]
        titles = [choices.label, Path(file or "").stem]
        self.recognition: Recognition = recognise(readable_ones, titles, choices.catalogue)
        for match in self.recognition.matches.values():
            self._mark_zero_as_missing(match)
        for name, reading in self.readings.items():
            if reading.settings and (reason := self._reason_to_leave_out(name, good)):
                reading.left_out = reason

    @property
    def opened(self) -> set[str]:
        """The columns that the owner makes levers."""
        return {
            name for name, option in self.changes.items() if option not in ("ignore", "immutable")
        }

    def share_blank(self, name: str) -> float:
        return float(self._frame[name].isna().mean())

    def _read(self, name: str) -> Reading:
        cells, owner = Cells(self._frame[name]), self._owner
        kind = KINDS.get(self._kinds.get(name, ""))
        doubt = None if kind else reason_to_ignore(cells)
        is_needed = name in (*self._required, *self.ruled) or (
            owner and not self._required and doubt == "the same in every row"
        )
        if doubt and not is_needed:
            is_ignored = self.changes.get(name) == "ignore"
            return Reading(name, None, left_out="--ignore" if is_ignored else doubt)
        if kind == "number" and not cells.is_numeric:
            raise InvalidInputError(f"{name} is under --numbers, but it holds text.", name)
        was = self._earlier.features.get(name) if self._earlier else None
        if not kind and was and was.kind == "number" and cells.is_numeric:
            kind = "number"  # as its model reads it, even under a name that suggests codes
        levels = owner.levels(name) if owner else None
        reading = read_column(cells, kind if levels is None else "category", levels or ())
        assert reading.settings is not None
        reading.settings |= {"label": readable(name), "unit": self._units.get(name)}
        if doubt:
            self.doubts[name] = f"{doubt}, but the model may read it"
            reading.settings |= dict.fromkeys(
                ("min", "max", "max_step", "precision", "special", "offered")
            )
        if doubt in _PERSONAL:
            withhold_values(reading, cells, keep_common=levels is not None)
        return reading

    def _describe(self, reading: Reading) -> Column:
        assert reading.settings is not None
        numbers = np.zeros(0)
        if reading.settings["kind"] == "number":
            numbers = Cells(self._frame[reading.name]).numbers
            numbers = numbers[~np.isin(numbers, reading.settings.get("special") or [])]
        values, counts = np.unique(numbers, return_counts=True)
        return Column(reading.name, reading.settings, values, counts.astype(np.float64))

    def _mark_zero_as_missing(self, match: Match) -> None:
        """A glucose of 0 was not measured."""
        entry, column = match.entry, match.column
        cannot_be_zero = entry.zero_is_missing or (entry.possible and entry.possible[0] > 0)
        if cannot_be_zero and len(column.values) and column.values[0] == 0 and not column.is_flag:
            column.settings |= describe_amounts(
                column.name, Cells(self._frame[column.name]).numbers, True
            )
            if 0 in column.settings["special"]:
                column.values, column.counts = column.values[1:], column.counts[1:]

    def _reason_to_leave_out(self, name: str, good: Bools) -> str | None:
        earlier, settings = self._earlier, self.readings[name].settings or {}
        if self.changes.get(name) == "ignore":
            return "--ignore"
        unread = earlier.data.left_out.get(name, _UNREAD) if earlier else _UNREAD
        if self._required:
            return None if name in self._required else unread
        if name in self._wanted:
            return None
        if earlier and name in earlier.features:
            is_read = earlier.features[name].read_by_model
            return earlier.data.left_out.get(name) if is_read else unread
        if earlier and name in earlier.data.ignored and name not in {*self._kinds, *self.changes}:
            return earlier.data.left_out.get(name, "as before")
        if self._owner:  # a function may read anything
            return None
        if match := self.recognition.matches.get(name):
            entry = match.entry
            may_stay = entry.stays_in_clinic and self.recognition.is_clinical
            if entry.role == "outcome" or (entry.is_protected and not may_stay):
                return entry.why or entry.role
            if entry.role == "lever":
                return None
        return reason_to_suspect(self._frame[name], good, settings["kind"] == "category")


def _required(owner: OwnerModel | None, offered: list[str], columns: list[str]) -> list[str]:
    """Return the columns that the owner's model reads, where it tells."""
    if owner is None:
        return []
    required = [find_column(name, columns, "The model") for name in owner.names]
    if left_out := [name for name in required if name not in offered]:
        raise InvalidInputError(
            f"The model reads {left_out[0]}, so it cannot be ignored. Use --immutable.", left_out[0]
        )
    return required or (offered if owner.width == len(offered) else [])
