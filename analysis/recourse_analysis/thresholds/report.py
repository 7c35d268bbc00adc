"""A thresholds study in words, tables and plots."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from recourse_analysis.reporting import COLOURS, Cells, Page, new_figure
from recourse_analysis.thresholds.assessment import Assessment
from recourse_analysis.thresholds.bounds import Bounds
from recourse_analysis.thresholds.response import Response
from recourse_analysis.thresholds.study import NEIGHBOURS, Study

LEGAL_NOTE = (
    "Deciding by chance or by group membership may be unlawful where you operate. "
    "Take advice before you apply a plan."
)
_FEW_ROWS = 50
_FIXED_STYLE = {"color": COLOURS[7], "linestyle": "--", "linewidth": 1}


def headline(study: Study) -> str:
    supports = [each.support for each in study.plan.distributions.values()]
    return (
        f"Thresholds are drawn between {np.min(supports):.3g} and {np.max(supports):.3g}. On "
        f"{len(study.held_out):,} held-out rows the accuracy is {study.planned.accuracy:.1%}, "
        f"against {study.fixed.accuracy:.1%} for the best fixed threshold "
        f"({study.fixed_threshold:.3g})."
    )


def describe_terms(
    bounds: Bounds, response: Response, distance: str, bad_approval_cost: float
) -> list[str]:
    limits = {"chance of approval": bounds.outcome, "expected cost": bounds.cost}
    said = [
        f"Two people's {name} differs by at most {limit:g} times their distance."
        for name, limit in limits.items()
        if limit is not None
    ]
    behaviour = (
        f"People raise their score by up to {response.reach:g} to pass, which costs them up to "
        f"{response.most_paid:g}."
        if response.reach
        else "People do not respond to their threshold (set --reach if they do)."
    )
    stakes = f"Approving a bad outcome costs {bad_approval_cost:.3g} times refusing a good one."
    return [*said, f"Distance is {distance}.", behaviour, stakes]


def warnings(study: Study) -> list[str]:
    plan, said = study.plan, []
    if study.parity and plan.least_gap is not None:
        said.append(
            f"A gap of {study.parity.gap:g} in {study.parity.criterion} cannot be met. The least "
            f"that can is {np.ceil(plan.least_gap * 1e4) / 1e4:g}, and this plan keeps that."
        )
    if plan.is_trivial:
        said.append(
            f"This plan approves {plan.approval_rate:.1%} of people, so it hardly decides "
            "anything. Loosen the gap or the bounds."
        )
    if plan.per_group:
        said.append(
            "The bounds hold only within a group. Across groups, equal scores differ in their "
            f"chance of approval by up to {plan.gap_at_equal_scores:.1%}."
        )
    sizes = [group.people for group in study.planned.groups.values()]
    if len(sizes) > 1 and min(sizes) < _FEW_ROWS:
        said.append(f"The smallest group has {min(sizes)} held-out rows, so the gaps are noisy.")
    return [*said, LEGAL_NOTE]


def comparison_table(study: Study) -> Cells:
    plan, compared = study.plan, (study.planned, study.fixed, study.present)
    chance_gap, cost_gap = study.neighbour_gaps()
    rows = [
        ["Accuracy", *(f"{each.accuracy:.1%}" for each in compared)],
        ["Approved", *(f"{each.approval_rate:.1%}" for each in compared)],
        [
            f"Widest gap in approval, scores {NEIGHBOURS} apart",
            f"{chance_gap:.1%}",
            *["100.0%"] * 2,
        ],
    ]
    if plan.response.reach:
        most = plan.response.most_paid
        rows += [
            [
                f"Widest gap in cost, scores {NEIGHBOURS} apart",
                f"{cost_gap:.3g}",
                *[f"{most:.3g}"] * 2,
            ],
            ["Mean cost paid", *(f"{each.mean_cost:.3g}" for each in compared)],
        ]
    if len(study.planned.groups) > 1:
        rows += [
            [
                f"Gap between groups: {criterion}",
                *(f"{each.gaps[criterion]:.1%}" for each in compared),
            ]
            for criterion in study.planned.gaps
        ]
    fixed = f"Best fixed ({study.fixed_threshold:.3g})", f"Present ({study.present_threshold:.3g})"
    return ["On held-out rows", "This plan", *fixed], rows


def groups_table(study: Study) -> Cells:
    def rates(assessment: Assessment, group: str) -> list[str]:
        own = assessment.groups[group]
        shares = own.approved, own.approved_if_good, own.approved_if_bad
        return ["-" if share is None else f"{share:.1%}" for share in shares]

    return ["Group", "Threshold", "People", "Approved", "If good", "If bad"], [
        [group, kind, f"{own.people:,}", *rates(assessment, group)]
        for group, own in study.planned.groups.items()
        for kind, assessment in (("This plan", study.planned), ("Best fixed", study.fixed))
    ]


def thresholds_page(study: Study, assumptions: Sequence[str] = ()) -> Page:
    page = Page("Fair randomised thresholds", headline(study))
    page.facts(
        {
            "Accuracy": f"{study.planned.accuracy:.1%}",
            "Best fixed threshold's": f"{study.fixed.accuracy:.1%}",
            f"Approval gap, scores {NEIGHBOURS} apart": f"{study.neighbour_gaps()[0]:.1%}",
        }
    )
    page.callout(" ".join(warnings(study)))
    page.table(*comparison_table(study))
    page.heading("The distribution").figure(
        _plot_plan(study), "The plan in colour; the best fixed threshold dashed."
    )
    page.heading("Accuracy against fairness").figure(
        _plot_trade_off(study),
        "Plans under other bounds, on held-out rows. Further left is fairer to individuals. "
        "The dot is this plan; the best fixed threshold is dashed.",
    )
    if len(study.planned.groups) > 1:
        page.heading("Groups").table(*groups_table(study), "Approval rates on held-out rows.")
    return page.heading("Assumptions").bullets(
        [
            *assumptions,
            "Figures are expectations over the draw. One person still gets a yes or a no.",
            "Each person sees their one draw before acting. Acting does not change their outcome.",
            "The individual bounds hold on any data. Group gaps are met only on the fitted rows.",
        ]
    )


def _plot_plan(study: Study) -> Any:
    response, distributions = study.plan.response, study.plan.to_publish()
    figure, plots = new_figure(1, 3 if response.reach else 2, width=9.5, height=3, sharex=True)
    edges = next(iter(study.plan.distributions.values())).edges
    scores = np.linspace(edges[0], edges[-1], 1000)
    lines, lane = [], 1.15 * max(each.densities.max() for each in distributions.values())
    for number, each in enumerate(distributions.values()):
        colour = COLOURS[number % len(COLOURS)]
        floor = -number * lane
        plots[0].stairs(floor + each.densities, each.edges, baseline=floor, fill=True, color=colour)
        lines += plots[1].plot(scores, each.approval_chance(scores, response), color=colour)
        if response.reach:
            plots[2].plot(scores, each.expected_cost(scores, response), color=colour)
    rises = study.fixed_threshold - scores
    plots[0].axvline(study.fixed_threshold, **_FIXED_STYLE)
    plots[0].set(title="Density of thresholds", xlabel="Threshold")
    plots[1].plot(scores, rises <= response.reach, **_FIXED_STYLE)
    plots[1].set(title="Chance of approval", xlabel="Score")
    if response.reach:
        plots[2].plot(scores, response.cost(rises), **_FIXED_STYLE)
        plots[2].set(title="Expected cost paid", xlabel="Score")
    if study.plan.per_group:
        plots[0].set(yticks=[], ylabel="One band a group")
        figure.legend(
            lines, list(distributions), loc="outside lower center", ncols=4, frameon=False
        )
    return figure


def _plot_trade_off(study: Study) -> Any:
    criterion = study.parity.criterion if study.parity else "statistical-parity"
    measures: dict[str, Callable[[Assessment], float]] = {"Accuracy": lambda each: each.accuracy}
    if len(study.planned.groups) > 1:
        measures[f"Gap between groups: {criterion}"] = lambda each: each.gaps[criterion]
    figure, plots = new_figure(1, len(measures), width=9.5, height=3, squeeze=False)
    caps, assessments = zip(*study.by_cap, strict=True)
    for plot, (title, measure) in zip(plots[0], measures.items(), strict=True):
        plot.plot(caps, [measure(each) for each in assessments])
        plot.plot(study.plan.density_cap, measure(study.planned), "o")
        plot.axhline(measure(study.fixed), **_FIXED_STYLE)
        plot.set(
            title=title, xscale="log", xlabel="Most that approval may change per unit of score"
        )
        plot.yaxis.set_major_formatter(lambda share, _: f"{share * 100:.3g}%")
    return figure
