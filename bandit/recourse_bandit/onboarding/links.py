"""Links that the table proves: a formula, bands of a number, one fact stored twice, an if-then."""

import json
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from recourse_bandit.catalogue.limits import Keys
from recourse_bandit.levers.formulas import Formula
from recourse_bandit.levers.syntax import LONGEST_EXPRESSION, quoted
from recourse_bandit.onboarding.amounts import FEW_VALUES
from recourse_bandit.onboarding.name_hints import is_computed
from recourse_bandit.onboarding.roles import UNRECOGNISED
from recourse_bandit.population.prototypes import SMALLEST_GROUP
from recourse_bandit.schema.features import SHARE, Feature
from recourse_bandit.schema.schema import Schema
from recourse_bandit.support.arrays import Floats
from recourse_bandit.support.rounding import to_digits

_MOST_ROWS, _SCREENED_ROWS, _FEWEST_ROWS = 5000, 1000, 20
_MOST_SEARCHED = 300  # features; beyond it, trying every three of them takes too long
_AGREEING_SHARE = 0.95  # of the rows, which leaves room for slips
_UNEXPLAINED = 0.2  # of a column's variance; a formula that leaves more is not even tried
_TRIED = 4
# A template, whether it is linear in logarithms, and the weights of its two terms there.
_FORMS = [
    ("{a} + {b}", False, 1, 1),
    ("{a} - {b}", False, 1, -1),
    ("{a} / {b}", True, 1, -1),
    ("{a} * {b}", True, 1, 1),
    ("{a} / {b} ** 2", True, 1, -2),
]


class Evidence:
    """A table's rows, as a judge of formulas."""

    def __init__(self, schema: Schema, rows: Floats) -> None:
        self.schema, self.rows = schema, rows[:: 1 + len(rows) // _MOST_ROWS]
        self.amounts = self.rows.copy()
        for j, feature in enumerate(schema.features):
            self.amounts[~feature.is_amount(self.rows[:, j]), j] = np.nan

    def value_of(self, text: str) -> Floats:
        return Formula(text, self.schema, "follows").on_rows(self.rows)

    def proves(self, name: str, text: str) -> bool:
        j = self.schema.column(name)
        stored, computed = self.amounts[:, j], self.value_of(text)
        is_known = np.isfinite(stored) & np.isfinite(computed)
        stored, computed = stored[is_known], computed[is_known]
        if len(stored) < _FEWEST_ROWS:
            return False
        rounding = 0.51 * _rounded_to(stored)
        leeway = rounding + np.minimum(0.015 * np.abs(stored), 0.1 * stored.std()) + 1e-9
        agrees = np.abs(stored - computed) <= leeway
        is_telling = stored != np.median(stored)  # a column of mostly zeros agrees with much
        return bool(
            is_telling.sum() >= _FEWEST_ROWS / 2
            and min(agrees.mean(), agrees[is_telling].mean()) >= _AGREEING_SHARE
        )


class LinkFinder:
    """Adds links to `features`, where one of the columns in them is `fresh` and can move."""

    def __init__(
        self,
        evidence: Evidence,
        features: dict[str, Keys],
        fresh: Collection[str],
        dummies: Collection[str],
    ) -> None:
        self._evidence, self._features, self._fresh = evidence, features, fresh
        self._schema, self._amounts = evidence.schema, evidence.amounts
        self._names = [
            name for name in self._schema.names if "`" not in name and name not in dummies
        ]
        self._numbers = [name for name in self._names if self._feature(name).takes_any_amount]
        self._covariances: dict[tuple[bool, bytes], Floats] = {}
        self._reads: dict[str, set[str]] = {
            name: {
                self._schema.names[j]
                for j in Formula(text, self._schema, name, self._feature(name)).inputs
            }
            for name, keys in features.items()
            if (text := keys.get("follows"))
        }

    def add_links(self) -> None:
        if len(self._names) > _MOST_SEARCHED:
            return
        for name in sorted(self._names, key=self._reluctance_to_follow):
            keys = self._features[name]
            if keys.get("follows") or keys.get("role") == "clock" or keys.get("protected"):
                continue
            for text, inputs in self._candidates(name):
                if len(text) <= LONGEST_EXPRESSION and self._is_new(name, inputs):
                    self._link(name, text, inputs)
                    break
        for name in self._numbers:
            self._add_if_then(name)

    def _reluctance_to_follow(self, name: str) -> tuple[int, ...]:
        """Of columns that determine each other, the last that sounds worked out is the follower."""
        keys = self._features[name]
        is_known = bool(keys.get("known_as"))
        return (
            self._is_held(name),
            is_known,
            not self._is_computed(name),
            -self._schema.column(name),
        )

    def _is_held(self, name: str) -> bool:
        """Tell a column that is frozen for a reason from one that is merely not opened."""
        keys = self._features[name]
        return keys["change"] == "frozen" and not (keys.get("why") or "").startswith(UNRECOGNISED)

    def _moves(self, name: str) -> bool:
        keys = self._features[name]
        return keys["change"] != "frozen" and not keys.get("protected")

    def _is_new(self, name: str, inputs: set[str]) -> bool:
        """A link must be able to act, and neither repeat another nor close a circle."""
        above, waiting = set(), set(inputs)
        while waiting:
            above.add(each := waiting.pop())
            waiting |= self._reads.get(each, set()) - above
        is_fresh = any(each in self._fresh for each in (name, *inputs))
        return is_fresh and name not in above and any(map(self._moves, inputs))

    def _link(self, name: str, text: str, inputs: set[str]) -> None:
        """A column that may not follow keeps its own rules, which bar plans that break the link."""
        keys, self._reads[name] = self._features[name], inputs
        if self._may_follow(name, inputs):
            keys |= {"role": "derived", "change": "any", "say": None, "habit": False}
            keys["why"] = "the table shows that it follows from others"
        keys["follows"] = text

    def _may_follow(self, name: str, inputs: set[str]) -> bool:
        """Only what was worked out from others follows them: no price from its loan-to-value."""
        if self._is_held(name) or (
            self._features[name].get("known_as") and self._moves(name) and name in self._numbers
        ):
            return False
        if len(inputs) == 1 or self._is_computed(name):
            return True
        is_last = self._schema.column(name) > max(map(self._schema.column, inputs))
        return is_last and not any(map(self._is_computed, inputs))

    def _is_computed(self, name: str) -> bool:
        return is_computed(name) or self._features[name].get("unit") in ("%", SHARE)

    def _candidates(self, name: str) -> Iterator[tuple[str, set[str]]]:
        others = [other for other in self._names if other != name and self._moves(other)]
        if self._is_discrete(name) and not self._is_held(name):  # a diagnosis outlasts its sign
            for other in others:
                if text := (self._by_bands if other in self._numbers else self._by_table)(
                    name, other
                ):
                    yield text, {other}
        if name in self._numbers and others:
            for text, inputs in self._arithmetic(name):
                if self._evidence.proves(name, text):
                    yield text, inputs

    def _arithmetic(self, name: str) -> Iterator[tuple[str, set[str]]]:
        """Yield the formulas that leave little of a column's variance unexplained."""
        own, names = self._numbers.index(name), self._numbers
        plain = self._covariance(name, in_logs=False)
        with np.errstate(all="ignore"):
            alike = np.nan_to_num(plain[own] ** 2 / (plain.diagonal() * plain[own, own]))
        for other in np.flatnonzero(alike > 1 - _UNEXPLAINED).tolist():
            if other != own and (text := self._line(name, names[other])):
                yield text, {names[other]}
        for template, in_logs, first, second in _FORMS:
            matrix = self._covariance(name, in_logs)
            with_own, variances = matrix[own], matrix.diagonal()
            left = variances[own] + (first**2 * variances - 2 * first * with_own)[:, None]
            left = (
                left + second**2 * variances - 2 * second * with_own + 2 * first * second * matrix
            )
            left = np.abs(np.nan_to_num(left, nan=np.inf))
            left[own] = left[:, own] = left[np.diag_indices(len(left))] = np.inf
            for a, b in zip(
                *np.unravel_index(left.argsort(None)[:_TRIED], left.shape), strict=True
            ):
                if left[a, b] < _UNEXPLAINED * variances[own]:
                    text = template.format(a=quoted(names[a]), b=quoted(names[b]))
                    yield self._scaled(name, text) if in_logs else text, {names[a], names[b]}

    def _covariance(self, name: str, in_logs: bool) -> Floats:
        """Return the numbers' covariances over the rows where one of them is known."""
        columns = [self._schema.column(each) for each in self._numbers]
        cells = self._amounts[:: 1 + len(self._amounts) // _SCREENED_ROWS, columns]
        if in_logs:
            cells = np.log(np.where(cells > 0, cells, np.nan))
        is_known = ~np.isnan(cells[:, self._numbers.index(name)])
        key = in_logs, is_known.tobytes()
        if key not in self._covariances:
            frame = pd.DataFrame(cells[is_known])
            centred = (frame - frame.mean()).fillna(0).to_numpy()
            self._covariances[key] = centred.T @ centred
        return self._covariances[key]

    def _scaled(self, name: str, text: str) -> str:
        with np.errstate(all="ignore"):
            ratios = self._column(name) / self._evidence.value_of(text)
        ratios = ratios[np.isfinite(ratios) & (ratios != 0)]
        factor = to_digits(np.median(ratios)) if len(ratios) else 1
        return text if factor == 1 else f"{factor:.12g} * {text}"

    def _line(self, name: str, other: str) -> str | None:
        """The same measure in another unit."""
        inputs, outputs = self._pairs(other, name)
        if len(inputs) < _FEWEST_ROWS or not np.ptp(inputs):
            return None
        slope, offset = np.polyfit(inputs, outputs, 1)
        is_offset = abs(offset) > 0.01 * outputs.std()
        return f"{slope:.6g} * {quoted(other)}" + f" + {offset:.6g}" * bool(is_offset)

    def _by_bands(self, name: str, other: str) -> str | None:
        inputs, outputs = self._pairs(other, name)
        order = np.lexsort((outputs, inputs))
        inputs, outputs = inputs[order], outputs[order]
        steps = np.flatnonzero(np.diff(outputs))
        if (
            not _has_enough(outputs)
            or len(steps) >= len(set(outputs))
            or (inputs[steps] == inputs[steps + 1]).any()
        ):
            return None
        text = ""
        for step in steps.tolist():
            last, following = f"{inputs[step]:.12g}", f"{inputs[step + 1]:.12g}"
            test = f"<= {last}" if len(last) < len(following) or last == "0" else f"< {following}"
            text += f"{self._literal(name, outputs[step])} if {quoted(other)} {test} else "
        return text + self._literal(name, outputs[-1])

    def _by_table(self, name: str, other: str) -> str | None:
        inputs, outputs = self._pairs(other, name)
        pairs = sorted(set(zip(inputs.tolist(), outputs.tolist(), strict=True)))
        if not _has_enough(outputs) or len(pairs) > len(set(inputs)):
            return None
        cases = [
            f"{self._literal(name, output)} if "
            f"{quoted(other)} == {self._literal(other, code)} else "
            for code, output in pairs
        ]
        return "".join(cases) + quoted(name)

    def _add_if_then(self, name: str) -> None:
        """Tie an amount to a flag without which it is always 0, as a balance is to a card."""
        keys = self._features[name]
        for other in self._names:
            if (
                not self._feature(other).is_flag
                or keys.get("follows")
                or name in self._reads.get(other, ())
            ):
                continue
            flags, amounts = self._pairs(other, name)
            for absent in (0, 1):
                without, rest = amounts[flags == absent], amounts[flags != absent]
                if (
                    min(len(without), len(rest)) < _FEWEST_ROWS
                    or without.any()
                    or np.mean(rest != 0) < 0.5
                ):
                    continue
                if self._moves(name) and name in self._fresh and not keys.get("only_if"):
                    keys["only_if"] = f"{quoted(other)} != {absent} or {quoted(name)} == 0"
                text = f"0 if {quoted(other)} == {absent} else {quoted(name)}"
                if self._is_new(name, {other}) and self._moves(name):
                    keys["follows"], self._reads[name] = text, {other}
                elif self._is_new(name, {other}):
                    self._link(name, text, {other})

    def _feature(self, name: str) -> Feature:
        return self._schema.features[self._schema.column(name)]

    def _column(self, name: str) -> Floats:
        return self._amounts[:, self._schema.column(name)]

    def _pairs(self, first: str, second: str) -> tuple[Floats, Floats]:
        left, right = self._column(first), self._column(second)
        is_known = ~np.isnan(left + right)
        return left[is_known], right[is_known]

    def _is_discrete(self, name: str) -> bool:
        return len(np.unique(self._column(name))) <= FEW_VALUES

    def _literal(self, name: str, code: float) -> str:
        value = self._feature(name).decode(code)
        return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def _rounded_to(values: Floats) -> float:
    """Return the last decimal place that the values use. Single precision leaves dust beyond it."""
    units = 10.0 ** -np.arange(5)
    fitting = (
        unit for unit in units if np.allclose(np.rint(values / unit) * unit, values, 1e-6, 0)
    )
    return float(next(fitting, 0))


def _has_enough(outputs: Floats) -> bool:
    """A rare level may sit at one end of another column by chance."""
    counts = np.unique(outputs, return_counts=True)[1]
    return (
        len(counts) > 1 and len(outputs) >= _FEWEST_ROWS and np.sort(counts)[-2] >= SMALLEST_GROUP
    )
