"""When a figure cannot be given yet, and how to say so."""

from collections.abc import Sequence

from recourse_bandit.delays.curve import DelayLog

FEWEST_OUTCOMES = 40
_HARMLESS_SHARE = 0.1  # of the successes so far: so few silent plans cannot change much


def why_too_early(logs: Sequence[DelayLog], second_wait: DelayLog, now: float) -> str | None:
    """Tell why the share of these plans that will succeed cannot be estimated, if it cannot.

    Where a batch has part of its outcomes, nothing shows whether the rest are still to come.
    """
    if (outcomes := sum(log.reported for log in logs)) < FEWEST_OUTCOMES:
        return few_outcomes(outcomes)
    blind = max(sum(log.unforeseeable(now) for log in logs), second_wait.unforeseeable(now))
    if blind > _HARMLESS_SHARE * sum(log.successes for log in logs):
        return still_waiting(sum(log.given for log in logs) - outcomes)
    return None


def few_outcomes(outcomes: int) -> str:
    return f"It is too early to say, with {outcomes:,} outcome{'' if outcomes == 1 else 's'} in."


def still_waiting(plans: int) -> str:
    return (
        f"It is too early to say. {plans:,} {'plan is' if plans == 1 else 'plans are'} still "
        "waiting, and the quickest outcomes always come first."
    )
