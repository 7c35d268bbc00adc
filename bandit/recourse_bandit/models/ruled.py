"""The owner's rules around a score: a cut-off for each tier, and knock-outs.

Each knock-out that applies lowers the margin by more than any score can make up. A search thus
sees one number as before, and a move that lifts the rule as a large gain.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.models.calls import single_moves
from recourse_bandit.models.model import UNSCORABLE_GAIN, Leaves, Margins, Model
from recourse_bandit.models.scored import ScoredModel
from recourse_bandit.schema.schema import Person, Unseen
from recourse_bandit.support.arrays import Bools, Floats, Ints

_PENALTY = 4096  # in log-odds, or in the like unit of another scale


class KnockOut(NamedTuple):
    applies: Callable[[Floats], Bools]  # to each row
    can_lift: bool  # whether a plan can change anything that it reads


class Tiers(NamedTuple):
    column: int  # of a feature that no plan changes
    cutoffs: Mapping[float, float]  # by its code


def with_rules(scored: ScoredModel, knock_outs: Sequence[KnockOut], tiers: Tiers | None) -> Model:
    return RuledModel(scored, knock_outs, tiers) if knock_outs or tiers else scored


class RuledModel(Model):
    """`barred` is the row of a person under a knock-out that no plan can lift."""

    def __init__(
        self,
        scored: ScoredModel,
        knock_outs: Sequence[KnockOut],
        tiers: Tiers | None = None,
        barred: Floats | None = None,
    ) -> None:
        self._scored, self._knock_outs, self._tiers, self._barred = (
            scored,
            knock_outs,
            tiers,
            barred,
        )
        cutoffs = tiers.cutoffs if tiers else {}
        self._by_tier = {code: scored.with_cutoff(cutoff) for code, cutoff in cutoffs.items()}
        self._penalty = _PENALTY * 2.0 ** math.ceil(math.log2(scored.unit))
        self.cutoff, self.is_fast, self.steepest = scored.cutoff, scored.is_fast, scored.steepest
        self.unscorable, self.memory = scored.unscorable, scored.memory
        self._barred_margin: float | None = None
        self.boundary = max(each.boundary for each in (scored, *self._by_tier.values()))
        # Proofs and closed forms rest on the model's shape, which a rule that can be crossed cuts.
        self._keeps_shape = not any(rule.can_lift for rule in knock_outs)
        self.is_additive = scored.is_additive and self._keeps_shape
        self.terms = scored.terms if self._keeps_shape else None
        self.slopes = scored.slopes if self._keeps_shape else None

    def margins(self, rows: Floats) -> Floats:
        if self._barred is None:
            return self._margins(rows)
        # No change is worth anything to them, so none may look like a step toward approval.
        if self._barred_margin is None or self.memory:  # which may have only foreseen it
            self._barred_margin = self._margins(self._barred[None]).item()
        margins, is_free = np.full(len(rows), self._barred_margin), ~self._is_barred(rows)
        if is_free.any():
            margins[is_free] = self._margins(rows[is_free])
        return margins

    def approves(self, rows: Floats, margins: Floats | None = None) -> Bools:
        approved, is_clear = np.zeros(len(rows), dtype=np.bool_), self._count(rows) == 0
        for places, scored in self._part(rows):
            if len(places := places[is_clear[places]]):
                own = None if margins is None else margins[places]
                approved[places] = scored.approves(rows[places], own)
        return approved

    def scores(self, margins: Margins) -> Margins:
        return self._scored.scores(self._without_rules(margins))

    def chances(self, margins: Margins) -> Margins:
        return self._scored.chances(self._without_rules(margins))

    def cutoff_at(self, chance: float) -> float:
        return self._scored.cutoff_at(chance)

    def gains(self, values: Floats, columns: Ints, targets: Floats) -> Floats:
        gains = self._of_tier(values).gains(values, columns, targets)
        rows = np.vstack([values, single_moves(values, columns, targets)])
        counts = self._count(rows)
        ruled = gains + self._penalty * (counts[0] - counts[1:])
        if self._barred is not None:
            ruled[self._is_barred(rows[1:])] = 0
        return np.where(gains == UNSCORABLE_GAIN, gains, ruled)

    def refusals_around(self, target: Floats, columns: Ints, draws: Floats) -> int:
        rows = np.tile(target, (draws.shape[1], 1))
        rows[:, columns] = draws.T
        clear = np.ascontiguousarray(draws[:, self._count(rows) == 0])
        refusals = len(rows) - clear.shape[1]
        if refusals == len(rows):
            return refusals
        return refusals + self._of_tier(target).refusals_around(target, columns, clear)

    @property
    def leaves(self) -> Leaves | None:
        return self._scored.leaves if self._keeps_shape else None

    def for_person(self, person: Person) -> Model:
        scored = self._of_tier(person.values).with_unseen(person.unseen)
        if not self._knock_outs:
            return scored
        is_barred = self._is_barred(person.values[None]).item()
        return RuledModel(scored, self._knock_outs, None, person.values if is_barred else None)

    def for_rows(self, rows: Floats) -> Iterator[tuple[Ints, Model]]:
        for places, scored in self._part(rows):
            yield places, with_rules(scored, self._knock_outs, None)

    def with_unseen(self, unseen: Unseen) -> Model:
        scored = self._scored.with_unseen(unseen)
        return RuledModel(scored, self._knock_outs, self._tiers, self._barred)

    def with_cutoff(self, cutoff: float | None) -> Model:
        """The given cut-off replaces the tiers' own. Knock-outs still apply."""
        return RuledModel(self._scored.with_cutoff(cutoff), self._knock_outs, None, self._barred)

    def remembering(self) -> Model:
        return RuledModel(self._scored.remembering(), self._knock_outs, self._tiers, self._barred)

    def _count(self, rows: Floats) -> Ints:
        counts = np.zeros(len(rows), dtype=np.int64)
        for rule in self._knock_outs:
            counts += rule.applies(rows)
        return counts

    def _is_barred(self, rows: Floats) -> Bools:
        is_barred = np.zeros(len(rows), dtype=np.bool_)
        for rule in self._knock_outs:
            if not rule.can_lift:
                is_barred |= rule.applies(rows)
        return is_barred

    def _margins(self, rows: Floats) -> Floats:
        margins = np.empty(len(rows))
        for places, scored in self._part(rows):
            margins[places] = scored.margins(rows[places])
        if not self._knock_outs:
            return margins
        reach = self._penalty / 4  # far beyond any usual margin; it keeps the two parts apart
        return margins.clip(-reach, reach) - self._penalty * self._count(rows)

    def _without_rules(self, margins: Margins) -> Margins:
        if self._tiers:
            raise InvalidInputError(
                "This needs one cut-off for everyone, but model.cutoffs is set."
            )
        if not self._knock_outs:
            return margins
        counts = np.rint(np.nan_to_num(-margins / self._penalty)).clip(0, len(self._knock_outs))
        return margins + self._penalty * counts

    def _of_tier(self, row: Floats) -> ScoredModel:
        if not self._tiers:
            return self._scored
        return self._by_tier.get(row.item(self._tiers.column), self._scored)

    def _part(self, rows: Floats) -> Iterator[tuple[Ints, ScoredModel]]:
        codes = rows[:, self._tiers.column if self._tiers else 0]
        is_left = np.ones(len(rows), dtype=np.bool_)
        for code, scored in self._by_tier.items():
            if (is_own := codes == code).any():
                is_left &= ~is_own
                yield np.flatnonzero(is_own), scored
        if is_left.any():
            yield np.flatnonzero(is_left), self._scored
