"""The plots of the committee's report."""

from collections.abc import Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from recourse_analysis.committee.papers import Json
from recourse_analysis.committee.wording import MEASURES
from recourse_analysis.reporting import COLOURS, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, RED, GREEN, _, AMBER, _, GREY, INK = COLOURS
VERDICT_COLOURS = {"helps": GREEN, "harms": RED, "only_sways_the_model": AMBER, "unclear": GREY}
_BAR_COLOURS = GREEN, AMBER, GREY, RED, "#d5dce7"
_MOST_TICKS = 12


class Line(NamedTuple):
    label: str
    figures: Json | None  # an estimate and its interval
    colour: str = BLUE
    remark: str = ""


def interval_plot(lines: Sequence[Line], title: str, *, is_difference: bool = False) -> "Figure":
    figure, plot = new_figure(height=0.8 + 0.4 * len(lines))
    _draw_lines(plot, lines)
    plot.axvline(0, color=INK, linewidth=0.8)
    plot.xaxis.set_major_formatter(
        lambda value, _: f"{100 * value:+z.3g}" if is_difference and value else f"{100 * value:g}"
    )
    plot.set_xlabel(title)
    remarks = plot.secondary_yaxis("right")
    remarks.set_yticks(range(len(lines)), [line.remark for line in lines])
    remarks.tick_params(length=0, labelsize=9.5, labelcolor="#4b5563")
    remarks.spines["right"].set_visible(False)
    return figure


def groups_plot(groups: dict[str, Json], measures: Sequence[str]) -> "Figure":
    figure, plots = new_figure(
        1, len(measures), height=0.9 + 0.4 * len(groups), sharey=True, squeeze=False
    )
    for plot, measure in zip(plots[0], measures, strict=True):
        title, decimals = MEASURES[measure]
        _draw_lines(plot, [Line(name, group[measure]) for name, group in groups.items()])
        plot.set_title(fill(title, 16), fontsize=9.5)
        plot.margins(x=0.2)
        plot.locator_params(axis="x", nbins=2)
        if decimals is None:
            plot.xaxis.set_major_formatter(
                lambda share, _: f"{100 * share:g}%" if share <= 1 else ""
            )
    return figure


def months_plot(months: Sequence[str], counts: dict[str, list[int]]) -> "Figure":
    figure, plot = new_figure(height=3)
    places, below = np.arange(len(months)), np.zeros(len(months))
    for (name, own), colour in zip(counts.items(), _BAR_COLOURS, strict=True):
        if any(own):
            plot.bar(places, own, bottom=below, color=colour, label=name, edgecolor="white")
            below += own
    every = -(-len(months) // _MOST_TICKS)
    plot.set_xticks(places[::every], months[::every])
    plot.set(xlabel="Month of the advice", ylabel="Plans", ylim=(0, 1.05 * below.max()))
    plot.locator_params(axis="y", integer=True)
    plot.grid(axis="x", visible=False)
    plot.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(counts), fontsize=9)
    return figure


def delay_plot(delay: Json, window: float) -> "Figure":
    figure, plot = new_figure(height=2.6)
    days, shares = ([point[key] for point in delay["curve"]] for key in ("days", "share"))
    plot.plot(days, shares, linewidth=2)
    plot.axvline(window, color=INK, linewidth=1, label="The window")
    plot.axvline(delay["suggested_window_days"], color=INK, linestyle=":", label="Suggested")
    plot.set(xlabel="Days since the advice", ylabel="Reported", ylim=(0, 1.03))
    plot.set_xlim(left=0)
    plot.yaxis.set_major_formatter("{x:.0%}")
    plot.legend(loc="upper left", fontsize=9)
    return figure


def _draw_lines(plot: Any, lines: Sequence[Line]) -> None:
    for place, (_, figures, colour, _) in enumerate(lines):
        if figures:
            plot.hlines(place, figures["low"], figures["high"], colour, linewidth=3, alpha=0.55)
            plot.plot(figures["estimate"], place, "o", color=colour, markersize=6)
    plot.set_yticks(range(len(lines)), [fill(line.label, 32, max_lines=2) for line in lines])
    plot.set_ylim(len(lines) - 0.5, -0.5)
    plot.grid(axis="y", visible=False)
    plot.tick_params(axis="y", length=0)
