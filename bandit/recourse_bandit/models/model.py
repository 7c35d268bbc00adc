"""What the rest of the product asks of a model."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from recourse_bandit.models.memory import Memory
from recourse_bandit.schema.schema import People, Person, Unseen
from recourse_bandit.support.arrays import Bools, Floats, Ints

Margins = TypeVar("Margins", Floats, float)
UNSCORABLE_GAIN = -1e6  # of a move to a category on which the model fails


@dataclass(frozen=True)
class Leaves:
    """One tree's leaves as disjoint boxes in code space."""

    lower: Floats  # (leaves, features): a number is inside if lower < value <= upper
    upper: Floats
    missing: Bools  # (leaves, features): whether a missing value is inside
    categories: dict[int, Bools]  # column -> (leaves, categories); its box is unbounded
    levels: Floats  # (leaves,)
    approve: Bools  # (leaves,)


@dataclass(frozen=True)
class Term:
    """One feature's share of an additive model's margin: a line between each two edges."""

    edges: Floats  # a piece holds the values in (edges[i - 1], edges[i]]; the last is for NaN
    lines: Floats  # (pieces, 2): slope and offset; the offset is NaN where the model fails

    def __call__(self, values: Floats) -> Floats:
        pieces = np.where(np.isnan(values), -1, np.searchsorted(self.edges, values))
        return self.lines[pieces, 0] * np.nan_to_num(values) + self.lines[pieces, 1]


class Form(Protocol):
    """A fast way to the original's levels. NaN stands for a row that it cannot score."""

    error: float  # how far a level may be from the original's
    terms: list[Term] | None
    slopes: Floats | None
    floors: dict[int, float]  # column -> where it ends, if the original fails on lower values
    landmarks: list[tuple[int, Floats]]  # a column, and values that lay within it in training

    def levels(self, rows: Floats) -> Floats: ...

    def gains(self, values: Floats, columns: Ints, targets: Floats) -> Floats: ...

    def levels_around(self, target: Floats, columns: Ints, draws: Floats) -> Floats:
        """Score copies of `target` whose `columns` hold `draws` (columns, copies); may err low."""

    def leaves(self) -> Leaves | None: ...


class Model(ABC):
    """Judges rows of codes. A margin above 0 approves."""

    cutoff: float | None  # on the owner's scale; None where the model's own `predict` decides
    boundary: float  # a margin this close to 0 leaves doubt
    is_fast: bool  # if not, every call runs the owner's own code, and may be slow or fail
    is_additive: bool
    terms: list[Term] | None
    slopes: Floats | None
    steepest: float  # the largest slope of `chances`
    unscorable: dict[int, Floats]  # column -> listed codes on which the model fails
    memory: Memory | None = None  # set on a slow model that is `remembering`

    @abstractmethod
    def margins(self, rows: Floats) -> Floats: ...

    @abstractmethod
    def approves(self, rows: Floats, margins: Floats | None = None) -> Bools:
        """Decide as the owner does, asking their own model wherever the margin leaves doubt."""

    def approves_one(self, row: Floats, margin: float) -> bool:
        """Do as `approves` does, with no array work where the margin leaves no doubt."""
        if self.is_fast and abs(margin) > self.boundary:
            return margin > 0
        return bool(self.approves(row[None], np.array([margin]))[0])

    @abstractmethod
    def scores(self, margins: Margins) -> Margins:
        """Return scores on the owner's scale. With tiers, only a person's own model can."""

    @abstractmethod
    def chances(self, margins: Margins) -> Margins:
        """Return favourable probabilities, or scores squashed to [0, 1] if the model has none."""

    @abstractmethod
    def cutoff_at(self, chance: float) -> float:
        """Return the cutoff that approves where `chances` gives `chance` or more."""

    @abstractmethod
    def gains(self, values: Floats, columns: Ints, targets: Floats) -> Floats:
        """Return the change in margin of each single move."""

    @abstractmethod
    def refusals_around(self, target: Floats, columns: Ints, draws: Floats) -> int:
        """Count the copies of `target`, with `draws` in `columns`, that are not surely approved."""

    @property
    @abstractmethod
    def leaves(self) -> Leaves | None:
        """The boxes of a model that is one tree."""

    @abstractmethod
    def for_person(self, person: Person) -> "Model":
        """Return the model for this person and their plans, with their tier and categories."""

    @abstractmethod
    def for_rows(self, rows: Floats) -> Iterator[tuple[Ints, "Model"]]:
        """Part rows by tier. Yield each part's places, and the model that judges it."""

    @abstractmethod
    def with_unseen(self, unseen: Unseen) -> "Model":
        """Return a model that knows what these unseen categories stand for."""

    @abstractmethod
    def with_cutoff(self, cutoff: float | None) -> "Model":
        """Return this model approving scores from `cutoff` up; for None, as its `predict` does."""

    @abstractmethod
    def remembering(self) -> "Model":
        """Return a copy for one request, which has a `memory` if the model is slow."""

    def for_people(self, people: People) -> Iterator[tuple[Ints, "Model"]]:
        """Part people as `for_rows` does, and also by their unseen categories."""
        has_unseen, alike = np.isin(people.rows, list(people.unseen)), defaultdict(list)
        for place in np.flatnonzero(has_unseen).tolist():
            alike[tuple(people.person(place).unseen.items())].append(place)
        for unseen, group in {(): np.flatnonzero(~has_unseen), **alike}.items():
            places = np.asarray(group, dtype=np.int64)
            for part, model in self.with_unseen(dict(unseen)).for_rows(people.values[places]):
                if len(part):
                    yield places[part], model
