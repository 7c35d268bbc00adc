"""The owner's model with one cut-off, answered by a fast form wherever that is sure."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.models.calls import is_among, single_moves
from recourse_bandit.models.estimator import Original
from recourse_bandit.models.model import UNSCORABLE_GAIN, Form, Leaves, Margins, Model
from recourse_bandit.schema.schema import Person, Unseen
from recourse_bandit.support.arrays import Bools, Floats, Ints, compiled

_ROUNDING = 1e-9
_LOGISTIC_SD = math.pi / math.sqrt(3)


class ScoredModel(Model):
    """A margin is the score's level less `bar`, the cut-off's level."""

    def __init__(self, original: Original, form: Form | None, cutoff: float | None) -> None:
        self.original = original
        self._unseen: Unseen = {}
        self.unscorable = original.unscorable
        self.landmarks = form.landmarks if form else []
        self._use(form)
        self._set_cutoff(cutoff)
        # Where a score that is no probability has a chance of a half, and how fast that rises.
        self._even, self.unit = original.threshold, 1.0
        if not original.is_classifier and not original.is_probability:
            self._even, self.unit = self.bar, float(original.probe_scores.std()) / _LOGISTIC_SD or 1
        is_straight = original.is_probability and not original.in_log_odds
        self.steepest = 1.0 if is_straight else 0.25 / self.unit

    def margins(self, rows: Floats) -> Floats:
        if self._form is not None:
            margins = self._form.levels(rows)
            if not _subtract(margins, self.bar):
                unknown = np.isnan(margins)
                margins[unknown] = self._original_margins(rows[unknown])
            return margins
        return self._original_margins(rows)

    def approves(self, rows: Floats, margins: Floats | None = None) -> Bools:
        needs_predict = self.cutoff is None and not self.original.score_decides
        if self._form is None and (margins is None or needs_predict):
            return self._original_approves(rows)
        if margins is None:
            margins = self.margins(rows)
        approved = margins > 0
        close = np.abs(margins) <= self.boundary
        if close.any():
            approved[close] = self._original_approves(rows[close])
        return approved

    def scores(self, margins: Margins) -> Margins:
        if self.original.is_classifier and self.original.is_probability:
            return self.chances(margins)
        return margins + self.bar

    def chances(self, margins: Margins) -> Margins:
        if self.original.in_log_odds:
            return expit(margins + self.bar)
        if self.original.is_probability:
            return np.minimum(np.maximum(margins + self.bar, 0.0), 1.0)  # quicker than `clip`
        return expit((margins + (self.bar - self._even)) / self.unit)

    def cutoff_at(self, chance: float) -> float:
        if self.original.is_probability:
            return chance
        return float(logit(np.clip(chance, 1e-15, 1 - 1e-15))) * self.unit + self._even

    def gains(self, values: Floats, columns: Ints, targets: Floats) -> Floats:
        if self._form is not None:
            gains = self._form.gains(values, columns, targets)
            if _subtract(gains, 0.0):
                return gains
        scorable = np.ones(len(columns), dtype=np.bool_)
        for column, codes in self.unscorable.items():
            scorable &= (columns != column) | ~is_among(targets, codes)
        moved = single_moves(values, columns[scorable], targets[scorable])
        margins = self.margins(np.vstack([values, moved]))
        gains = np.full(len(columns), UNSCORABLE_GAIN)
        gains[scorable] = margins[1:] - margins[0]
        return gains

    def refusals_around(self, target: Floats, columns: Ints, draws: Floats) -> int:
        if self._form is None:
            return self._original_refusals(target, columns, draws)
        levels = self._form.levels_around(target, columns, draws)
        refusals, are_known = _count_up_to(levels, self.bar + self.boundary)
        if are_known:
            return refusals
        unknown = np.isnan(levels)
        draws, features = draws[:, unknown], self.original.schema.features
        held = np.array(draws, order="C")
        for cells, column in zip(held, columns.tolist(), strict=True):
            floor, least = self._form.floors.get(column), features[column].settings.min
            if floor is not None:  # as for a negative amount under a logarithm
                cells[cells < floor] = floor if least is None else max(floor, least)
        if np.array_equal(held, draws):
            return refusals + self._original_refusals(target, columns, draws)
        return refusals + self.refusals_around(target, columns, held)

    @cached_property
    def leaves(self) -> Leaves | None:
        leaves = self._form.leaves() if self._form else None
        if leaves is None:
            return None
        ties_approve = self.cutoff is not None or self.original.approves_ties
        above = np.greater_equal if ties_approve else np.greater
        return replace(leaves, approve=above(leaves.levels, self.bar))

    def for_person(self, person: Person) -> Self:
        return self.with_unseen(person.unseen)

    def for_rows(self, rows: Floats) -> Iterator[tuple[Ints, Model]]:
        yield np.arange(len(rows)), self

    def with_unseen(self, unseen: Unseen) -> Self:
        if not unseen:
            return self
        model = self._copy()
        model._unseen = unseen
        model._use(None)
        model._set_cutoff(self.cutoff)
        return model

    def with_cutoff(self, cutoff: float | None) -> Self:
        model = self._copy()
        model._set_cutoff(cutoff)
        return model

    def remembering(self) -> Self:
        if self.is_fast:
            return self
        model = self._copy()
        model.original, model.memory = self.original.remembering()
        return model

    def _copy(self) -> Self:
        model = copy.copy(self)
        vars(model).pop("leaves", None)
        return model

    def _use(self, form: Form | None) -> None:
        self._form = form
        self.is_fast = form is not None
        self.terms = form.terms if form else None
        self.is_additive = self.terms is not None
        self.slopes = form.slopes if form else None

    def _set_cutoff(self, cutoff: float | None) -> None:
        original = self.original
        if cutoff is None and not original.is_classifier:
            cutoff = original.threshold
        if cutoff is not None:
            is_bounded = original.is_classifier and original.is_probability
            if not math.isfinite(cutoff) or (is_bounded and not 0 <= cutoff <= 1):
                wanted = "a probability from 0 to 1" if is_bounded else "a finite number"
                raise InvalidInputError(f"cutoff is {cutoff:g}, but must be {wanted}.", "cutoff")
        self.cutoff = cutoff
        score = original.threshold if cutoff is None else cutoff
        self.bar = float(original.to_levels(score))
        self.boundary = self._form.error if self._form else _ROUNDING
        if original.in_log_odds:
            self.boundary += original.resolution / max(score * (1 - score), original.resolution)

    def _original_margins(self, rows: Floats) -> Floats:
        margins = self.original.to_levels(self.original.scores(rows, self._unseen)) - self.bar
        if self.cutoff is None and not self.original.predict_follows_score:
            sizes = np.abs(margins) + 2 * self.boundary
            return np.where(self._original_approves(rows), sizes, -sizes)
        return margins

    def _original_refusals(self, target: Floats, columns: Ints, draws: Floats) -> int:
        rows = np.tile(target, (draws.shape[1], 1))
        rows[:, columns] = draws.T
        cutoff = self.cutoff
        if cutoff is None and self.original.score_decides:
            cutoff = math.nextafter(self.original.threshold, math.inf)
        refusals = self.original.count_refusals(rows, cutoff, self._unseen)
        if refusals is None:
            # Noise has left the values that exist, as a negative amount does under a logarithm.
            for column in columns:
                rule = self.original.schema.features[column].settings
                if rule.step:
                    rows[:, column] = np.rint(rows[:, column] / rule.step) * rule.step
                rows[:, column] = np.clip(rows[:, column], rule.min, rule.max)
            refusals = self.original.count_refusals(rows, cutoff, self._unseen)
        return len(rows) if refusals is None else refusals

    def _original_approves(self, rows: Floats) -> Bools:
        if self.cutoff is None:
            return self.original.predicts_favourable(rows, self._unseen)
        return self.original.scores(rows, self._unseen) >= self.cutoff


@compiled
def _subtract(levels: Floats, bar: float) -> bool:
    """Subtract in place, and tell whether every level is known. NumPy would take three calls."""
    all_known = True
    for row in range(len(levels)):
        levels[row] -= bar
        all_known &= not np.isnan(levels[row])
    return all_known


@compiled
def _count_up_to(levels: Floats, bar: float) -> tuple[int, bool]:
    """Count the levels that do not exceed `bar`, and tell whether every level is known."""
    count, all_known = 0, True
    for level in levels:
        count += level <= bar
        all_known &= not np.isnan(level)
    return count, all_known
