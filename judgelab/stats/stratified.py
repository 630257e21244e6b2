"""The default correction: the mean of people's labels in each stratum of the judge's scores, weighted by its size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judgelab.stats.arrays import Floats, Ints
from judgelab.stats.intervals import Interval, bounded_mean, wilson, z_value

# The lower one-sided 95% limit of a Poisson mean, as a share of the count, for counts of 1 to 3.
POISSON_LIMITS = {1: 0.0513, 2: 0.3554 / 2, 3: 0.8177 / 3}


@dataclass(frozen=True)
class Fit:
    """One group's strata, and what each row and each label adds to the error of its mean."""

    shares: Floats
    rates: Floats
    sizes: Floats  # labels in each stratum, reduced for unequal weights (Kish)
    row_clusters: Ints
    row_errors: Floats
    label_clusters: Ints
    label_errors: Floats
    label_shares: Floats
    labels: Floats


def fit(human: Floats, weights: Floats, strata: Ints, clusters: Ints) -> Fit:
    """`human` is in [0, 1] wherever its weight is above 0. Strata are numbered from 0, and each holds a label."""
    used = weights > 0
    labels, stratum = human[used], strata[used]
    shares = np.bincount(strata) / len(strata)
    within = weights[used] / np.bincount(stratum, weights[used])[stratum]
    rates = np.bincount(stratum, within * labels).astype(float).clip(0, 1)
    label_shares = within * shares[stratum]
    return Fit(
        shares=shares,
        rates=rates,
        sizes=1 / np.bincount(stratum, within**2) - (1 - 1 / len(shares)),  # each further mean costs a label
        row_clusters=clusters,
        row_errors=(rates[strata] - shares @ rates) / len(strata),
        label_clusters=clusters[used],
        label_errors=label_shares * (labels - rates[stratum]),
        label_shares=label_shares,
        labels=labels,
    )


def mean_interval(group: Fit) -> Interval:
    """The group's mean. Where only 1 to 3 labels pass or fail, it reaches the Poisson limit (Brown et al. 2001)."""
    mean, lo, hi = _combined([group], [1])
    lo = min(lo, mean * POISSON_LIMITS.get(int((group.labels > 0).sum()), 1))
    hi = max(hi, 1 - (1 - mean) * POISSON_LIMITS.get(int((group.labels < 1).sum()), 1))
    return Interval(*np.clip([mean, lo, hi], 0, 1))


def difference_interval(first: Fit, second: Fit) -> Interval:
    """The first mean less the second. Rows of the two that share a cluster are paired."""
    return Interval(*np.clip(_combined([first, second], [1, -1]), -1, 1))


def _combined(fits: Sequence[Fit], signs: Sequence[int]) -> tuple[float, float, float]:
    """Two errors add: of the strata's means, from the labels; and of the strata's sizes, from the rows."""
    signed = list(zip(fits, signs, strict=True))
    of_labels = [(each.label_clusters, sign * each.label_errors) for each, sign in signed]
    of_rows = [(each.row_clusters, sign * each.row_errors) for each, sign in signed]
    label_variance = float(np.square(_cluster_sums(*of_labels)).sum())
    row_variance = max(float(np.square(_cluster_sums(*of_labels, *of_rows)).sum()) - label_variance, 0)
    weights = np.concatenate([sign * each.shares for each, sign in signed])
    rates = np.concatenate([each.rates for each in fits])
    sizes = np.concatenate([each.sizes for each in fits]) / _design_effect(fits, label_variance)
    below, above = score_margins(weights, rates, sizes, row_variance)
    mean = float(weights @ rates)
    return mean, mean - below, mean + above


def _cluster_sums(*parts: tuple[Ints, Floats]) -> Floats:
    clusters, values = map(np.concatenate, zip(*parts, strict=True))
    return np.bincount(np.unique(clusters, return_inverse=True)[1], values).astype(float)


def _design_effect(fits: Sequence[Fit], variance: float) -> float:
    """The labels' variance over that of independent passes and failures: less for graded labels, more for clusters.

    It is shrunk by z^2 pseudo-labels towards its worst case, in which the labels of a cluster all agree.
    """
    binomial = independent = worst = evidence = 0.0
    for each in fits:
        rates = each.labels - each.label_errors / each.label_shares
        by_cluster = _cluster_sums((each.label_clusters, each.label_shares))
        binomial += np.sum(each.label_shares**2 * rates * (1 - rates))
        independent += np.sum(each.label_shares**2)
        worst += np.sum(by_cluster**2)
        evidence += len(by_cluster) * 4 * np.mean(rates * (1 - rates))
    seen = evidence * variance / binomial if binomial > 1e-15 else 0.0
    prior = z_value(0.95) ** 2
    return (seen + prior * worst / independent) / (evidence + prior)


def score_margins(weights: Floats, rates: Floats, sizes: Floats, other_variance: float = 0) -> Floats:
    """How far the 95% score interval of sum(weights x rates) reaches below and above it (Martin Andres et al. 2011).

    A limit is z standard errors away, where the error is taken at the likeliest rates that would give that limit.
    One multiplier moves all the rates there. With one stratum this is Wilson's interval.
    """
    z = z_value(0.95)
    directions = np.array([1.0, -1.0])[:, None, None]
    low, span, steps = np.full((2, 1), -5.0), 30.0, np.arange(1, 33) / 32
    for _ in range(4):  # each pass narrows the multiplier's logarithm 32-fold
        multipliers = np.exp(low + span * steps)
        pulls = directions * multipliers[..., None] * weights / sizes
        margins = np.abs((rates - _pulled(rates, pulls)) @ weights)
        inside = (multipliers * margins < z**2).sum(axis=1).clip(max=len(steps) - 1)
        low, span = low + span * inside[:, None] / len(steps), span / len(steps)
    reach: Floats = np.hypot(margins[[0, 1], inside], z * np.sqrt(other_variance))
    return reach


def _pulled(rates: Floats, pulls: Floats) -> Floats:
    """The root p in [0, 1] of rate - p = pull p (1 - p)."""
    toward_zero, pull = np.where(pulls > 0, rates, 1 - rates), np.abs(pulls)
    root = 2 * toward_zero / (1 + pull + np.sqrt((1 - pull) ** 2 + 4 * pull * (1 - toward_zero)))
    pulled: Floats = np.where(pulls > 0, root, 1 - root)
    return pulled


def random_labels_for(width: float, mean: float, variance: float) -> int:
    """How many labels, drawn at random and used alone, give an interval this wide."""
    counts = np.geomspace(1e7, 1, 200)
    _, lo, hi = bounded_mean(mean, variance, counts)
    return round(float(np.interp(width, hi - lo, counts)))


def expected_width(rows: Floats, planned: Floats, seen: Floats, sums: Floats, squares: Floats) -> float:
    """The width to expect with `planned` labels in each stratum, from the count, sum and squares of those `seen`.

    Half a pass and half a failure are added to each. With none seen, it is the width of labels alone at a rate of 0.5.
    """
    if not planned.all():
        return 1.0
    if not seen.any():
        return float(np.ptp(wilson(0.5, planned.sum())))
    shares, rates = rows / rows.sum(), (sums + 0.5) / (seen + 1)
    dispersion = ((squares + 0.5) / (seen + 1) - rates**2) / (rates * (1 - rates))
    between = shares @ (rates - shares @ rates) ** 2 / rows.sum()
    return float(score_margins(shares, rates, (planned - (1 - 1 / len(rows))) / dispersion, between).sum())
