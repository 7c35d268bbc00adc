"""An incentives study in words, tables and plots."""

import math
from collections.abc import Sequence
from typing import Any

from recourse_analysis.incentives.equilibrium import Tally
from recourse_analysis.incentives.study import SAFETY_MARGIN, Study
from recourse_analysis.reporting import COLOURS, Cells, Page, new_figure

MODEL_ASSUMPTIONS = [
    "This is a scenario, not a forecast: people are risk-neutral, know the policy and lie freely.",
    "A check always exposes a lie, and all applications that look approved are checked alike.",
    "Where several equilibria exist, the one with the most liars is shown.",
    "The owner's utility leaves out fines, the budget itself and people approved as they stand.",
]
_LEVERS = {
    "budget": "Budget (checks)",
    "fine": "Fine",
    "spend": "Checks given up for the subsidy",
    "cost_factor": "Price of effort, times the stated one",
}


def amount(number: float, unit: str = "") -> str:
    digits = f"{number:,.0f}" if abs(number) >= 100 else f"{number + 0.0:.3g}"
    return f"{digits} {unit}".strip()


def headline(study: Study, unit: str) -> str:
    regime, tally = study.stated.regime, study.stated.tally
    return (
        f"Of {len(study.applicants):,} applicants, {study.applicants.refused:,} are refused. With "
        f"{amount(regime.checks)} checks and a fine of {amount(regime.fine, unit)}, "
        f"{tally.improve:,} of them improve, {tally.lie:,} lie and {tally.give_up:,} give up."
    )


def findings(study: Study, unit: str) -> list[str]:
    said = []
    if study.stated.tally.lie:
        budget, fine = study.least_honest_budget.regime.budget, study.fine_to_end_lying
        safer = f"{math.ceil(budget * SAFETY_MARGIN):,} checks"
        if math.isfinite(fine):
            said.append(
                f"Lying ends at a budget of {budget:,.0f}, or at a fine of {amount(fine, unit)}."
            )
            safer += f" or {amount(fine * SAFETY_MARGIN, unit)}"
        else:
            said.append(f"Lying ends at a budget of {budget:,.0f}. Without checks no fine ends it.")
        said.append(f"That is the edge of a cliff, so set a little more: {safer}.")
    if study.split_shortfall:
        said.append(
            "With individual values the subsidy is searched for. No other split is better by "
            f"more than {amount(study.split_shortfall)}."
        )
    return said


def alternatives_table(study: Study) -> Cells:
    headers = ["Regime", "Budget", "Fine", "On subsidy", "Checked", *_TALLY_HEADERS]
    return headers, [
        [
            name,
            *map(amount, (each.regime.budget, each.regime.fine, each.regime.spend)),
            f"{each.check_chance:.1%}",
            *_tally_cells(each.tally),
        ]
        for name, each in study.alternatives()
    ]


def groups_table(study: Study) -> Cells:
    rows = []
    for group in study.stated.groups:
        for name, scenario in study.alternatives():
            tally = scenario.groups[group]
            refused = tally.improve + tally.lie + tally.give_up
            each = amount((tally.effort + tally.fines) / refused) if refused else "-"
            rows.append([group, name, *_tally_cells(tally)[:-1], each])
    return ["Group", "Regime", *_TALLY_HEADERS[:-1], "Paid a head"], rows


_TALLY_HEADERS = ["Improve", "Lie", "Give up", "Effort paid", "Fines paid", "Owner's utility"]


def _tally_cells(tally: Tally) -> list[str]:
    counts = [f"{count:,}" for count in (tally.improve, tally.lie, tally.give_up)]
    return [*counts, *map(amount, (tally.effort, tally.fines, tally.utility))]


def incentives_page(
    study: Study, unit: str = "", notes: Sequence[str] = (), assumptions: Sequence[str] = ()
) -> Page:
    """`notes` are warnings to show at the top; `assumptions` are added to the model's own."""
    tally = study.stated.tally
    page = Page("Checks, fines and subsidies", headline(study, unit))
    page.facts(
        {
            "Improve": f"{tally.improve:,}",
            "Lie": f"{tally.lie:,}",
            "Give up": f"{tally.give_up:,}",
            "Effort paid": amount(tally.effort, unit),
            "Fines paid": amount(tally.fines, unit),
        }
    )
    for message in filter(None, [" ".join(findings(study, unit)), *notes]):
        page.callout(message)
    page.heading("What to change")
    page.table(
        *alternatives_table(study),
        "Each row changes one thing. Best settings sit on ties, so round them up.",
    )
    page.heading("Sweeps")
    regime = study.stated.regime
    for lever, points in study.sweeps.items():
        label = _LEVERS[lever] + (f" ({unit})" if lever == "fine" and unit else "")
        figure = _plot_sweep(points, label, getattr(regime, lever, 1), unit, lever == "cost_factor")
        page.figure(figure, f"{_LEVERS[lever]}, with all else held. The dashed line is as stated.")
    if study.stated.groups:
        page.heading("Who pays").table(*groups_table(study), "Among the refused of each group.")
    return page.heading("Assumptions").bullets([*assumptions, *MODEL_ASSUMPTIONS])


def _plot_sweep(
    points: list[tuple[float, Tally]], label: str, stated: float, unit: str, logarithmic: bool
) -> Any:
    settings, tallies = zip(*points, strict=True)
    figure, (choices, payments, utility) = new_figure(1, 3, width=9.5, height=2.9, sharex=True)

    def series(name: str) -> list[float]:
        return [getattr(tally, name) for tally in tallies]

    choices.stackplot(
        settings,
        *map(series, ("improve", "lie", "give_up")),
        labels=["Improve", "Lie", "Give up"],
        colors=[COLOURS[0], COLOURS[1], "#cbd2dc"],
    )
    payments.plot(settings, series("effort"), label="Effort")
    payments.plot(settings, series("fines"), label="Fines")
    utility.plot(settings, series("utility"), color=COLOURS[2])
    utility.set_title("Owner's utility", loc="left", pad=22)
    for plot, title in (choices, "The refused"), (payments, f"They pay{unit and f' ({unit})'}"):
        plot.set_title(title, loc="left", pad=22)
        plot.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=3,
            borderaxespad=0,
            handlelength=1,
            columnspacing=1,
        )
    for plot in choices, payments, utility:
        plot.axvline(stated, color=COLOURS[7], linestyle="--", linewidth=1)
        plot.set_xlabel(label)
        plot.set_xscale("log" if logarithmic else "linear")
        plot.margins(x=0.01)
        plot.yaxis.set_major_formatter(lambda number, _: amount(number))
        if not logarithmic:
            plot.locator_params(axis="x", nbins=4)
            plot.xaxis.set_major_formatter(lambda number, _: amount(number))
    return figure
