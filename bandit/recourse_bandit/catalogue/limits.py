"""Turns a column's entry into its settings, in the column's own unit."""

from itertools import pairwise
from typing import Any

from recourse_bandit.catalogue.columns import moves_of
from recourse_bandit.catalogue.recognition import Match
from recourse_bandit.schema.settings import Category
from recourse_bandit.support.rounding import to_digits

DIRECTIONS = {"lower": "down", "higher": "up"}
_OFFERED_SHARE = 0.01  # of the rows; a rarer term is a special deal or a slip
_TOP_CODED_SHARE = 0.05
_MISSES_IN_REACH = 20  # a usual person's reach is at least this many times the precision

Keys = dict[str, Any]


def declared(match: Match) -> Keys:
    """Return what the catalogue says of a column, to lay over what its values say."""
    entry, column = match.entry, match.column
    keys: Keys = {
        "known_as": match.id,
        "why": entry.why,
        "source": match.source,
        "change": "frozen",
        "protected": entry.is_protected,
        "ask_if_missing": entry.ask_if_missing,
        "habit": entry.habit,
        "say": entry.say,
    }
    if own_label := entry.label_for(column.name):
        keys["label"] = own_label
    elif entry.label and not match.repeats and (match.is_named or entry.role != "clock"):
        keys["label"] = entry.label
    if not column.categories:
        keys |= _watched(match)
    if entry.role == "clock":
        keys |= _clock(match)
    elif entry.role == "lever":
        keys |= {"change": direction(match), "effort": entry.effort, "at_once": entry.at_once}
        keys |= _category_lever(match) if column.categories else _number_lever(match)
    return keys


def direction(match: Match) -> str:
    """Return the way that a column may go once it is open."""
    entry, column = match.entry, match.column
    if column.categories:
        has_order = column.settings.get("ordered") and not moves_of(column, entry)
    else:
        has_order = entry.is_measured or not entry.bands  # bare codes may run either way
    if entry.role == "clock":
        return "up"
    return DIRECTIONS[entry.better] if entry.better and has_order else "any"


def _value(match: Match, number: float) -> float:
    return _round((number - match.unit.offset) / match.unit.factor)


def _span(match: Match, number: float | None) -> float | None:
    return number and _round(number / match.unit.factor)


def _round(number: float) -> float:
    return to_digits(number, 4) if number % 1 else number


def _watched(match: Match) -> Keys:
    """Return the ranges that hold whether or not the column may change."""
    entry, column = match.entry, match.column
    keys: Keys = {"unit": column.settings.get("unit") or match.unit.name}
    if column.is_flag:
        if entry.habit and entry.healthy and not entry.better:
            return {"healthy": entry.healthy}
        is_judged = entry.better and (entry.flag or entry.healthy)
        return {"healthy": [int(entry.better == "higher")] * 2} if is_judged else {}
    for key in ("healthy", "plausible", "possible") if entry.is_measured or entry.habit else ():
        if ends := getattr(entry, key):
            keys[key] = [_value(match, end) for end in ends]
    for key in ("urgent_below", "urgent_from", "refer_from"):
        if (threshold := getattr(entry, key)) is not None:
            keys[key] = _value(match, threshold)
    return keys


def _clock(match: Match) -> Keys:
    column = match.column
    is_top_coded = column.counts[-1] >= _TOP_CODED_SHARE * column.counts.sum()
    return {
        "role": "clock",
        "change": "up",
        "pace": _span(match, match.entry.pace),
        "min": None,
        "max": column.values.item(-1) if is_top_coded and not match.entry.is_protected else None,
        "max_step": None,
        "precision": 0,
    }


def _category_lever(match: Match) -> Keys:
    entry, column = match.entry, match.column
    if moves := moves_of(column, entry):
        return {"moves": moves, "pace": entry.pace, "ordered": False, "avoid": []}
    # A scale of bands: one band at a time, and never from or to one such as "unknown".
    avoided = column.settings.get("avoid") or []
    bands: list[Category] = [
        each for each in column.categories if each not in avoided and not _is_void(each)
    ]
    steps = pairwise(bands if entry.better == "higher" else bands[::-1])
    pace = None if entry.at_once else entry.bands_a_year
    return {"moves": {str(start): [end] for start, end in steps}, "pace": pace}


def _is_void(band: Category) -> bool:
    """Tell "no account" from a band of its balance."""
    return str(band).casefold().startswith(("no ", "none"))


def _number_lever(match: Match) -> Keys:
    entry, column = match.entry, match.column
    if column.is_flag:
        return {"pace": entry.pace}
    pace = _span(match, entry.pace)
    if entry.pace_of_typical:
        pace = to_digits(entry.pace_of_typical * column.typical, 2)
    keys: Keys = {
        "pace": pace,
        "pace_share": entry.pace_share,
        "max_step": _span(match, entry.max_step),
        "max_share": entry.max_share,
        "offered": _offered(match),
    }
    keys |= _range(match)
    yearly = max(pace or 0, (entry.pace_share or 0) * column.typical)
    reaches = yearly, keys["max_step"], (entry.max_share or 0) * column.typical
    precision = column.settings.get("precision") or 0
    for reach in filter(None, reaches):
        precision = min(precision, to_digits(reach / _MISSES_IN_REACH, 2))
    return keys | {"precision": 0 if entry.at_once or entry.offered else precision}


def _range(match: Match) -> Keys:
    """Stop at the limit on the side that advice heads for, and leave the other side wide."""
    entry, column = match.entry, match.column
    is_lowered = entry.better == "lower"
    limit = entry.limit
    if limit is None and entry.healthy:
        limit = entry.healthy[is_lowered]
    near_key, far_key = ("min", "max") if is_lowered else ("max", "min")
    near = column.settings.get(near_key) if limit is None else _value(match, limit)
    far = column.values.item(-1 if is_lowered else 0)
    if widest := entry.plausible or entry.possible:
        far = _value(match, widest[is_lowered])
    if near is not None:
        far = max(far, near) if is_lowered else min(far, near)
    return {near_key: near, far_key: far}


def _offered(match: Match) -> list[float]:
    offered, column = match.entry.offered, match.column
    if offered == "seen":
        return column.values[column.counts >= _OFFERED_SHARE * column.counts.sum()].tolist()
    return [_value(match, each) for each in offered]
