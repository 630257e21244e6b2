"""The figures of one judge on one group of votes, each with its bootstrap replicates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from judgelab.auditing.votes import Scale, rater_pairs
from judgelab.stats import agreement as stats
from judgelab.stats.arrays import Floats
from judgelab.stats.bootstrap import Tally, percentile_interval, resampled_tables

EXACT_LEVELS = 2000
RESAMPLED_LEVELS = 12


class Figure(NamedTuple):
    value: float  # NaN where it is undefined
    replicates: Floats
    n: int

    @property
    def interval(self) -> tuple[float, float]:
        if np.isnan(self.value):
            return np.nan, np.nan
        _, lo, hi = percentile_interval(self.value, self.replicates)
        return float(lo), float(hi)


Figures = dict[str, Figure]


class _Resampled(NamedTuple):
    table: Floats
    replicates: Floats

    def figure(self, statistic: Callable[[Floats], Floats], n: int) -> Figure:
        return Figure(float(statistic(self.table)), statistic(self.replicates), n)


def figures_of(votes: pl.DataFrame, scale: Scale) -> Figures:
    """The judge is set against each person's label, and not their majority, so that the ceiling is a fair match."""
    if votes.is_empty():
        return {}
    pairs, size = rater_pairs(votes), len(scale.levels)
    tallies = {"judge": _tally(votes, "human", "judge", size)}
    if len(pairs):
        tallies["people"] = _tally(pairs, "human", "other", size)
        shares = pairs.with_columns(pl.col("weight") / (pl.col("labels") - 1))
        tallies["shares"] = _tally(shares, "human", "other", size)
    if "first" in votes.columns:
        tallies["orders"] = _tally(votes.unique("item", maintain_order=True), "first", "second", size)
        tallies["one order"] = _tally(
            pl.concat(votes.with_columns(judge=order) for order in ("first", "second")), "human", "judge", size
        )
    replicates = resampled_tables(list(tallies.values()))
    drawn = {name: _Resampled(tallies[name].table(), tables) for name, tables in zip(tallies, replicates, strict=True)}
    distances = (stats.quadratic if scale.kind == "graded" else stats.nominal)(scale.levels)
    figures = _against_people(drawn["judge"], votes, scale, distances)
    if scale.kind in ("graded", "continuous"):
        figures |= _rank_figures(votes, scale)
    if "orders" in drawn:
        figures |= _order_figures(drawn["orders"], votes["item"].n_unique())
        figures["agreement_one_order"] = drawn["one order"].figure(stats.agreement, len(votes))
    if len(pairs):
        figures |= _among_people(drawn["people"], drawn["shares"], pairs, scale, distances)
    return figures


def _tally(votes: pl.DataFrame, rows: str, columns: str, size: int) -> Tally:
    first, second, weights, clusters = (votes[name].to_numpy() for name in (rows, columns, "weight", "cluster"))
    return Tally(first, second, (size, size), weights, clusters)


def _against_people(drawn: _Resampled, votes: pl.DataFrame, scale: Scale, distances: Floats) -> Figures:
    n = len(votes)
    figures = {
        "agreement": drawn.figure(stats.agreement, n),
        "kappa": drawn.figure(lambda tables: stats.kappa(tables, distances), n),
        "alpha": drawn.figure(lambda tables: stats.alpha(tables, distances, 2 * n), n),
    }
    if scale.passes:
        passed = int(votes["human"].sum())
        figures["tpr"] = drawn.figure(lambda tables: stats.pass_rate(tables, 1), passed)
        figures["fpr"] = drawn.figure(lambda tables: stats.pass_rate(tables, 0), n - passed)
        figures["tnr"] = drawn.figure(lambda tables: 1 - stats.pass_rate(tables, 0), n - passed)
    if scale.kind == "pairwise":
        figures["agreement_no_ties"] = _without_ties(drawn, votes["human"], votes["judge"])
    return figures


def _among_people(
    drawn: _Resampled, shares: _Resampled, pairs: pl.DataFrame, scale: Scale, distances: Floats
) -> Figures:
    labels = int(pairs.unique("item")["labels"].sum())
    figures = {
        "ceiling_agreement": drawn.figure(stats.agreement, len(pairs)),
        "ceiling_kappa": drawn.figure(lambda tables: stats.kappa(tables, distances), len(pairs)),
        "ceiling_alpha": shares.figure(lambda tables: stats.alpha(tables, distances, labels), labels),
    }
    if scale.kind == "pairwise":
        figures["ceiling_no_ties"] = _without_ties(drawn, pairs["human"], pairs["other"])
    return figures


def _without_ties(drawn: _Resampled, first: pl.Series, second: pl.Series) -> Figure:
    """A tie is the middle one of the three levels."""
    decided = (first != 1) & (second != 1)
    return drawn.figure(lambda tables: stats.agreement(tables[..., ::2, ::2]), int(decided.sum()))


def _order_figures(drawn: _Resampled, items: int) -> Figures:
    """Rows are the verdict with a shown first, and columns with b shown first. Higher levels favour a."""

    def share(part: Callable[[Floats], Floats]) -> Figure:
        return drawn.figure(lambda tables: part(tables).sum(stats.CELLS) / tables.sum(stats.CELLS), items)

    return {
        "consistency": drawn.figure(stats.agreement, items),
        "favours_first": share(lambda tables: np.tril(tables, -1)),
        "favours_second": share(lambda tables: np.triu(tables, 1)),
    }


def _rank_figures(votes: pl.DataFrame, scale: Scale) -> Figures:
    """Scores are resampled in a few bands, and the replicates are then moved to lie about the exact value."""
    exact, banded = (_ranked(votes, most) for most in (EXACT_LEVELS, RESAMPLED_LEVELS))
    statistics = {"spearman": stats.spearman, "kendall": stats.kendall}
    if scale.passes and exact.shape[0] == 2:
        statistics = {"auc": stats.auc, **statistics}
    (replicates,), table, figures = resampled_tables([banded]), exact.table(), {}
    for name, statistic in statistics.items():
        value = float(statistic(table))
        moved = statistic(replicates) + value - statistic(banded.table())
        figures[name] = Figure(value, moved.clip(0 if name == "auc" else -1, 1), len(votes))
    return figures


def _ranked(votes: pl.DataFrame, most: int) -> Tally:
    rows, columns = (stats.ranks(votes[name].to_numpy(), most) for name in ("rating", "score"))
    shape = int(rows.max()) + 1, int(columns.max()) + 1
    return Tally(rows, columns, shape, votes["weight"].to_numpy(), votes["cluster"].to_numpy())
