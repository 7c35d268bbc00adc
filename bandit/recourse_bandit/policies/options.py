"""Checks on a policy's options."""

from recourse_bandit.errors import InvalidInputError, quote, suggest


def require_choice(option: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise InvalidInputError(f"Option {option} is {quote(value)}. {suggest(value, choices)}")


def require_within(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InvalidInputError(
            f"Option {option} is {quote(value)}. Give a number from {low:g} to {high:g}."
        )
