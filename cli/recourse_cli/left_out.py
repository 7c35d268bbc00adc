"""Tells which rows of a table an analysis did without."""

from collections.abc import Mapping

from recourse_cli.output import note


def note_left_out(rejected: Mapping[int, str]) -> None:
    for line, cause in list(rejected.items())[:1]:
        note(f"Rows left out: {len(rejected):,}. The first is on line {line}: {cause}")
