"""A value as a letter would write it."""

from recourse_bandit.schema.features import SHARE, Feature, Value

_PLURALS = {"years", "months", "weeks", "days", "hours"}
_LEADING_UNITS = {"$", "£", "€", "¥", "₹"}


def show(feature: Feature, value: Value) -> str:
    if value is None:
        return "not given"
    if isinstance(value, str):
        return f'"{value}"'
    if feature.is_category:
        return str(value)
    if feature.is_flag and value in (0, 1):
        return (feature.settings.names or ("no", "yes"))[value == 1]
    if (unit := feature.settings.unit) == SHARE:
        return f"{_number(100 * value)}%"
    amount = f"{value:,}" if type(value) is int else _number(value)
    if not unit or unit == "%":
        return amount + (unit or "")
    if unit in _LEADING_UNITS:
        return f"-{unit}{amount[1:]}" if amount.startswith("-") else f"{unit}{amount}"
    return f"{amount} {unit.removesuffix('s') if value == 1 and unit in _PLURALS else unit}"


def show_given(feature: Feature, value: Value) -> str:
    """Show a person's own value, which may be the table's code for a blank or the like."""
    if value not in feature.settings.special:
        return show(feature, value)
    return show(feature, None) if value == 0 else f"no value on file (code {value})"


def _number(value: float) -> str:
    """Keep up to two decimals as they are. More come from a division, and no one says them.

    >>> _number(1234.5), _number(76.6126609), _number(0.023329445), _number(25860.123456)
    ('1,234.5', '76.6', '0.0233', '25,860')
    """
    if abs(round(value, 2) - value) > 1e-11 * abs(value):
        value = round(value) if abs(value) >= 100 else float(f"{value:.3g}")
    return f"{value:,.12g}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
