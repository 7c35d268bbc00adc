"""`recourse outcomes` and `recourse follow-ups`."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from recourse_cli.options import AsJson, Directory, SubjectColumn
from recourse_cli.store_options import StoreUrl, on_store

app = typer.Typer()
Correct = Annotated[bool, typer.Option("--correct", help="Replace what these rows contradict.")]


@app.command()
def follow_ups(
    directory: Directory,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A subject column, features, optionally a date.")
    ],
    subject_column: SubjectColumn = None,
    correct: Correct = False,
    store: StoreUrl = None,
    as_json: AsJson = False,
) -> None:
    """Take people's new values, which show how far they have carried out their plans.

    Bad rows are listed with line and cause, the others go through, and the exit code is then 2.
    """
    from recourse_bandit.deployment.deployment import Deployment
    from recourse_service.bulk.follow_up_files import take_follow_ups

    deployment = Deployment.load(directory)
    options = {"correct": correct, "subject_column": subject_column}
    _take(take_follow_ups, directory, store, deployment, file, options, "without values", as_json)


@app.command()
def outcomes(
    directory: Directory,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="A subject column and the table's label; or id and result. Optionally a date.",
        ),
    ],
    subject_column: SubjectColumn = None,
    correct: Correct = False,
    store: StoreUrl = None,
    as_json: AsJson = False,
) -> None:
    """Report the outcomes in a file. Running it again changes nothing.

    Bad rows are listed with line and cause, the others go through, and the exit code is then 2.
    """
    from recourse_bandit.deployment.folder import load_settings
    from recourse_service.bulk.outcome_files import report_outcomes

    settings = load_settings(directory)
    options = {"correct": correct, "subject_column": subject_column}
    _take(
        report_outcomes, directory, store, settings, file, options, "without a result yet", as_json
    )


def _take(
    read: Callable[..., Awaitable[None]],
    directory: Path,
    store: str | None,
    described_by: Any,
    file: Path,
    options: dict[str, Any],
    blank: str,
    as_json: bool,
) -> None:
    from recourse_cli.bad_rows import end_if_rejected, note_rejected
    from recourse_cli.output import print_json, progress, say
    from recourse_service.bulk.news_files import Receipt
    from recourse_service.storage.ledger import COMMAND

    receipt = Receipt(note_rejected)
    with progress("Rows") as advance:
        on_store(
            directory,
            store,
            lambda ledger: read(
                ledger, described_by, file, COMMAND, receipt, advance=advance, **options
            ),
        )
    done = receipt.to_json()
    if as_json:
        print_json(done)
    else:
        say(
            f"{done['recorded']:,} recorded, {done['repeated']:,} already known, "
            f"{done['corrected']:,} corrected, {done['blank']:,} {blank}."
        )
        for remark in receipt.urgent + receipt.notes:
            say(remark)
    end_if_rejected(receipt.rejected_rows)
