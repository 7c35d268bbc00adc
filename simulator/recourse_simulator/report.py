"""The HTML reports of a simulation and of a window sweep."""

from typing import Any

import numpy as np

from recourse_analysis.reporting import COLOURS, Page, new_figure
from recourse_simulator.results import Results, checkpoints, estimate
from recourse_simulator.tuning import Tuning

_MOST_GROUPS_DRAWN = 8


def _subtitle(results: Results) -> str:
    return (
        f"{results.trial_count} trials of {results.rounds:,} people, from seed {results.seed}. "
        "Bands, bars and ± are 95% intervals over the trials."
    )


def _legend(figure: Any, plot: Any) -> None:
    handles, labels = plot.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)


def simulation_page(results: Results) -> Page:
    page = Page("Simulation", _subtitle(results)).callout(results.verdict())
    page.table(*results.table())
    page.text(
        "Reward is the chance that a person acts and it helps. Regret sums, over the people, the "
        "best reward on offer less the chosen one. Improvement is the chance that the advice "
        "helps if it is followed."
    )
    page.heading("Learning").figure(_curves(results), "Regret and mean reward, round by round.")
    page.heading("Improvement against cost")
    page.figure(_trade_off(results), "Higher and further left is better.")
    page.heading("By group").figure(_by_group(results), "Mean reward and cost in each group.")
    styles = {"mean_reward": ".3f", "improvement": ".3f", "cost": ".2f", "advised": ".0%"}
    page.table(
        ["Group", "Policy", "Mean reward", "Improvement", "Cost", "Given advice"],
        (
            [group, name, *(results.figure(name, key, group).show(styles[key]) for key in styles)]
            for group in results.group_names
            for name in results.trials
        ),
    )
    return page.heading("What this rests on").bullets(results.assumptions)


def _curves(results: Results) -> Any:
    figure, (left, right) = new_figure(1, 2)
    rounds = checkpoints(results.rounds)
    for colour, (name, trials) in zip(COLOURS, results.trials.items(), strict=False):
        for plot, curve in (left, "regret"), (right, "reward"):
            mean, margin = estimate(getattr(trial, curve) for trial in trials)
            plot.plot(rounds, mean, color=colour, label=name)
            plot.fill_between(rounds, mean - margin, mean + margin, color=colour, alpha=0.15, lw=0)
    left.set(title="Cumulative regret", xlabel="Round", ylim=(0, None))
    right.set(title="Mean reward so far", xlabel="Round", ylim=(0, 1))
    _legend(figure, left)
    return figure


def _trade_off(results: Results) -> Any:
    figure, plot = new_figure()
    for colour, name in zip(COLOURS, results.trials, strict=False):
        cost, gain = results.figure(name, "cost"), results.figure(name, "improvement")
        plot.errorbar(cost.mean, gain.mean, gain.margin, cost.margin, "o", color=colour, label=name)
    plot.set(xlabel="Mean cost", ylabel="Improvement", xlim=(0, None), ylim=(0, 1.02))
    _legend(figure, plot)
    return figure


def _by_group(results: Results) -> Any:
    groups = results.group_names[:_MOST_GROUPS_DRAWN]
    height = 1.2 + len(groups) * (0.2 + 0.14 * len(results.trials))
    figure, plots = new_figure(1, 2, height=height, sharey=True)
    thickness = 0.8 / len(results.trials)
    for plot, measure in zip(plots, ("mean_reward", "cost"), strict=True):
        for place, (colour, name) in enumerate(zip(COLOURS, results.trials, strict=False)):
            means, margins = np.array([results.figure(name, measure, each) for each in groups]).T
            rows = np.arange(len(groups)) - 0.4 + (place + 0.5) * thickness
            plot.barh(rows, means, thickness, xerr=margins, color=colour, label=name)
        plot.set(title=measure.replace("_", " ").capitalize())
    plots[0].set_yticks(range(len(groups)), [name[:40] for name in groups])
    plots[0].invert_yaxis()
    _legend(figure, plots[0])
    return figure


def tuning_page(tuning: Tuning) -> Page:
    figure, plots = new_figure(1, 3, height=3)
    titles = {"regret": "Regret", "captured": "Share of successes captured", "queue": "Pending"}
    for plot, (measure, title) in zip(plots, titles.items(), strict=True):
        means, margins = np.array(list(tuning.each(measure).values())).T
        plot.plot(tuning.windows, means, "o-")
        plot.fill_between(tuning.windows, means - margins, means + margins, alpha=0.15, lw=0)
        plot.axvline(tuning.recommended, color=COLOURS[1], linestyle="--")
        plot.set(title=title, xlabel="Window, days", ylim=(0, None))
    page = Page(f"The window for {tuning.policy}", _subtitle(tuning.results))
    page.callout(tuning.verdict()).figure(figure, "The dashed line is the recommended window.")
    page.table(*tuning.table()).heading("What this rests on")
    return page.bullets(tuning.results.assumptions)
