from pathlib import Path
from typing import Annotated

import typer

from recourse_cli.options import AsJson, Directory
from recourse_cli.store_options import StoreUrl, on_store

app = typer.Typer()


@app.command()
def outcomes(
    directory: Directory,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="id, result; optional observed_at, alternative.")
    ],
    correct: Annotated[
        bool, typer.Option("--correct", help="Replace earlier outcomes that these contradict.")
    ] = False,
    store: StoreUrl = None,
    as_json: AsJson = False,
) -> None:
    """Report the outcomes in a file. Running it again changes nothing.

    Bad rows are listed with line and cause, the others go through, and the exit code is then 2.
    """
    from recourse_cli.bad_rows import end_if_rejected, note_rejected
    from recourse_cli.output import print_json, progress, say
    from recourse_service.ledger import COMMAND
    from recourse_service.outcome_files import report_outcomes

    with progress("Reporting") as advance:
        done = on_store(
            directory,
            store,
            lambda ledger: report_outcomes(ledger, file, COMMAND, correct=correct, advance=advance),
        )
    for row in done["rejected"]:
        note_rejected(row["line"], row["cause"])
    if as_json:
        print_json(done)
    else:
        say(
            f"{done['recorded']:,} recorded, {done['repeated']:,} already known, "
            f"{done['corrected']:,} corrected, {done['blank']:,} without a result yet."
        )
    end_if_rejected(len(done["rejected"]))
