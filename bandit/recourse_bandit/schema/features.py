"""One feature: between users' values and the numbers that stand for them.

A number stands for itself, a category for its place in the feature's list, and NaN for a missing
value. A category that is not in the list gets the code one past its end.
"""

import math
from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np

from recourse_bandit.errors import InvalidInputError, quote
from recourse_bandit.schema.settings import Category, FeatureSettings, marks_flag
from recourse_bandit.support.arrays import Floats

Value = Category | None
LARGEST_AMOUNT = 1e15
LONGEST_CATEGORY = 1000
SHARE = "share"  # the unit of a number from 0 to 1 that is said as a percentage
# A spreadsheet writes its truth values in its own language.
_TRUE = "true wahr vrai verdadero verdadeiro vero waar prawda pravda sant"
_FALSE = "false falsch faux falso onwaar fałsz nepravda falskt"
_TRUTH = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)
_NUMBER_TYPES = (Real, Decimal, np.bool_)


def loose_key(value: object) -> Hashable:
    """Return a key that `3`, `3.0` and `"3"` share, as do `"Own"` and `" own"`."""
    if not isinstance(value, str):
        return value
    text = value.strip().casefold()
    try:
        number = float(text)
    except ValueError:
        return _TRUTH.get(text, text)
    return number if math.isfinite(number) else text


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, _NUMBER_TYPES):
        return bool(value != value)
    return value is None or type(value).__name__ == "NAType"  # pandas.NA, without pandas


def plain(value: Any) -> Any:
    """Return a Python value, with a whole number as an int."""
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def decode_amounts(codes: list[float]) -> list[Value]:
    return [int(code) if code.is_integer() else code if code == code else None for code in codes]


class Feature:
    """A named column with its settings."""

    def __init__(self, name: str, settings: FeatureSettings) -> None:
        self.name = name
        self.settings = settings
        self.label = settings.label or name
        self.categories = settings.categories
        self.is_category = settings.kind == "category"
        self.is_flag = marks_flag(settings.min, settings.max, settings.step)
        self.takes_any_amount = not (self.is_category or self.is_flag)
        # Whether a knock-on effect that was estimated may move it.
        self.may_respond = self.takes_any_amount and (settings.is_lever or settings.responds)
        # A table that has 0 as a special code writes it for a measure that was not taken.
        self.zero_is_unknown = 0 in settings.special
        self.may_be_blank = (
            settings.may_be_missing or self.zero_is_unknown or not settings.read_by_model
        )
        self.least, self.most = settings.possible or (-LARGEST_AMOUNT, LARGEST_AMOUNT)
        spellings = ("no", "yes"), ("n", "y"), settings.names or ()
        self._flag_words = {
            word.casefold(): at for pair in spellings for at, word in enumerate(pair)
        }
        self.unseen_code = float(len(self.categories))
        self._codes: dict[Hashable, float] = {}
        for key in (loose_key, lambda exact: exact):
            self._codes |= {key(value): float(code) for code, value in enumerate(self.categories)}

    def encode(self, value: Any) -> float:
        """Return the number that stands for a user's value."""
        if type(value) is float or type(value) is int:  # nearly every value, so worth a short cut
            if self.takes_any_amount:
                if self.least <= value <= self.most:
                    return float(value)
            elif self.is_flag and (value == 0 or value == 1):
                return float(value)
        if not is_blank(value):
            if not isinstance(value, (str, *_NUMBER_TYPES)):
                raise self._error(f"must be one number or text, not {quote(value)}.")
            return self._encode_category(value) if self.is_category else self._encode_number(value)
        if not self.may_be_blank:
            raise self._error("has no value. Give one, or set may_be_missing in recourse.toml.")
        return 0.0 if self.zero_is_unknown and not self.settings.may_be_missing else math.nan

    def decode(self, code: float) -> Value:
        """Return the user's value for a code. An unseen category has none."""
        if self.is_category:
            return self.categories[int(code)] if code < self.unseen_code else None
        return decode_amounts([float(code)])[0]

    def is_amount(self, codes: Floats | float) -> Any:
        """Tell which codes advice may start from: not missing, special or unseen."""
        if self.is_category:
            return codes < self.unseen_code
        is_known = codes == codes
        for code in self.settings.special:
            is_known &= codes != code
        return is_known

    def amount(self, value: Value) -> float:
        """Return a stored value's code, or NaN. The settings may have changed since it was read."""
        try:
            code = math.nan if value is None else self.encode(value)
        except InvalidInputError:
            return math.nan
        return code if self.is_amount(code) else math.nan

    def is_harmful(self, code: float) -> bool:
        """Tell whether a value is one that no one should be told to keep."""
        settings = self.settings
        if settings.moves and (settings.habit or settings.known_as):  # its moves are all healthy
            return str(self.decode(code)) in settings.moves
        if code != code or code in settings.special:
            return False
        if settings.healthy is None:
            return settings.habit  # on a scale that we cannot read, any value may be
        return not settings.healthy[0] <= code <= settings.healthy[1]

    @property
    def can_be_dangerous(self) -> bool:
        return (self.settings.urgent_below, self.settings.urgent_from) != (None, None)

    def danger(self, code: float) -> Literal["low", "high"] | None:
        """Tell whether a value needs a clinician, and on which side."""
        settings = self.settings
        if code in settings.special:
            return None
        if settings.urgent_below is not None and code < settings.urgent_below:
            return "low"
        return "high" if settings.urgent_from is not None and code >= settings.urgent_from else None

    def _encode_category(self, value: object) -> float:
        code = self._codes.get(value)
        if code is not None:
            return code
        key = loose_key(value)
        if isinstance(value, str) and len(value) > LONGEST_CATEGORY:
            raise self._error(f"is longer than {LONGEST_CATEGORY} characters.")
        if key not in self._codes:
            takes_text = any(isinstance(category, str) for category in self.categories)
            if takes_text != isinstance(value if takes_text else key, str):
                known = ", ".join(map(str, self.categories[:20]))
                raise self._error(f"is {quote(value)}, but its categories are: {known}.")
            if not takes_text:
                self._encode_number(value)
        return self._codes.get(key, self.unseen_code)

    def _encode_number(self, value: object) -> float:
        if self.is_flag and isinstance(value, str):
            value = self._flag_words.get(value.strip().casefold(), value)
        number = loose_key(value)
        is_truth = isinstance(value, bool | np.bool_) or (
            isinstance(value, str) and value.strip().casefold() in _TRUTH
        )
        if not isinstance(number, _NUMBER_TYPES) or (is_truth and not self.is_flag):
            hint = ' To read percentages, set its unit = "%".' * str(value).endswith("%")
            raise self._error(f"must be a number, not {quote(value)}.{hint}")
        if not abs(number) <= LARGEST_AMOUNT:  # type: ignore[operator]
            raise self._error(f"must be a finite number within ±{LARGEST_AMOUNT:g}.")
        if self.is_flag and number not in (0, 1, *self.settings.special):
            raise self._error(f"is a flag, so it must be 0 or 1, not {quote(value)}.")
        amount = float(number)
        if not self.least <= amount <= self.most and amount not in self.settings.special:
            unit = f" {self.settings.unit}" if self.settings.unit else ""
            raise self._error(
                f"is {amount:,.10g}, which is not possible: it lies between {self.least:,.10g} and "
                f"{self.most:,.10g}{unit}. Check the value and its unit."
            )
        return amount

    def _error(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"{self.name} {cause}", self.name)
