"""A feature's settings, in words."""

from recourse_bandit.advice.values import show
from recourse_bandit.schema.features import SHARE, Feature
from recourse_bandit.schema.settings import Settings

_DIRECTIONS = {"up": "only up", "down": "only down", "any": "either way"}


def role_of(feature: Feature) -> str:
    return "fixed" if feature.settings.change == "frozen" else feature.settings.role


def limits_of(feature: Feature) -> list[str]:
    """Say how a feature may move. Its formulas are said by `formulas_in_words`."""
    settings = feature.settings
    if role_of(feature) == "clock":
        alone = "; never a reason to wait" * settings.protected
        return [f"grows by {_size(feature, settings.pace or 0)} a year{alone}"]
    if not settings.is_lever:
        return []
    said = _where(feature) + _how_fast(feature)
    if settings.habit:
        said.append("in every plan")
    return said


def effects_of(feature: Feature, settings: Settings) -> list[str]:
    """Say what plans expect a lever to take along, going by past visits."""
    return [
        f"each unit moves {settings.features[effect].label or effect} by {per_unit:+g}, "
        "as in past visits"
        for (cause, effect), per_unit in settings.past_effects.items()
        if cause == feature.name
    ]


def checks_of(feature: Feature) -> list[str]:
    """Say which of a person's values are refused, queried, called urgent or referred."""
    settings, said = feature.settings, []
    for ends, words in (
        (settings.possible, "refused"),
        (settings.plausible, "queried and left alone"),
    ):
        if ends:
            said.append(f"{words} outside {_value(feature, ends[0])} to {_value(feature, ends[1])}")
    for threshold, words in ((settings.urgent_below, "below"), (settings.urgent_from, "from")):
        if threshold is not None:
            said.append(f"urgent {words} {_value(feature, threshold)}")
    if settings.refer_from is not None:
        said.append(f"referred to a clinician from {_value(feature, settings.refer_from)}")
    return said


def pace_of(feature: Feature) -> str:
    """Say how far an amount may move in a year, if that is known."""
    return " or ".join(_sizes(feature, feature.settings.pace, feature.settings.pace_share))


def _where(feature: Feature) -> list[str]:
    settings = feature.settings
    if settings.moves is not None:
        return [
            f"{start} to {' or '.join(map(str, ends))}" for start, ends in settings.moves.items()
        ]
    said = [_DIRECTIONS[settings.change]]
    if settings.offered:
        said.append(f"only to {', '.join(_value(feature, each) for each in settings.offered)}")
    elif feature.takes_any_amount:
        if settings.min is not None and settings.change != "up":
            said.append(f"not below {_value(feature, settings.min)}")
        if settings.max is not None and settings.change != "down":
            said.append(f"not above {_value(feature, settings.max)}")
    if settings.healthy and feature.takes_any_amount and settings.healthy[0] < settings.healthy[1]:
        low, high = (_value(feature, end) for end in settings.healthy)
        said.append(f"left alone from {low}" + f" to {high}" * (settings.change != "up"))
    return said


def _how_fast(feature: Feature) -> list[str]:
    settings = feature.settings
    said = [
        f"at most {size} in one plan"
        for size in _sizes(feature, settings.max_step, settings.max_share)
    ]
    if settings.at_once:
        return [*said, "takes no time"]
    if settings.pace and not feature.takes_any_amount:
        return [*said, f"takes {12 / settings.pace:.2g} months"]
    paces = pace_of(feature)
    return [*said, f"at a pace of {paces} a year" if paces else "pace not known"]


def _sizes(feature: Feature, amount: float | None, share: float | None) -> list[str]:
    sizes = amount and _size(feature, amount), share and f"{share:.0%} of its value"
    return [size for size in sizes if size]


def _size(feature: Feature, amount: float) -> str:
    if feature.settings.unit in (SHARE, "%"):
        return f"{_value(feature, amount).removesuffix('%')} points"
    return _value(feature, amount) if feature.takes_any_amount else f"{amount:g}"


def _value(feature: Feature, number: float) -> str:
    return show(feature, feature.decode(number))
