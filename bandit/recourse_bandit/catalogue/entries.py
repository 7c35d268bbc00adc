"""The format of a catalogue file. docs/catalogue.md explains each key to those who write one."""

import ast
from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from recourse_bandit.catalogue.names import squashed
from recourse_bandit.errors import InvalidInputError, suggest
from recourse_bandit.levers.syntax import explaining, rewrite
from recourse_bandit.schema.settings import Positive, Range, Section, parse_section
from recourse_bandit.support.files import read_toml

COMMON, HEALTH = "common", "health"
_BUILT_IN = "health.toml", "credit.toml", "common.toml"

Role = Literal["lever", "clock", "derived", "record", "protected", "outcome"]


class Unit(Section):
    """A column in this unit, times `factor` plus `offset`, is in the unit of its entry's limits."""

    name: str | None = None
    factor: Positive = 1
    offset: float = 0
    typical: Range | None = None  # where the column's median lies
    words: list[str] = []  # in a name that states this unit
    names: list[str] = []  # further names of the entry, which are always in this unit


class Move(Section):
    """From any of the first categories, to the first of the others that the column has."""

    start: list[str] = Field(alias="from")
    to: list[str]


class Entry(Section):
    role: Role
    label: str | None = None
    labels: dict[str, str] = {}  # by a column's whole name, where one entry covers several things
    why: str | None = None
    source: str | None = None
    protected: bool = False  # for a clock; the role `protected` implies it
    stays_in_clinic: bool = False

    # How it is found
    names: list[str] = []
    mentions: list[str] = []
    unless: list[str] = []
    holds: list[list[str]] = []  # the categories mention a word from each list
    only_holds: list[str] = []  # the categories include the first two of these, and no others

    # What confirms it
    units: list[Unit] = []
    money: bool = False
    fewest_values: Annotated[int, Field(ge=1)] = 5
    flag: bool = False
    moves: list[Move] = []
    bands: bool = False

    # Limits, in the first unit
    better: Literal["lower", "higher"] | None = None
    healthy: Range | None = None
    limit: float | None = None  # where advice stops; by default at the edge of `healthy`
    plausible: Range | None = None
    possible: Range | None = None
    zero_is_missing: bool = False
    urgent_below: float | None = None
    urgent_from: float | None = None
    refer_from: float | None = None
    offered: list[float] | Literal["seen"] = []
    pace: Positive | None = None
    pace_share: Positive | None = None
    pace_of_typical: Positive | None = None
    bands_a_year: Positive = 1
    max_step: Positive | None = None
    max_share: Positive | None = None
    at_once: bool = False
    effort: Positive = 1
    habit: bool = False
    ask_if_missing: bool = True
    say: str | None = None

    # Links, in the names of other entries
    only_if: list[str] = []
    needs_any: list[str] = []
    yields_to: list[str] = []
    formulas: list[str] = []  # the first that the table can fill in, and proves, is used
    is_exact: bool = False  # they hold by definition, so the table need not prove it
    grows_with: list[str] = []
    shrinks_with: list[str] = []
    moves_with: list[str] = []  # only the direction is known; past visits give the size
    moves_against: list[str] = []
    outcome_beside: str | None = None
    in_pregnancy: dict[str, Any] = {}

    @property
    def is_protected(self) -> bool:
        return self.protected or self.role == "protected"

    @property
    def is_a_guess(self) -> bool:
        """Tell a habit on a scale that we cannot read. Only the owner knows if it is a lever."""
        return self.role == "record" and self.habit and not self.healthy

    @property
    def is_measured(self) -> bool:
        return bool(self.units) or self.money

    @property
    def linked_entries(self) -> list[str]:
        ids = [*self.needs_any, *self.yields_to, *self.grows_with, *self.shrinks_with]
        ids += [*self.moves_with, *self.moves_against]
        ids += [id for text in (*self.only_if, *self.formulas) for id in entries_in(text)]
        ids += [self.outcome_beside] if self.outcome_beside else []
        return ids + (self.during_pregnancy().linked_entries if self.in_pregnancy else [])

    def label_for(self, column: str) -> str | None:
        return {squashed(name): said for name, said in self.labels.items()}.get(squashed(column))

    def during_pregnancy(self) -> "Entry":
        keys: dict[str, Any] = (
            self.model_dump(by_alias=True) | self.in_pregnancy | {"in_pregnancy": {}}
        )
        return Entry.model_validate(keys)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.names or self.mentions):
            raise ValueError("Give the names that it goes by.")
        if self.role == "lever" and not self.better:
            raise ValueError('A lever needs its direction: better = "lower" or "higher".')
        if self.role == "lever" and not (self.is_measured or self.flag or self.moves or self.bands):
            raise ValueError("A lever needs values that confirm it: units, money, flag or moves.")
        if self.role == "clock" and not (self.units and self.pace):
            raise ValueError("A clock needs units and a pace.")
        for text in *self.only_if, *self.formulas:
            entries_in(text)
        if self.in_pregnancy:
            self.during_pregnancy()
        return self


class CatalogueFile(Section):
    field: str = COMMON
    status: str | None = None  # who wrote and reviewed it; shown beside each source
    fillers: list[str] = []
    pregnancy_cues: list[str] = []
    not_a_reading: list[str] = []
    sources: dict[str, str] = {}
    entries: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], Entry]

    def source_of(self, entry: Entry) -> str | None:
        """Say where an entry's limits come from."""
        if entry.role not in ("lever", "derived") and not entry.source:
            return None
        cited = self.sources.get(entry.source or "", entry.source) or "The catalogue's own estimate"
        return f"{cited} ({self.status})" if self.status else cited


def entries_in(formula: str) -> list[str]:
    ids: list[str] = []

    def note(id: str, is_past: bool) -> str:
        ids.append(id)
        return "0"

    with explaining("formula", formula, "catalogue", "`weight / height ** 2`"):
        ast.parse(rewrite(formula, note), mode="eval")
    return ids


def load_catalogue(
    own: Sequence[str | PathLike[str]] = (),
) -> tuple[list[CatalogueFile], list[CatalogueFile]]:
    """Return the owner's files, and the built-in ones less the entries that those replace."""
    theirs = [_read(Path(path)) for path in own]
    replaced = {id for file in theirs for id in file.entries}
    ours = [
        file.model_copy(
            update={
                "entries": {id: each for id, each in file.entries.items() if id not in replaced}
            }
        )
        for file in _built_in()
    ]
    known = [id for file in (*theirs, *ours) for id in file.entries]
    for path, file in zip(own, theirs, strict=True):
        for id, entry in file.entries.items():
            # A link to a column that a table lacks is dropped, so a misspelt one would be too.
            for other in entry.linked_entries:
                if other not in known:
                    raise InvalidInputError(
                        f"{path}: {id} names the entry {other!r}. {suggest(other, known)}"
                    )
    return theirs, ours


@cache
def _built_in() -> list[CatalogueFile]:
    return [_read(Path(__file__).with_name(name)) for name in _BUILT_IN]


def _read(path: Path) -> CatalogueFile:
    return parse_section(CatalogueFile, read_toml(path), file=path)
