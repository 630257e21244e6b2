"""Agreement and rank correlation, from tables that count one rater's levels (rows) against another's (columns).

Each function takes a stack of tables too, so one call serves a whole bootstrap. What is undefined is NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from judgelab.stats import Floats, Ints

CELLS = (-2, -1)


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    return np.asarray(np.asarray(part) / np.where(np.asarray(whole) > 0, whole, np.nan))


def nominal(levels: ArrayLike) -> Floats:
    """Distances at which every disagreement counts the same."""
    return np.not_equal.outer(levels, levels).astype(float)


def quadratic(levels: ArrayLike) -> Floats:
    """Distances for a scale: they give quadratic weighted kappa, and alpha for interval data."""
    return np.asarray(np.subtract.outer(levels, levels) ** 2, float)


def agreement(tables: Floats) -> Floats:
    return ratio(np.trace(tables, axis1=-2, axis2=-1), tables.sum(CELLS))


def kappa(tables: Floats, distances: Floats) -> Floats:
    """Cohen's (1960, 1968) kappa: 1 - observed distance / the distance of independent raters with these margins."""
    by_chance = (tables.sum(-1) @ distances * tables.sum(-2)).sum(-1)
    return 1 - ratio((tables * distances).sum(CELLS) * tables.sum(CELLS), by_chance)


def alpha(tables: Floats, distances: Floats, labels: int) -> Floats:
    """Krippendorff's (2004) alpha, from a table of the pairs within each item, and the number of labels in those.

    In an item with m labels, each pair has the weight 1 / (m - 1).
    """
    return 1 - (1 - kappa(tables + np.swapaxes(tables, -2, -1), distances)) * (labels - 1) / labels


def pass_rate(tables: Floats, row: int) -> Floats:
    """The share of one row that is in the last column."""
    return ratio(tables[..., row, -1], tables[..., row, :].sum(-1))


def auc(tables: Floats) -> Floats:
    """The chance that the second row's level is above the first row's, with ties as half."""
    failures, passes = tables[..., 0, :], tables[..., 1, :]
    return ratio((passes * _midranks(failures)).sum(-1), passes.sum(-1) * failures.sum(-1))


def auc_of(scores: ArrayLike, passed: ArrayLike) -> float | None:
    """The AUC of scores, one a row. None without both passes and failures."""
    levels, level = np.unique(np.asarray(scores, float), return_inverse=True)
    table = np.bincount(np.asarray(passed, bool) * len(levels) + level, minlength=2 * len(levels))
    area = float(auc(table.reshape(2, len(levels)).astype(float)))
    return None if np.isnan(area) else area


def spearman(tables: Floats) -> Floats:
    rows, columns = tables.sum(-1), tables.sum(-2)
    x, y = (_midranks(margin) - margin.sum(-1, keepdims=True) / 2 for margin in (rows, columns))
    spread = np.sqrt((rows * x**2).sum(-1) * (columns * y**2).sum(-1))
    return ratio(np.einsum("...i,...ij,...j", x, tables, y), np.where(_untied(tables) > 0, spread, 0))


def kendall(tables: Floats) -> Floats:
    """Kendall's tau-b."""
    above = tables.cumsum(-2) - tables
    left_less_right = 2 * _midranks(above) - above.sum(-1, keepdims=True)
    return ratio((tables * left_less_right).sum(CELLS), _untied(tables))


def kendall_of_gaps(first: Floats, second: Floats) -> Floats:
    """Kendall's tau-b from each rater's `gaps`, which is quicker than a table for a few items."""
    untied = np.count_nonzero(first, axis=-1) * np.count_nonzero(second, axis=-1)
    return ratio(np.sign(first * second).sum(-1), np.sqrt(untied))


def gaps(values: Floats) -> Floats:
    """The difference within each pair of items, which lie along the last axis."""
    former, latter = np.triu_indices(values.shape[-1], 1)
    return np.asarray(values[..., former] - values[..., latter])


def ranks(values: Floats, most: int) -> Ints:
    """Each value's level, counted from 0. With more than `most` distinct values, neighbours share one."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= most:
        return level
    return np.unique((_midranks(counts.astype(float)) * most // len(values))[level], return_inverse=True)[1]


def _midranks(counts: Floats) -> Floats:
    return np.asarray(counts.cumsum(-1) - counts / 2)


def _untied(tables: Floats) -> Floats:
    """The geometric mean, over the two raters, of the pairs of observations that the rater does not tie."""
    rows, columns = ((margin * (margin.cumsum(-1) - margin)).sum(-1) for margin in (tables.sum(-1), tables.sum(-2)))
    return np.asarray(np.sqrt(rows * columns))
