"""What learning is worth: the policy's success rate against the random control share's."""

from typing import Any

from recourse_bandit.delays.curve import DelayCurve, DelayLog
from recourse_bandit.learning.intervals import NO_INTERVAL, Interval, with_interval, worth_in_people
from recourse_bandit.learning.too_early import few_outcomes, why_too_early

_FEWEST_IN_AN_ARM = 15  # people's worth of certainty
_UNLIKENESS = 0.3  # in standard deviations of one outcome


def measure_uplift(
    policy: DelayLog, control: DelayLog, second_wait: DelayLog, now: float
) -> dict[str, Any] | None:
    """Compare the shares that will end in `improved`. None until both arms have advice.

    Each arm has its own delay curve, since bigger changes may take longer to show.
    """
    if not policy.given or not control.given:
        return None
    outcomes, arms, shares = policy.reported + control.reported, {}, []
    reason = why_too_early([policy, control], second_wait, now)
    for name, log in ("policy", policy), ("control", control):
        curve = log.curve(now)
        worth = worth_in_people(curve.rate(), variance_of_rate(curve, log.given), log.given)
        is_known = not reason and worth >= _FEWEST_IN_AN_ARM
        shares += [Interval.of_share(curve.rate(), worth)] if is_known else []
        arms[name] = {
            "recommended": log.given,
            "outcomes": log.reported,
            "improved": log.successes,
            "rate": round(curve.rate(), 4) if is_known else None,
        }
    if len(shares) < len(arms):
        reason = reason or few_outcomes(outcomes)
        return {**NO_INTERVAL, "reason": reason, "outcomes": outcomes, **arms}
    gap = with_interval(*shares[0].less(shares[1]))
    return {**gap, "reason": None, "outcomes": outcomes, **arms}


def variance_of_rate(curve: DelayCurve, given: int) -> float:
    """Advice that is still pending is newer, and may fare otherwise than the rest."""
    rate = max(curve.rate(), 1e-9)
    pending = max(1 - curve.counts.item(0) / (rate * given), 0)
    return curve.rate_error**2 + rate * (1 - rate) * (_UNLIKENESS * pending) ** 2
