"""The one figure style: colours that differ without colour vision, and SVG that is the same on every run."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

INK, MUTED, GRID, ACCENT, TRUTH = "#1c2430", "#7b8594", "#e3e7ec", "#0b63ad", "#c75300"
FIGURE_WIDTH, ROW_HEIGHT = 9.0, 0.3
LABEL_CHARACTERS = 40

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


def to_svg(draw: Callable[[], Figure]) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().savefig(buffer, format="svg", metadata=_METADATA)
    return buffer.getvalue()


def rows_figure(
    labels: list[str], panels: int = 1, margin: float = 0.9, row_height: float = ROW_HEIGHT
) -> tuple[Figure, list[Axes]]:
    """Panels side by side that share one labelled row a system, the first at the top."""
    figure = Figure(figsize=(FIGURE_WIDTH, margin + row_height * max(len(labels), 2)), layout="constrained")
    axes = list(figure.subplots(1, panels, sharey=True, squeeze=False)[0])
    axes[0].set_yticks(range(len(labels)), [shortened(label) for label in labels])
    axes[0].set_ylim(len(labels) - 0.5, -0.5)
    return figure, axes


def dot(axes: Axes, y: float, estimate: float, lo: float, hi: float, marker: str, colour: str, fill: str) -> None:
    axes.plot([lo, hi], [y, y], color=colour, linewidth=2, solid_capstyle="butt")
    axes.plot(estimate, y, marker, color=colour, markerfacecolor=fill)


def percent_axis(axes: Axes) -> None:
    axes.set_xlim(-0.02, 1.02)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x")


def heat_map(axes: Axes, values: np.ndarray, shades: np.ndarray, colours: str, form: str) -> None:
    """Every cell is also written out, so colour is never the only cue."""
    rows, columns = values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(*edges, shades, cmap=colours, vmin=0, vmax=1.1, edgecolors="white", linewidth=1.5)
    for (y, x), value in np.ndenumerate(values):
        text = "–" if np.isnan(value) else form.format(value)
        axes.text(x, y, text, ha="center", va="center", color="white" if shades[y, x] > 0.68 else INK)
    axes.spines[:].set_visible(False)
    axes.tick_params(axis="x", top=False, labeltop=True, bottom=False, labelbottom=False, labelcolor=INK)


def legend_key(marker: str, colour: str, label: str, fill: str | None = None) -> Line2D:
    return Line2D([], [], marker=marker, color=colour, markerfacecolor=fill, linestyle="", label=label)


def shortened(label: str, most: int = LABEL_CHARACTERS) -> str:
    """The middle is dropped, since names in a sweep differ at both ends."""
    label = " ".join(label.split())
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"
