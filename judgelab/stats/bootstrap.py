"""The bootstrap (Efron 1979): seeded, by cluster, and on counts.

A statistic is written as a function of totals. Clusters that add the same to every total are interchangeable, so
one multinomial draw over the distinct kinds stands for a resample of all the rows.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from judgelab.stats.intervals import Floats, Interval

RESAMPLES = 2000
BATCH = 2_000_000  # draws held in memory at once


def redraw(counts: ArrayLike, resamples: int = RESAMPLES, seed: int | np.random.Generator = 0) -> NDArray[np.int64]:
    """How often each kind of unit is drawn, given how often it was seen. Shape (resamples, kinds)."""
    counts, rng = np.asarray(counts, np.int64), np.random.default_rng(seed)
    units, kinds = int(counts.sum()), len(counts)
    if units > 8 * kinds:
        return rng.multinomial(units, counts / units, size=resamples)
    # With few units of each kind, drawing the units themselves is quicker.
    kind_of_unit = np.repeat(np.arange(kinds), counts)
    drawn = kind_of_unit[rng.integers(units, size=(resamples, units))] + kinds * np.arange(resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=resamples * kinds).reshape(resamples, kinds)


def cluster_totals(values: ArrayLike, clusters: ArrayLike | None = None) -> Floats:
    """The sums of `values` (rows, columns) within each cluster. Without clusters, each row is its own."""
    values = np.asarray(values, float)
    if clusters is None:
        return values
    _, cluster = np.unique(np.asarray(clusters), return_inverse=True)
    return np.column_stack([np.bincount(cluster, column) for column in values.T])


def resampled_totals(
    values: ArrayLike, clusters: ArrayLike | None = None, resamples: int = RESAMPLES, seed: int = 0
) -> Floats:
    """The column totals of `values` (rows, columns) in each resample of whole clusters. Shape (resamples, columns)."""
    kinds, counts = distinct_rows(cluster_totals(values, clusters))
    rng, step = np.random.default_rng(seed), max(1, BATCH // len(kinds))
    return np.vstack([redraw(counts, min(step, resamples - done), rng) @ kinds for done in range(0, resamples, step)])


def distinct_rows(values: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """Each distinct row and its count, in an order that does not depend on the order of the rows."""
    ordered = values[np.lexsort(values.T)]
    starts = np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1)))
    return ordered[starts], np.diff(starts, append=len(ordered))


def percentile_interval(estimate: ArrayLike, replicates: ArrayLike, confidence: float = 0.95) -> Interval:
    """The central share of the replicates (first axis), stretched to hold the estimate. NaN replicates are left out."""
    estimate, tail = np.asarray(estimate, float), (1 - confidence) / 2
    lo, hi = np.nanquantile(np.asarray(replicates, float), [tail, 1 - tail], axis=0)
    return Interval(estimate, np.fmin(lo, estimate), np.fmax(hi, estimate))


def paired_bootstrap(
    first: ArrayLike, second: ArrayLike, clusters: ArrayLike | None = None, confidence: float = 0.95, seed: int = 0
) -> Interval:
    """mean(first - second) over the same rows, each with a value in [0, 1].

    One pseudo-row won by each side is resampled with the rest, so two systems that never differ still get a width.
    """
    differences = np.asarray(first, float) - np.asarray(second, float)
    totals = cluster_totals(np.column_stack([differences, np.ones_like(differences)]), clusters)
    sums, rows = resampled_totals(np.vstack([totals, [[-1, 1], [1, 1]]]), seed=seed).T
    return percentile_interval(differences.mean(), sums / rows, confidence)
