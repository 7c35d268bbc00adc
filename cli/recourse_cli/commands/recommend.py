import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Annotated, Any

import typer

from recourse_cli.options import AsJson, CsvPath, Directory, PeopleFile, SubjectColumn, split_names
from recourse_cli.store_options import StoreUrl

app = typer.Typer()
_CSV_COLUMNS = (
    *("line", "subject_id", "id", "status", "summary", "cost", "improvement_probability"),
    *("invalidation_rate", "deadline", "version", "cause", "months", "reason"),
)


@app.command()
def recommend(
    directory: Directory,
    people: PeopleFile,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Record no decision.")] = False,
    subject_column: SubjectColumn = None,
    fixed: Annotated[str | None, typer.Option(metavar="A,B", help="Leave these unchanged.")] = None,
    max_changes: Annotated[int | None, typer.Option(help="The most actions in a plan.")] = None,
    max_cost: Annotated[float | None, typer.Option(help="The most that a plan may cost.")] = None,
    max_invalidation: Annotated[
        float | None, typer.Option(help="The highest chance that a roughly followed plan fails.")
    ] = None,
    alternatives: Annotated[int, typer.Option(help="Offer this many other ways too.")] = 0,
    store: StoreUrl = None,
    csv: CsvPath = None,
    as_json: AsJson = False,
) -> None:
    """Advise the people in a file, and record each decision.

    Bad rows are listed with line and cause, the others go through, and the exit code is then 2.
    """
    from recourse_analysis.reporting import write_rows
    from recourse_bandit.deployment.deployment import Deployment
    from recourse_bandit.errors import InvalidInputError
    from recourse_bandit.support.files import open_private
    from recourse_cli.bad_rows import end_if_rejected, note_rejected
    from recourse_cli.interrupts import finishing_first
    from recourse_cli.output import json_list, note, progress, say
    from recourse_service.bulk.people_files import advising, find_subject_column
    from recourse_service.decisions.views import to_json

    deployment = Deployment.load(directory)
    if csv and csv.exists() and csv.samefile(people):
        raise InvalidInputError(f"--csv would overwrite {people}. Name another file.")
    if subject_column is None and (subject_column := find_subject_column(deployment, people)):
        note(f"Subject ids come from the column {subject_column}.")
    elif subject_column is None and not dry_run:
        note("No column holds subject ids, so these people cannot be looked up or erased by id.")
    opening = advising(
        deployment,
        people,
        store,
        subject_column,
        fixed=split_names(fixed),
        max_changes=max_changes,
        max_cost=max_cost,
        max_invalidation=max_invalidation,
        alternatives=alternatives,
        dry_run=dry_run,
    )
    statuses: Counter[str] = Counter()
    rows: list[Sequence[object]] = [_CSV_COLUMNS]  # that have yet to be written

    def give(line: int, given: Any) -> None:
        answer = (
            {"id": None, "status": "rejected", "changes": [], "cause": str(given)}
            if isinstance(given, InvalidInputError)
            else to_json(given, work.service.clock(), not dry_run)
        )
        answer["line"] = line
        statuses[answer["status"]] += 1
        for warning in answer.get("warnings", ()):
            note(f"Warning, line {line}: {warning}")
        if answer["status"] == "rejected":
            note_rejected(line, answer["cause"])
        elif not (as_json or csv):
            who = answer["subject_id"] or f"line {line}"
            say("  ".join(filter(None, [who, answer["id"], answer["summary"]])))
        print_item(answer)
        if table:
            rows.append([*map(answer.get, _CSV_COLUMNS)])
        if answer.get("deadline"):  # a plan that cannot be handed out is withdrawn
            hand_out()

    def hand_out() -> None:
        sys.stdout.flush()
        if table:
            write_rows(table, rows)
            rows.clear()
            table.flush()

    with (
        progress("Advising") as advance,
        opening as work,
        open_private(csv) if csv else nullcontext() as table,
        json_list(as_json) as print_item,
    ):
        hand_out()  # nothing is recorded until the file has proved that it takes rows
        try:
            for lot in work.lots():
                with finishing_first():
                    work.advise(lot, give)
                    hand_out()
                advance(len(lot))
        except KeyboardInterrupt:
            note(f"Stopped after {statuses.total():,} rows. The others have no answer yet.")
            raise
        note(f"Store: {work.service.ledger.store.label}")
    tally = ", ".join(f"{count:,} {status}" for status, count in statuses.items()) or "No rows"
    note(f"{tally}.{' Nothing was recorded.' if dry_run else ''}")
    end_if_rejected(statuses["rejected"])
