"""Which values of a label are a good outcome."""

import operator
import re
from collections.abc import Callable, Hashable

from recourse_bandit.errors import InvalidInputError, quote
from recourse_bandit.schema.features import loose_key
from recourse_bandit.schema.settings import DataSettings, Favourable

_COMPARISON = re.compile(r"\s*(<=|>=|<|>|≤|≥)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*")
_OPERATORS = {
    "<": operator.lt, "<=": operator.le, "≤": operator.le,
    ">": operator.gt, ">=": operator.ge, "≥": operator.ge,
}  # fmt: skip
_ANSWERS: dict[Hashable, bool] = {
    **dict.fromkeys([1, "yes", "y", "ja", "oui", "sí", "sì", "si", "sim", "tak", "ano"], True),
    **dict.fromkeys([0, "no", "n", "nein", "non", "não", "nee", "nej", "nie", "ne"], False),
}


def is_comparison(favourable: object) -> bool:
    return isinstance(favourable, str) and bool(_COMPARISON.fullmatch(favourable))


def good_outcome_test(favourable: Favourable) -> Callable[[object], bool]:
    """Return a test for one label. A comparison also matches a label that is spelt like it.

    >>> is_good = good_outcome_test("<6.5")
    >>> is_good(5.9), is_good("6.5"), good_outcome_test(["low", "mid"])(" Mid")
    (True, False, True)
    """
    values = favourable if isinstance(favourable, list) else [favourable]
    keys = set(map(loose_key, values))
    comparisons = [match for value in values if (match := _COMPARISON.fullmatch(str(value)))]

    def is_good(label: object) -> bool:
        key = loose_key(label)
        return key in keys or (
            isinstance(key, int | float)
            and any(_OPERATORS[match[1]](key, float(match[2])) for match in comparisons)
        )

    return is_good


def outcome_reader(data: DataSettings | None) -> Callable[[object], bool]:
    """Return a reader of outcomes in the table's own label or, without one, as yes and no.

    It refuses a value that the table never held: a slip must not count as a bad outcome. Where
    the label itself is a yes or a no, any spelling of those will do, such as TRUE or `nein`.
    """
    favourable: Favourable = data.favourable if data else ["yes", "y", "good", 1]
    others = data.unfavourable if data else ["no", "n", "bad", 0]
    is_good, known = good_outcome_test(favourable), set(map(loose_key, others))
    values = favourable if isinstance(favourable, list) else [favourable]
    takes_numbers = any(not isinstance(loose_key(v), str) or is_comparison(v) for v in values)
    by_answer = {_answer(v): is_good(v) for v in (*values, *others) if _answer(v) is not None}

    def read(label: object) -> bool:
        if is_good(label):
            return True
        key = loose_key(label)
        if key in known if known else takes_numbers != isinstance(key, str):
            return False
        if len(set(by_answer.values())) == 2 and (answer := _answer(label)) is not None:
            return by_answer[answer]
        shown = ", ".join(map(str, [*values, *others]))
        name = data.label if data else "good"
        raise InvalidInputError(f"{name} is {quote(label)}. Its values are like: {shown}.", name)

    return read


def _answer(label: object) -> bool | None:
    return _ANSWERS.get(loose_key(label))
