from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recourse_bandit.errors import InvalidInputError
from recourse_cli.options import AsJson, Directory, ReportPath
from recourse_cli.store_options import StoreUrl, on_service, on_store

if TYPE_CHECKING:
    from recourse_service.runtime.service import Service

app = typer.Typer()


@app.command()
def evidence(
    directory: Directory,
    report: ReportPath = None,
    policies: Annotated[
        list[str] | None,
        typer.Option(
            "--policy",
            metavar="NAME",
            help="A policy for the report to evaluate. Repeatable. Default: nearest and random.",
        ),
    ] = None,
    store: StoreUrl = None,
    as_json: AsJson = False,
) -> None:
    """Show which changes truly help, and which only sway the model, by the outcomes so far."""
    from recourse_cli.output import print_json
    from recourse_service.oversight.evidence import read_evidence

    if report:
        known = on_service(directory, store, partial(_write_report, report, policies))
    elif policies:
        raise InvalidInputError("--policy goes with --report. For one figure, use `evaluate`.")
    else:
        known = on_store(directory, store, partial(read_evidence, directory))
    if as_json:
        print_json(known)
    else:
        print_evidence(known)


async def _write_report(
    report: Path, policies: list[str] | None, service: "Service"
) -> dict[str, Any]:
    from recourse_analysis.committee import committee_page
    from recourse_cli.output import note, progress
    from recourse_service.decisions.counts import Tally
    from recourse_service.oversight.committee import gather_papers
    from recourse_service.oversight.evaluation import USUAL_POLICIES
    from recourse_service.oversight.evidence import evidence_of

    with progress("Evaluating", await service.ledger.store.log_length()) as advance:
        papers = await gather_papers(service, policies or USUAL_POLICIES, advance)
    committee_page(papers).write(report)
    note(f"Wrote {report}.")
    return evidence_of(service.active, service.follower[Tally], service.clock())


def print_evidence(known: dict[str, Any]) -> None:
    from recourse_analysis.committee import wording
    from recourse_cli.output import print_table, say

    advice = wording.counted(known["recommended"], "piece")
    say(f"{advice} of advice, {wording.counted(known['outcomes'], 'outcome')}.")
    if known["changes"]:
        print_table(*wording.changes_table(known, {}))
        say("For a typical person who makes this change alone, with 95% intervals.")
        say("A verdict rests on outcomes; an unclear one needs roughly so many more.")
    for sentence in wording.differences(known, {}):
        say(sentence)
    if known["delay"]:
        say(wording.delay_sentence(known["delay"]))
    if known["outcome_delay"]:
        say(wording.outcome_delay_sentence(known["outcome_delay"]))
    if known["uplift"]:
        say(wording.uplift_sentence(known["uplift"]))
    if known["outcomes"]:
        say(wording.drift_sentence(known["drift"]))
    if fairness := known.get("fairness"):
        if (gaming := fairness["only_gaming"]) and gaming["count"]:
            say(wording.gaming_sentence(gaming))
        for gap in fairness["gaps"]:
            say(wording.gap_sentence(fairness, gap, {}))
