"""`recourse notice` and `recourse notice-template`."""

from pathlib import Path
from typing import Annotated

import typer

from recourse_bandit.errors import InvalidInputError
from recourse_cli.options import AsJson, Directory
from recourse_cli.store_options import end_if_rejected, note_rejected

app = typer.Typer()


@app.command()
def notice(
    directory: Directory,
    people: Annotated[Path, typer.Argument(metavar="PEOPLE", help="A table of people.")],
    row: Annotated[
        int | None, typer.Option(metavar="N", help="Only this person, counted from 0.")
    ] = None,
    ways: Annotated[int, typer.Option(metavar="N", help="Offer up to N ways to approval.")] = 3,
    subject_column: Annotated[
        str | None, typer.Option(help="The column of references. Default: one named like an id.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write notice-ROW.html and .txt there, not to print."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write each refused person's notice: the principal reasons, and ways to approval."""
    from recourse_analysis.audit import Auditor
    from recourse_analysis.notices import NoticeWriter
    from recourse_analysis.notices.files import notices_for, save
    from recourse_bandit.deployment import Deployment
    from recourse_cli import output
    from recourse_service.people_files import find_subject_column

    deployment = Deployment.load(directory)
    subject_column = subject_column or find_subject_column(deployment, people)
    writer, rejected, written = NoticeWriter(Auditor(deployment)), dict[int, str](), 0
    protected: set[str] = set()
    for number, each in notices_for(writer, people, rejected, ways, subject_column, row):
        if out:
            save(each, out, number)
        if as_json:
            entry = output.to_json({"row": number, **each.to_json()})
            print(",\n" if written else "[", entry, sep="", end="")
        elif not out:
            output.say(each.text())
        written += 1
        protected |= {reason["feature"] for reason in each.facts["reasons"] if reason["protected"]}
    if row is not None and not written:
        raise InvalidInputError(f"Row {row} is not a readable person whom the model refuses.")
    if as_json:
        print("]" if written else "[]")
    output.note(f"Notices written{f' to {out}' if out else ''}: {written:,}.")
    if protected:
        names = ", ".join(sorted(protected))
        output.note(
            f"The model counts protected features against people, as some notices say: {names}."
        )
    for line, cause in rejected.items():
        note_rejected({"line": line, "cause": cause})
    end_if_rejected(len(rejected))


@app.command()
def notice_template(directory: Directory) -> None:
    """Put the notice's template in the deployment folder, for you to edit."""
    from recourse_analysis.notices import copy_template
    from recourse_bandit.settings import load_settings
    from recourse_cli.output import say

    load_settings(directory)
    say(f"Edit {copy_template(directory)}. Notices use it from now on.")
