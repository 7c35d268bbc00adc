from pathlib import Path
from typing import Annotated, Any

import typer

from recourse_cli.options import AsJson, Directory, ReportPath

app = typer.Typer()


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@app.command()
def incentives(
    directory: Directory,
    people: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PEOPLE]", help="All applicants. Default: the table given to init."
        ),
    ] = None,
    value: Annotated[
        str | None, _option("MONEY|COL", "What approval is worth to an applicant. Required.")
    ] = None,
    effort_price: Annotated[
        str | None,
        _option("MONEY", "What a whole unit of --cost (100 percentiles) costs them. Required."),
    ] = None,
    cost: Annotated[
        str, _option("KIND", "max-shift, total-shift, log-shift or l1, as in `recourse audit`.")
    ] = "max-shift",
    budget: Annotated[
        str | None, _option("N|N%", "Checks, or a share of the applicants. Default: 10%.")
    ] = None,
    fine: Annotated[
        str | None, _option("MONEY", "For a lie that is caught. Default: the value of approval.")
    ] = None,
    objective: Annotated[str, _option("NAME", "Maximise recourse or utility.")] = "recourse",
    profit: Annotated[
        str | None, _option("MONEY|COL", "Your gain on someone who improves. Default: 1 point.")
    ] = None,
    loss: Annotated[
        str | None, _option("MONEY|COL", "Your loss on an uncaught liar. Default: 1 point.")
    ] = None,
    max_fine: Annotated[str | None, _option("MONEY", "The highest fine allowed.")] = None,
    fine_harm: Annotated[
        float, _option("X", "How much of the objective each unit of the fine costs you.")
    ] = 0,
    spend: Annotated[
        str | None, _option("N|N%", "Checks of the budget given up for a subsidy. Default: 0.")
    ] = None,
    halving_spend: Annotated[
        str | None, _option("N|N%", "The spend that halves applicants' costs. Default: 25%.")
    ] = None,
    subsidy: Annotated[str, _option("CURVE", "hyperbolic or exponential.")] = "hyperbolic",
    by: Annotated[str | None, _option("COL", "Also count by this column.")] = None,
    report: ReportPath = None,
    as_json: AsJson = False,
) -> None:
    """Plan checks, fines and subsidies, so that real change beats lying.

    Example: recourse incentives DIR --value "1000 EUR" --effort-price "2000 EUR"
    """
    from recourse_analysis.incentives import report as wording
    from recourse_analysis.incentives.findings import Findings
    from recourse_analysis.incentives.refusals import Refusals
    from recourse_analysis.incentives.study import STUDY_STEPS
    from recourse_analysis.incentives.terms import Terms
    from recourse_bandit.deployment.deployment import Deployment
    from recourse_bandit.errors import InvalidInputError
    from recourse_bandit.search.exact.options import COST_NAMES
    from recourse_bandit.support.checks import check_choice
    from recourse_cli.bad_rows import note_left_out
    from recourse_cli.output import print_json, print_table, progress, say

    check_choice("cost", cost, COST_NAMES)
    if value is None or effort_price is None:
        raise InvalidInputError(
            f"Effort is measured as {COST_NAMES[cost]}, which is not money. Say what one whole "
            "unit of it costs an applicant, and what approval is worth to them, in one currency: "
            'for example --effort-price "2000 EUR" --value "1000 EUR".'
        )
    terms = Terms(
        value,
        effort_price,
        budget=budget,
        fine=fine,
        max_fine=max_fine,
        spend=spend,
        halving_spend=halving_spend,
        subsidy=subsidy,
        profit=profit,
        loss=loss,
        objective=objective,
        fine_harm=fine_harm,
    )
    deployment = Deployment.load(directory)
    columns = [*terms.columns, *([by] if by else [])]
    with progress("Applicants") as advance:
        refusals = Refusals.find(deployment, people, cost=cost, columns=columns, advance=advance)
    note_left_out(refusals.rejected)
    with progress("Sweeps", STUDY_STEPS) as advance:
        found = Findings.of(refusals, terms, by, advance)
    if report:
        wording.incentives_page(found.study, found.unit, found.notes, found.assumptions).write(
            report
        )
    if as_json:
        return print_json(found.to_json())
    say(wording.headline(found.study, found.unit))
    print_table(*wording.alternatives_table(found.study))
    if by:
        print_table(*wording.groups_table(found.study))
    for line in [*wording.findings(found.study, found.unit), *found.notes]:
        say(line)
    say("\nThis is a scenario, not a forecast. It rests on:")
    for line in found.assumptions:
        say(f"  {line}")
