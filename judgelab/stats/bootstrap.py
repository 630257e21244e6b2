"""The bootstrap (Efron 1979): seeded, by cluster, and on counts.

A statistic is written as a function of totals. Clusters that add the same to every total are interchangeable, so
one multinomial draw over the distinct kinds stands for a resample of all the rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from judgelab.stats import Floats, Ints
from judgelab.stats.intervals import Interval

RESAMPLES = 2000
BATCH = 2_000_000  # draws held in memory at once
MOST_CLUSTERS = 2000  # more are merged at random, which keeps the variance and bounds the work
PSEUDO_CLUSTERS = 2


class Tally(NamedTuple):
    """Observations that each add their weight to one cell of a table."""

    rows: Ints
    columns: Ints
    shape: tuple[int, int]
    weights: Floats
    clusters: Ints

    @property
    def cells(self) -> Ints:
        return self.rows * self.shape[1] + self.columns

    def table(self) -> Floats:
        return np.bincount(self.cells, self.weights, self.shape[0] * self.shape[1]).reshape(self.shape).astype(float)


def redraw(counts: ArrayLike, resamples: int = RESAMPLES, seed: int | np.random.Generator = 0) -> Ints:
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
    kinds, counts = _distinct_rows(cluster_totals(values, clusters))
    rng, step = np.random.default_rng(seed), max(1, BATCH // len(kinds))
    return np.vstack([redraw(counts, min(step, resamples - done), rng) @ kinds for done in range(0, resamples, step)])


def resampled_tables(tallies: Sequence[Tally], resamples: int = RESAMPLES, seed: int = 0) -> list[Floats]:
    """Each tally's table in the same resamples of whole clusters. Shape (resamples, rows, columns).

    A plain resample never fills a cell that happened to stay empty, so a small sample without errors would claim
    certainty. Each table is therefore given two clusters' worth of random weight, spread over all its cells: for four
    cells, that is Jeffreys' prior.
    """
    rng = np.random.default_rng(seed)
    names = np.unique(np.concatenate([tally.clusters for tally in tallies]))
    merged, units = rng.permutation(len(names)) % MOST_CLUSTERS, min(len(names), MOST_CLUSTERS)
    totals, priors = [], []
    for tally in tallies:
        size, cluster = tally.shape[0] * tally.shape[1], np.searchsorted(names, tally.clusters)
        totals.append(np.bincount(merged[cluster] * size + tally.cells, tally.weights, units * size).reshape(-1, size))
        weights = np.bincount(cluster, tally.weights)
        usual_weight = (weights**2).sum() / weights.sum()
        priors.append(usual_weight * rng.gamma(PSEUDO_CLUSTERS * _prior_shares(*tally.shape), size=(resamples, size)))
    drawn = resampled_totals(np.hstack(totals), resamples=resamples, seed=seed + 1) + np.hstack(priors)
    parts = np.split(drawn, np.cumsum([total.shape[1] for total in totals[:-1]], dtype=int), axis=1)
    return [part.reshape(resamples, *tally.shape) for part, tally in zip(parts, tallies, strict=True)]


def _prior_shares(rows: int, columns: int) -> Floats:
    """Uniform, except on scales of over three grades, where weight on the far corners would swamp the real errors."""
    grades = min(rows, columns)
    steps = np.abs(np.subtract.outer(np.linspace(0, grades - 1, rows), np.linspace(0, grades - 1, columns))).ravel()
    shares = steps.clip(min=1) ** (-3 if grades > 3 else 0)
    return np.asarray(shares / shares.sum())


def _distinct_rows(values: Floats) -> tuple[Floats, Ints]:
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
