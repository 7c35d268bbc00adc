"""Arguments that several commands take."""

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


def split_names(text: str | None) -> list[str]:
    """Read a comma-separated option."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]
