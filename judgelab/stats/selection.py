"""Choosing the best of several noisy scores: the winner's curse, and the Pareto frontier."""

import numpy as np
from numpy.typing import ArrayLike

from judgelab.stats import Flags
from judgelab.stats.intervals import Interval, bounded_mean

DRAWS = 2000
SAME_COST = 1.02  # costs within this factor are equal for any purpose


def expected_best(count: int, sd: float = 1.0) -> float:
    """The expected maximum of `count` independent normals with mean 0."""
    from scipy.special import ndtr  # slow to load

    edges = np.linspace(-8, 8, 801)
    below = ndtr(edges) ** count
    return sd * float(np.diff(below) @ (edges[1:] + edges[:-1]) / 2)


def winner_estimate(values: ArrayLike) -> Interval:
    """The true score of the system with the highest mean. `values` is (questions, systems), NaN where unscored.

    This is choosing on half of the questions and measuring on the other half, averaged over the splits, in its
    Gaussian form (data fission, Leiner et al. 2023): noise with the means' own covariance is added to choose and
    subtracted to measure. Such a choice is a little worse than the real one, so only the interval's lower end moves.
    """
    values = np.asarray(values, float)
    means, counts = np.nanmean(values, axis=0), np.isfinite(values).sum(axis=0)
    root = np.asarray(np.linalg.qr(np.nan_to_num(values - means) / counts, mode="r"))
    # The signs of a QR factor are arbitrary, and would make the draws differ between machines.
    root *= np.copysign(1, root.diagonal())[:, None]
    noise = np.random.default_rng(0).standard_normal((DRAWS // 2, len(root))) @ root
    noise = np.vstack([noise, -noise])
    measured = (means - noise)[np.arange(DRAWS), (means + noise).argmax(axis=1)]
    best = means.argmax()
    plain = bounded_mean(means[best], np.nanvar(values[:, best]), counts[best])
    luck = np.clip(means[best] - measured.mean(), 0, means[best])
    return Interval(plain.estimate - luck, np.maximum(plain.lo - luck, 0), plain.hi)


def rerun_variance(values: ArrayLike) -> float:
    """How much a question's value varies between systems, once each system's own mean is taken out.

    For reruns of one system that is all chance; for systems that differ it is more than a rerun would show.
    `values` is (questions, systems), NaN where unscored. Without shared questions, it is the whole variance.
    """
    values = np.asarray(values, float)
    centred = values - np.nanmean(values, axis=0)
    shared = centred[np.isfinite(centred).sum(axis=1) > 1]
    return float(np.nanvar(shared, axis=1, ddof=1).mean() if len(shared) > 1 else np.nanvar(centred))


def on_frontier(quality: ArrayLike, cost: ArrayLike) -> Flags:
    """Whether each system has no rival that is as good and as cheap, and better in one of the two."""
    gain, cost = np.subtract.outer(quality, quality), np.asarray(cost, float)
    as_cheap, cheaper = cost[:, None] <= SAME_COST * cost, SAME_COST * cost[:, None] < cost
    return np.asarray(~((gain > 0) & as_cheap | (gain == 0) & cheaper).any(axis=0))
