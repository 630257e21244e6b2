"""The figures of the leaderboard and its metrics."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from judgelab.analysis.causes import CAUSES
from judgelab.core.printing import counted
from judgelab.graders.registry import get_metric
from judgelab.report.figures.style import (
    ACCENT,
    FIGURE_WIDTH,
    MUTED,
    TRUTH,
    dot,
    heat_map,
    legend_key,
    percent_axis,
    rows_figure,
    shortened,
)
from judgelab.report.results import Results
from judgelab.tables.schemas import Row

SLICES_DRAWN = 12
MARKERS = "osD^vPX*<>"


def leaderboard(results: Results) -> Figure:
    figure, (axes,) = rows_figure(results.systems)
    _dots(axes, results.board, [row["tied"] for row in results.board])
    axes.set_xlabel(f"{get_metric(results.primary).title}, with its 95% interval")
    keys = [legend_key("o", ACCENT, "best, or tied with it"), legend_key("o", MUTED, "behind", "white")] * (
        len(results.board) > 1
    )
    _legend(figure, keys, results.board)
    return figure


def corrected(results: Results) -> Figure:
    figure, (axes,) = rows_figure(results.systems, row_height=0.42)
    for y, row in enumerate(results.board):
        if row["n"]:
            dot(axes, y - 0.17, row["estimate"], row["lo"], row["hi"], "o", MUTED, "white")
        if row["corrected"] is not None:
            dot(axes, y + 0.17, row["corrected"], row["corrected_lo"], row["corrected_hi"], "s", ACCENT, ACCENT)
        if row["truth"] is not None:
            axes.plot(row["truth"], y, "|", color=TRUTH, markersize=22, markeredgewidth=1.6)
    percent_axis(axes)
    axes.set_xlabel(f"{get_metric(results.primary).title}, with its 95% interval")
    _legend(
        figure,
        [legend_key("o", MUTED, "judge alone", "white"), legend_key("s", ACCENT, "corrected by labels")],
        results.board,
    )
    return figure


def triad(results: Results, edges: list[str]) -> Figure:
    figure, panels = rows_figure(results.systems, len(edges), margin=1.0)
    for axes, edge in zip(panels, edges, strict=True):
        rows = [results.estimates.get((system, edge)) for system in results.systems]
        _dots(axes, rows, [True] * len(rows))
        axes.set_title(get_metric(edge).title)
        axes.set_xticks([0, 0.5, 1])
    figure.set_layout_engine("constrained", wspace=0.08)
    _legend(figure, [legend_key("o", ACCENT, "judged, with its 95% interval")], results.board)
    return figure


def slices(results: Results, column: str) -> Figure:
    table = results.summary.filter(pl.col("metric") == results.primary, pl.col("by") == column)
    sizes = table.group_by("slice").agg(pl.max("n")).sort("n", "slice", descending=[True, False])
    cells = {(system, name): value for system, name, value in table["system", "slice", "estimate"].iter_rows()}
    shown = sizes.head(SLICES_DRAWN).rows()
    values = np.array([[cells.get((system, name)) for name, _ in shown] for system in results.systems], float)
    figure, (axes,) = rows_figure(results.systems)
    heat_map(axes, values, values, "Blues", "{:.0%}")
    axes.set_xticks(range(len(shown)), [f"{shortened(name, 80 // len(shown) + 2)}\nn = {n:,}" for name, n in shown])
    more = f" (the {SLICES_DRAWN} largest of {len(sizes):,})" * (len(sizes) > SLICES_DRAWN)
    axes.set_xlabel(f"{get_metric(results.primary).title} by {column}{more}")
    return figure


def causes(results: Results) -> Figure:
    present = [cause for cause in CAUSES if any((system, cause) in results.causes for system in results.systems)]
    counts = np.array([[results.causes.get((system, cause), 0) for cause in present] for system in results.systems])
    figure, (axes,) = rows_figure(results.systems)
    heat_map(axes, counts, np.sqrt(counts / max(counts.max(), 1)), "Oranges", "{:,}")
    axes.set_xticks(range(len(present)), ["\n".join(CAUSES[cause].label.rsplit(" ", 1)) for cause in present])
    axes.set_xlabel("Failed answers by cause")
    return figure


def _dots(axes: Axes, rows: Sequence[Row | None], leading: list[bool]) -> None:
    for y, (row, leads) in enumerate(zip(rows, leading, strict=True)):
        if row and row["n"]:
            colour = ACCENT if leads else MUTED
            dot(axes, y, row["estimate"], row["lo"], row["hi"], "o", colour, colour if leads else "white")
            if row["truth"] is not None:
                axes.plot(row["truth"], y, "|", color=TRUTH, markersize=13, markeredgewidth=1.6)
    percent_axis(axes)


def _legend(figure: Figure, keys: list[Line2D], board: list[Row]) -> None:
    keys = keys + [legend_key("|", TRUTH, "simulated truth")] * any(row["truth"] is not None for row in board)
    if keys:
        figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), handletextpad=0.1)


def quality_against_cost(board: pl.DataFrame) -> Figure:
    """From a leaderboard whose `cost` is known. The frontier and the baseline are named first."""
    board = board.drop_nulls("estimate").sort("frontier", "is_baseline", "estimate", descending=True)
    figure = Figure(figsize=(FIGURE_WIDTH, 3.8), layout="constrained")
    axes = figure.subplots()
    front, others = board.filter("frontier").sort("cost"), board[len(MARKERS) :]
    keys = axes.step(front["cost"], front["estimate"], ":", where="post", color=ACCENT, linewidth=1)
    names = ["the best for its cost"]
    for marker, row in zip(MARKERS, board.iter_rows(named=True), strict=False):
        edge, fill = (ACCENT, ACCENT) if row["frontier"] else (MUTED, "white")
        axes.vlines(row["cost"], row["lo"], row["hi"], color=edge, linewidth=1, alpha=0.5)
        keys += axes.plot(row["cost"], row["estimate"], marker, color=edge, markerfacecolor=fill, markersize=7)
        names.append(shortened(row["system"]))
    if len(others):
        keys += axes.plot(others["cost"], others["estimate"], ".", color=MUTED, zorder=1)
        names.append(counted(len(others), "other"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
    axes.set_xlabel(board["cost_unit"][0].capitalize())
    axes.set_ylabel(f"{get_metric(board['metric'][0]).title}, with its 95% interval")
    figure.legend(keys, names, loc="outside right upper")
    return figure
