"""The winner's curse: how much of the best system's score is luck."""

from collections.abc import Iterator
from math import sqrt

import numpy as np
import polars as pl

from judgelab.analysis.outcomes import by_question
from judgelab.core.printing import interval, percent, points
from judgelab.graders.registry import get_metric
from judgelab.stats.selection import expected_best, rerun_variance, winner_estimate

_SCORES = dict.fromkeys(["observed", "estimate", "lo", "hi", "rerun_sd", "noise_floor"], float)
SELECTION = pl.Schema({"system": str, "variants": int, **_SCORES, "noise_from": str})


def selection(outcomes: pl.DataFrame, board: pl.DataFrame) -> pl.DataFrame:
    """One row about the winner, or none where there was nothing to choose between.

    `estimate` is its `observed` score without the luck of having been chosen. `noise_floor` is what the best of as
    many reruns of one variant would gain by luck alone. `noise_from` is "trials", or "variants" where each question
    was answered once: the variance between variants then stands in for that between reruns, and overstates it.
    """
    systems = board.drop_nulls("estimate")["system"]
    if len(systems) < 2:
        return SELECTION.to_frame()
    metric = board["metric"][0]
    scored = outcomes.filter(metric=metric).drop_nulls("value")
    cells = by_question(scored, "system", variance=pl.col("value").var() / pl.len())
    values = cells.pivot("system", index="question_id", values="value", on_columns=systems)[:, 1:].to_numpy()
    within = cells["variance"].drop_nulls().to_numpy()
    from_trials = 2 * len(within) > len(cells)
    variance = within.mean() if from_trials else rerun_variance(values)
    sd = sqrt(variance * np.mean(1 / np.isfinite(values).sum(axis=0)))
    winner = systems[0], len(systems), board["estimate"][0], *_without_luck(values, metric)
    noise = sd, expected_best(len(systems), sd), "trials" if from_trials else "variants"
    return pl.DataFrame([(*winner, *noise)], SELECTION, orient="row")


def _without_luck(values: np.ndarray, metric: str) -> tuple[float, ...]:
    if get_metric(metric).direction > 0:
        return tuple(map(float, winner_estimate(values)))
    estimate, hi, lo = (1 - float(figure) for figure in winner_estimate(1 - values))
    return estimate, lo, hi


def selection_sentences(table: pl.DataFrame) -> Iterator[str]:
    """The row of `selection` in plain words."""
    for row in table.iter_rows(named=True):
        expected = f"{percent(row['estimate'])} ({interval(row['lo'], row['hi'])})"
        yield f"Allowing for the luck of coming first of {row['variants']:,}, expect {expected} on new questions."
        if row["noise_floor"]:
            gain = f"{'about' if row['noise_from'] == 'trials' else 'at most'} {points(row['noise_floor'])} points"
            yield f"Were they all alike, the luckiest would gain {gain}."
