"""Arguments that several commands take."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The deployment folder.")]
PeopleFile = Annotated[Path, typer.Argument(metavar="PEOPLE", help="A table of people.")]
SubjectColumn = Annotated[
    str | None, typer.Option(help="The column of people's ids. Default: one named like an id.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
ReportPath = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE.html", help="Write a self-contained HTML report."),
]
CsvPath = Annotated[Path | None, typer.Option("--csv", metavar="FILE.csv", help="Write a table.")]


def split_names(given: str | Sequence[str] | None) -> list[str]:
    """Split an option, or each use of it, at commas. A name that holds one stands in quotes."""
    texts = [given] if isinstance(given, str) else given or ()
    lines = [line for text in texts for line in text.splitlines(keepends=True)]
    rows = csv.reader(lines, skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
