"""Tells which rows of a table a command could not use."""

from collections.abc import Mapping

from recourse_bandit.errors import InvalidInputError
from recourse_cli.output import note


def note_rejected(line: int, cause: str) -> None:
    note(f"line {line}: {cause}")


def end_if_rejected(count: int) -> None:
    """End a command that has listed its rejected rows."""
    if count:
        raise InvalidInputError(
            f"{count:,} {'row was' if count == 1 else 'rows were'} rejected, as listed above. "
            "Any others went through."
        )


def note_left_out(rejected: Mapping[int, str]) -> None:
    """Give only a count and the first, for an analysis that stands without them."""
    if rejected:
        line, cause = next(iter(rejected.items()))
        note(f"Rows left out: {len(rejected):,}. The first is on line {line}: {cause}")
