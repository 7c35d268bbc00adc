"""Plots in the house style."""

import io
import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# After Okabe and Ito: they stay apart for colour-blind readers.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b7280", "#111827"]
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa4b2",
    "axes.labelcolor": "#374151",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebf0",
    "xtick.color": "#4b5563",
    "ytick.color": "#4b5563",
    "text.parse_math": False,
    "svg.fonttype": "none",  # the browser draws the text, so it can be in any script
    "svg.hashsalt": "recourse",
}


def new_figure(
    rows: int = 1, columns: int = 1, *, width: float = 8.5, height: float = 3.4, **shared: Any
) -> tuple["Figure", Any]:
    """Return a figure and its axes, as `pyplot.subplots` does, but with no global state."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        axes = figure.subplots(rows, columns, **shared)
    for plot in figure.axes:
        plot.set_prop_cycle(color=COLOURS)
    return figure, axes


def to_svg(figure: "Figure") -> bytes:
    """Draw a figure. No label is read as mathematics, so `$5 to $10` stays as written."""
    from matplotlib import rc_context
    from matplotlib.text import Text
    from matplotlib.ticker import NullFormatter

    drawing = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for plot in figure.axes:
            if legend := plot.get_legend():
                legend.set_frame_on(False)
            for axis, scale in (plot.xaxis, plot.get_xscale()), (plot.yaxis, plot.get_yscale()):
                if scale in ("log", "symlog") and axis.isDefault_majfmt:
                    axis.set_major_formatter("{x:,g}")  # the default writes powers as mathematics
                    axis.set_minor_formatter(NullFormatter())
        for text in figure.findobj(Text):
            text.set_parse_math(False)
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    return drawing.getvalue()
