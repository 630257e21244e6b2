"""The one figure style: colours that differ without colour vision, and SVG that is the same on every run."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from judgelab.tables.schemas import Row

if TYPE_CHECKING:  # matplotlib is slow to load, so it is imported only to draw
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

INK, MUTED, GRID, ACCENT, TRUTH = "#1c2430", "#7b8594", "#e3e7ec", "#0b63ad", "#c75300"
FIGURE_WIDTH = 9.0

_METADATA = {"Source": "judgelab", "Date": None, "Creator": None, "Type": None, "Format": None}
_STYLE = {
    "svg.hashsalt": "judgelab",
    "svg.fonttype": "none",  # the browser draws the text, so any script shows
    "text.parse_math": False,
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GRID,
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": MUTED,
    "ytick.color": INK,
    "ytick.major.size": 0,
    "grid.color": GRID,
    "legend.frameon": False,
}


class Marker(NamedTuple):
    shape: str
    colour: str
    fill: str


FILLED = Marker("o", ACCENT, ACCENT)
HOLLOW = Marker("o", MUTED, "white")
SQUARE = Marker("s", ACCENT, ACCENT)
RANK_LEGEND = {"best, or tied with it": FILLED, "behind": HOLLOW}


class Chart:
    """A matplotlib figure, whose panels stand side by side and share the y axis. `axes` is the first."""

    def __init__(self, height: float, panels: int = 1) -> None:
        from matplotlib.figure import Figure

        self.figure = Figure(figsize=(FIGURE_WIDTH, height), layout="constrained")
        self.panels: list[Axes] = list(self.figure.subplots(1, panels, sharey=True, squeeze=False)[0])
        self.axes = self.panels[0]

    def legend(self, markers: Mapping[str, Marker], rows: Sequence[Row] = ()) -> None:
        """With a key for the simulated truth, if any of the rows has one."""
        from matplotlib.lines import Line2D

        if any(row["truth"] is not None for row in rows):
            markers = {**markers, "simulated truth": Marker("|", TRUTH, TRUTH)}
        keys = [Line2D([], [], marker=m.shape, color=m.colour, mfc=m.fill, linestyle="") for m in markers.values()]
        if keys:
            self.figure.legend(keys, markers, loc="outside upper right", ncols=len(keys), handletextpad=0.1)


def to_svg(draw: Callable[[], Chart]) -> bytes:
    import matplotlib.style

    buffer = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().figure.savefig(buffer, format="svg", metadata=_METADATA)
    return buffer.getvalue()


def rows_chart(labels: list[str], panels: int = 1, margin: float = 0.9, row_height: float = 0.3) -> Chart:
    """One row for each label, the first at the top."""
    chart = Chart(margin + row_height * max(len(labels), 2), panels)
    chart.axes.set_yticks(range(len(labels)), [shortened(label) for label in labels])
    chart.axes.set_ylim(len(labels) - 0.5, -0.5)
    return chart


def dot(axes: Axes, y: float, marker: Marker, estimate: float | None, lo: float, hi: float) -> None:
    if estimate is not None:
        axes.plot([lo, hi], [y, y], color=marker.colour, linewidth=2, solid_capstyle="butt")
        axes.plot(estimate, y, marker.shape, color=marker.colour, markerfacecolor=marker.fill)


def truth_mark(axes: Axes, y: float, truth: float | None, size: int = 13) -> None:
    if truth is not None:
        axes.plot(truth, y, "|", color=TRUTH, markersize=size, markeredgewidth=1.6)


def percent_ticks(axis: Axis) -> None:
    from matplotlib.ticker import PercentFormatter

    axis.set_major_formatter(PercentFormatter(1))
    axis.grid()


def percent_axis(axes: Axes, label: str) -> None:
    axes.set(xlim=(-0.02, 1.02), xlabel=label)
    percent_ticks(axes.xaxis)


def column_headers(axes: Axes, headers: list[str], caption: str) -> None:
    axes.spines[:].set_visible(False)
    axes.set_xticks(range(len(headers)), headers)
    axes.tick_params(axis="x", top=False, labeltop=True, bottom=False, labelbottom=False, labelcolor=INK)
    axes.set_xlabel(caption)


def heat_map(labels: list[str], values: np.ndarray, shades: np.ndarray, colours: str, form: str) -> Chart:
    """Every cell is also written out, so colour is never the only cue."""
    chart, (rows, columns) = rows_chart(labels), values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    chart.axes.pcolormesh(*edges, shades, cmap=colours, vmin=0, vmax=1.1, edgecolors="white", linewidth=1.5)
    for (y, x), value in np.ndenumerate(values):
        text = "–" if np.isnan(value) else form.format(value)
        chart.axes.text(x, y, text, ha="center", va="center", color="white" if shades[y, x] > 0.68 else INK)
    return chart


def shortened(label: str, most: int = 40) -> str:
    """The middle is dropped, since names in a sweep differ at both ends."""
    label = " ".join(label.split())
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"
