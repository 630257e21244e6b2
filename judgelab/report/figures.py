"""The report's figures."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from judgelab.graders.catalogue import EDGES
from judgelab.report.diagnosis import CAUSES
from judgelab.report.results import Results, Row
from judgelab.report.style import ACCENT, INK, MUTED, TRUTH, percent_axis, rows_figure, shortened, to_svg
from judgelab.report.wording import metric_title

MOST_SLICES = 12


def draw_figures(results: Results) -> dict[str, bytes]:
    """SVG by name. A figure with nothing to show is left out."""
    figures: dict[str, Callable[[], Figure]] = {"leaderboard": partial(leaderboard, results)}
    if edges := [edge for edge in EDGES if edge in results.metrics]:
        figures["triad"] = partial(triad, results, edges)
    for number, column in enumerate(slice_columns(results), 1):
        figures[f"slices_{number}"] = partial(slices, results, column)
    if results.causes:
        figures["causes"] = partial(causes, results)
    return {name: to_svg(draw) for name, draw in figures.items()}


def slice_columns(results: Results) -> list[str]:
    return [column for column in results.summary["by"].unique(maintain_order=True) if column != "all"]


def leaderboard(results: Results) -> Figure:
    figure, (axes,) = rows_figure(results.systems)
    _dots(axes, results.board, [row["tied"] for row in results.board])
    axes.set_xlabel(f"{metric_title(results.primary)}, with its 95% interval")
    keys = [_key("o", ACCENT, "best, or tied with it"), _key("o", MUTED, "behind", "white")] * (len(results.board) > 1)
    _legend(figure, keys, results.board)
    return figure


def triad(results: Results, edges: list[str]) -> Figure:
    figure, panels = rows_figure(results.systems, len(edges), margin=1.0)
    for axes, edge in zip(panels, edges, strict=True):
        rows = [results.estimates.get((system, edge)) for system in results.systems]
        _dots(axes, rows, [True] * len(rows))
        axes.set_title(metric_title(edge))
        axes.set_xticks([0, 0.5, 1])
    _legend(figure, [_key("o", ACCENT, "judged, with its 95% interval")], results.board)
    return figure


def slices(results: Results, column: str) -> Figure:
    table = results.summary.filter(pl.col("metric") == results.primary, pl.col("by") == column)
    sizes = table.group_by("slice").agg(pl.max("n")).sort("n", "slice", descending=[True, False])
    cells = {(system, name): value for system, name, value in table["system", "slice", "estimate"].iter_rows()}
    shown = sizes.head(MOST_SLICES).rows()
    values = np.array([[cells.get((system, name)) for name, _ in shown] for system in results.systems], float)
    figure, (axes,) = rows_figure(results.systems)
    _heat(axes, values, values, "Blues", "{:.0%}")
    axes.set_xticks(range(len(shown)), [f"{shortened(name, 80 // len(shown) + 2)}\nn = {n:,}" for name, n in shown])
    more = f" (the {MOST_SLICES} largest of {len(sizes):,})" * (len(sizes) > MOST_SLICES)
    axes.set_xlabel(f"{metric_title(results.primary)} by {column}{more}")
    return figure


def causes(results: Results) -> Figure:
    present = [cause for cause in CAUSES if any((system, cause) in results.causes for system in results.systems)]
    counts = np.array([[results.causes.get((system, cause), 0) for cause in present] for system in results.systems])
    figure, (axes,) = rows_figure(results.systems)
    _heat(axes, counts, np.sqrt(counts / max(counts.max(), 1)), "Oranges", "{:,}")
    axes.set_xticks(range(len(present)), ["\n".join(CAUSES[cause].label.rsplit(" ", 1)) for cause in present])
    axes.set_xlabel("Failed answers by cause")
    return figure


def _dots(axes: Axes, rows: Sequence[Row | None], leading: list[bool]) -> None:
    for y, (row, leads) in enumerate(zip(rows, leading, strict=True)):
        if row and row["n"]:
            colour = ACCENT if leads else MUTED
            axes.plot([row["lo"], row["hi"]], [y, y], color=colour, linewidth=2, solid_capstyle="butt")
            axes.plot(row["estimate"], y, "o", color=colour, markerfacecolor=colour if leads else "white")
            if row["truth"] is not None:
                axes.plot(row["truth"], y, "|", color=TRUTH, markersize=13, markeredgewidth=1.6)
    percent_axis(axes)


def _heat(axes: Axes, values: np.ndarray, shades: np.ndarray, colours: str, form: str) -> None:
    """Every cell is also written out, so colour is never the only cue."""
    rows, columns = values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(*edges, shades, cmap=colours, vmin=0, vmax=1.1, edgecolors="white", linewidth=1.5)
    for (y, x), value in np.ndenumerate(values):
        text = "–" if np.isnan(value) else form.format(value)
        axes.text(x, y, text, ha="center", va="center", color="white" if shades[y, x] > 0.68 else INK)
    axes.spines[:].set_visible(False)
    axes.tick_params(axis="x", top=False, labeltop=True, bottom=False, labelbottom=False, labelcolor=INK)


def _key(marker: str, colour: str, label: str, fill: str | None = None) -> Line2D:
    return Line2D([], [], marker=marker, color=colour, markerfacecolor=fill, linestyle="", label=label)


def _legend(figure: Figure, keys: list[Line2D], board: list[Row]) -> None:
    keys = keys + [_key("|", TRUTH, "simulated truth")] * any(row["truth"] is not None for row in board)
    if keys:
        figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), handletextpad=0.1)
