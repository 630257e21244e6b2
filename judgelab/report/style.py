"""The one figure style: colours that differ without colour vision, and SVG that is the same on every run."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

INK, MUTED, GRID, ACCENT, TRUTH = "#1c2430", "#7b8594", "#e3e7ec", "#0b63ad", "#c75300"
WIDTH, ROW_HEIGHT = 9.0, 0.3
LABEL_CHARACTERS = 40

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
        draw().savefig(buffer, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return buffer.getvalue()


def rows_figure(labels: list[str], panels: int = 1, margin: float = 0.9) -> tuple[Figure, list[Axes]]:
    """Panels side by side that share one labelled row a system, the first at the top."""
    figure = Figure(figsize=(WIDTH, margin + ROW_HEIGHT * max(len(labels), 2)), layout="constrained")
    axes = list(figure.subplots(1, panels, sharey=True, squeeze=False)[0])
    axes[0].set_yticks(range(len(labels)), [shortened(label) for label in labels])
    axes[0].set_ylim(len(labels) - 0.5, -0.5)
    return figure, axes


def percent_axis(axes: Axes) -> None:
    axes.set_xlim(-0.02, 1.02)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x")


def shortened(label: str, most: int = LABEL_CHARACTERS) -> str:
    """The middle is dropped, since names in a sweep differ at both ends."""
    label = " ".join(label.split())
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"
