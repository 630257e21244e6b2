"""How much of the winner's score is luck, and what its quality costs."""

from __future__ import annotations

from math import sqrt
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from judgelab.stats.selection import expected_best, rerun_variance, winner_estimate
from judgelab.wording import counted, interval, metric_title, percent, points

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SELECTION = pl.Schema(
    {
        "system": pl.String(),
        "variants": pl.Int64(),
        "observed": pl.Float64(),
        "estimate": pl.Float64(),
        "lo": pl.Float64(),
        "hi": pl.Float64(),
        "rerun_sd": pl.Float64(),
        "noise_floor": pl.Float64(),
        "noise_from": pl.String(),
    }
)
MARKERS = "osD^vPX*<>"


def selection(outcomes: pl.DataFrame, board: pl.DataFrame) -> pl.DataFrame:
    """SELECTION: one row about the winner, or none where there was nothing to choose between.

    `estimate` is its `observed` score without the luck of having been chosen. `noise_floor` is what the best of as
    many reruns of one variant would gain by luck alone. `noise_from` is "trials", or "variants" where each question
    was answered once: how they disagree then stands in for reruns, which errs high.
    """
    systems = board.drop_nulls("estimate")["system"]
    if len(systems) < 2:
        return SELECTION.to_frame()
    scored = outcomes.filter(pl.col("metric") == board["metric"][0]).drop_nulls("value")
    cells = scored.group_by("system", "question_id", maintain_order=True).agg(
        pl.col("value").mean(), chance=pl.col("value").var() / pl.len()
    )
    values = cells.pivot("system", index="question_id", values="value", on_columns=systems)[:, 1:].to_numpy()
    chance = cells["chance"].drop_nulls().to_numpy()
    from_trials = 2 * len(chance) > len(cells)
    variance = chance.mean() if from_trials else rerun_variance(values)
    sd = sqrt(variance * np.mean(1 / np.isfinite(values).sum(axis=0)))
    winner = systems[0], len(systems), board["estimate"][0], *map(float, winner_estimate(values))
    noise = sd, expected_best(len(systems), sd), "trials" if from_trials else "variants"
    return pl.DataFrame([(*winner, *noise)], SELECTION, orient="row")


def selection_sentences(table: pl.DataFrame) -> list[str]:
    """The row of `selection` in plain words."""
    return [
        f"Allowing for the luck of being picked from {row['variants']:,}, expect {percent(row['estimate'])} of "
        f"{row['system']} ({interval(row['lo'], row['hi'])}). The best of {counted(row['variants'], 'rerun')} of one "
        f"variant would gain {'about' if row['noise_from'] == 'trials' else 'up to'} {points(row['noise_floor'])} "
        "points by luck alone."
        for row in table.iter_rows(named=True)
    ]


def quality_against_cost(board: pl.DataFrame) -> Figure:
    """For `to_svg`, from a leaderboard whose `cost` is known. The frontier and the baseline are named first."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    from judgelab.report.style import ACCENT, MUTED, WIDTH, shortened

    board = board.drop_nulls("estimate").sort("frontier", "is_baseline", "estimate", descending=True)
    figure = Figure(figsize=(WIDTH, 3.8), layout="constrained")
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
    axes.set_ylabel(f"{metric_title(board['metric'][0])}, with its 95% interval")
    figure.legend(keys, names, loc="outside right upper")
    return figure
