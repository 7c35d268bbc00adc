from typing import Annotated

import typer

from recourse_cli.options import AsJson
from recourse_cli.simulation import Simulation, takes_simulation

app = typer.Typer()
_COLUMNS = {
    "improved": ("Truly improved", ".1%"),
    "seemed_improved": ("Seemed to", ".1%"),
    "lied": ("Lied", ".1%"),
    "caught": ("Caught", ".1%"),
    "advice_quality": ("Advice would help", ".1%"),
    "regret": ("Regret", ".1f"),
}


@app.command()
@takes_simulation
def simulate_faking(
    simulation: Simulation,
    willing: Annotated[float, typer.Option(help="The share who would lie if it paid.")] = 0.5,
    check_chance: Annotated[float, typer.Option(help="The chance that a lie is checked.")] = 0.1,
    fine_multiple: Annotated[
        float, typer.Option(help="The fine, in multiples of the mean value of approval.")
    ] = 1,
    policy: Annotated[str | None, typer.Option(help="By default the deployment's.")] = None,
    as_json: AsJson = False,
) -> None:
    """See what faked advice does to the learner, and what checks and fines restore."""
    from recourse_cli.output import print_json, print_table, progress, say
    from recourse_simulator.faking import Faking, compare_faking
    from recourse_simulator.study import Entry

    faking, plan = Faking(willing, check_chance, fine_multiple), simulation.plan()
    policy, options = simulation.single_policy(policy)
    entry = Entry(policy, simulation.conditions(), options)
    scenario = simulation.scenario()
    with progress("Trials", plan.trials) as advance:
        cases = compare_faking(scenario, entry, faking, plan, advance)
    assumptions = [*faking.assumptions(), *scenario.assumptions(), *entry.conditions.assumptions()]
    if as_json:
        figures = {
            name: {figure: each._asdict() for figure, each in effects.items()}
            for name, effects in cases.items()
        }
        return print_json({"policy": policy, "cases": figures, "assumptions": assumptions})
    print_table(
        [f"With {policy}", *(header for header, _ in _COLUMNS.values())],
        (
            [
                name.replace("_", " "),
                *(effects[key].show(style) for key, (_, style) in _COLUMNS.items()),
            ]
            for name, effects in cases.items()
        ),
    )
    say("\n- ".join(["± is a 95% interval over the trials. They assume:", *assumptions]))
