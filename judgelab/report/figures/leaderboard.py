"""The leaderboard's figure of quality against cost."""

import polars as pl

from judgelab.core.printing import counted
from judgelab.graders.registry import get_metric
from judgelab.report.figures.style import ACCENT, FILLED, HOLLOW, MUTED, Chart, percent_ticks, shortened

MARKERS = "osD^vPX*<>"


def quality_against_cost(board: pl.DataFrame) -> Chart:
    """From a leaderboard whose `cost` is known. The frontier and the baseline are named first."""
    board = board.drop_nulls("estimate").sort("frontier", "is_baseline", "estimate", descending=True)
    chart = Chart(height=3.8)
    axes = chart.axes
    front, others = board.filter("frontier").sort("cost"), board[len(MARKERS) :]
    keys = axes.step(front["cost"], front["estimate"], ":", where="post", color=ACCENT, linewidth=1)
    names = ["the best for its cost"]
    for marker, row in zip(MARKERS, board.iter_rows(named=True), strict=False):
        _, edge, fill = FILLED if row["frontier"] else HOLLOW
        axes.vlines(row["cost"], row["lo"], row["hi"], color=edge, linewidth=1, alpha=0.5)
        keys += axes.plot(row["cost"], row["estimate"], marker, color=edge, markerfacecolor=fill, markersize=7)
        names.append(shortened(row["system"]))
    if len(others):
        keys += axes.plot(others["cost"], others["estimate"], ".", color=MUTED, zorder=1)
        names.append(counted(len(others), "other"))
    percent_ticks(axes.yaxis)
    axes.set_xlabel(board["cost_unit"][0].capitalize())
    axes.set_ylabel(f"{get_metric(board['metric'][0]).title}, with its 95% interval")
    chart.figure.legend(keys, names, loc="outside right upper")
    return chart
