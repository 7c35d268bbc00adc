"""The settings of a column of numbers: special codes, step, safe range and precision."""

import re
from typing import Any

import numpy as np

from recourse_bandit.onboarding.name_hints import is_share
from recourse_bandit.population.outliers import quartiles
from recourse_bandit.schema.settings import marks_flag
from recourse_bandit.support.arrays import Floats, Ints
from recourse_bandit.support.rounding import round_as_said, to_digits

FEW_VALUES = 12
_SMALL_COUNT = 20  # steps across the safe range; so few can be hit exactly
_MOST_DECIMALS = 4
_LARGEST_STEP_IN_SDS = 3
_NORMAL_QUARTILE_RANGE = 1.35  # in standard deviations


def describe_amounts(name: str, values: Floats, zero_is_missing: bool = False) -> dict[str, Any]:
    """Return settings for a column's values, of which none is missing."""
    if set(np.unique(values)) <= {0, 1}:
        return {"min": 0, "max": 1, "step": 1}
    special = _special_codes(name, values, zero_is_missing)
    amounts = values[~np.isin(values, special)]
    distinct = np.unique(amounts)
    step = _step(distinct)
    low, high = _safe_range(amounts, distinct, step)
    is_small_count = step and step >= 1 and (high - low) / step <= _SMALL_COUNT
    settings: dict[str, Any] = {"min": low, "max": high, "step": step, "special": special}
    if step and len(distinct) <= FEW_VALUES and np.ptp(distinct) / step > len(distinct) - 0.5:
        settings["offered"] = distinct.tolist()  # such as terms of 36 and 60 months
    if is_small_count or low == high:
        return settings
    # Outliers would make an amount seem harder to hit than it is.
    settings["precision"] = to_digits(np.clip(amounts, low, high).std() / 10, 2)
    largest = max(to_digits(_LARGEST_STEP_IN_SDS * _usual_spread(amounts), 2), step or 0)
    return settings | {"max_step": largest if largest < high - low else None}


def _usual_spread(amounts: Floats) -> float:
    """Return the standard deviation, or less where a rich few stretch it beyond most people."""
    first, third = quartiles(amounts)
    return float(min(amounts.std(), (third - first) / _NORMAL_QUARTILE_RANGE or np.inf))


def _special_codes(name: str, values: Floats, zero_is_missing: bool) -> list[float]:
    distinct, counts = np.unique(values, return_counts=True)
    codes = _negative_codes(distinct) + _high_codes(distinct, counts)
    amounts = values[~np.isin(values, codes)]
    if len(distinct) > FEW_VALUES and amounts.min() == 0:
        positive = amounts[amounts > 0]
        far_from_zero = np.quantile(positive, 0.01) > 3 * positive.std()
        if zero_is_missing or (far_from_zero and not is_share(name)):
            codes.append(0.0)
    return sorted(codes) if len(codes) < len(distinct) else []


def _negative_codes(distinct: Floats) -> list[float]:
    """Find -9 or -999 in a column whose amounts are not negative, and -9999 in any."""
    negative = distinct[distinct < 0].tolist()
    if negative == [-1]:
        return negative if len(distinct) > FEW_VALUES else []
    is_code = [bool(re.fullmatch(r"-(1|9*[6-9]|7+|8+)", f"{value:.15g}")) for value in negative]
    if all(is_code):
        return negative
    far_below = is_code[0] and negative[0] <= -99 and negative[0] < 3 * negative[1]
    return negative[:1] if far_below else []


def _high_codes(distinct: Floats, counts: Ints) -> list[float]:
    """Find 98, 99 or 9999, several times and far above every other value."""
    top = len(distinct)
    while top and re.fullmatch(r"9+[6-9]", f"{distinct[top - 1]:.15g}"):
        top -= 1
    stands_apart = 1 < top < len(distinct) and distinct[top] > 1.5 * distinct[top - 1]
    return distinct[top:].tolist() if stands_apart and counts[top:].sum() >= 3 else []


def _step(distinct: Floats) -> float | None:
    """Return the unit that the values come in, or None if they are finer than anyone says."""
    for decimals in range(_MOST_DECIMALS + 1):
        scaled = distinct * 10**decimals
        whole = np.rint(scaled)
        if np.abs(scaled).max() < 2**53 and np.allclose(scaled, whole, rtol=1e-13, atol=0):
            unit = int(np.gcd.reduce(whole.astype(np.int64))) or 1
            if len(distinct) > FEW_VALUES:
                rounds = (first * 10**power for power in range(16) for first in (1, 5))
                unit = max(size for size in rounds if unit % size == 0)
            return (unit if len(distinct) > 1 else 1) / 10**decimals
    return None


def _safe_range(amounts: Floats, distinct: Floats, step: float | None) -> tuple[float, float]:
    """Return the 1st and 99th percentiles, rounded as a person would say them."""
    ends = np.quantile(amounts, [0.01, 0.99], method="nearest")
    if ends[0] == ends[1]:
        ends = distinct[[0, -1]]
    if ends[0] < ends[1]:
        near = np.linspace(ends[0], ends[1], 300)
        said = round_as_said(near, float(np.clip(amounts, *ends).std()), step)
        said = said[(said >= distinct[0]) & (said <= distinct[-1])]
        ends = said[[0, -1]] if len(set(said)) > 1 else ends
    low, high = ends.tolist()
    # A count that is rarely above 1 must not pass for a flag.
    return (low, 2.0) if marks_flag(low, high, step) else (low, high)
