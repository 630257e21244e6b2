"""Paired tests, corrections for many tests, and how many questions a comparison needs."""

from math import ceil, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from judgelab.stats import Floats
from judgelab.stats.bootstrap import cluster_totals
from judgelab.stats.intervals import z_value

ALPHA = 0.05


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value that wins and losses are equally likely."""
    from scipy.special import bdtr  # imported late, since SciPy doubles a command's start-up time

    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def mcnemar(first: ArrayLike, second: ArrayLike, clusters: ArrayLike | None = None) -> float:
    """McNemar's (1947) exact two-sided p-value for two sets of passes and failures on the same rows.

    Clusters, weights and graded values give leads of unequal size. They are counted as the number of equal leads
    that has the same mean and variance, as in Durkalski et al. (2003).
    """
    differences = np.asarray(first, float) - np.asarray(second, float)
    leads = cluster_totals(differences[:, None], clusters).round(9)
    if not leads.any():
        return 1.0
    leads *= np.abs(leads).sum() / (leads**2).sum()
    return sign_test(round(leads[leads > 0].sum()), round(-leads[leads < 0].sum()))


def shift_test(first: ArrayLike, second: ArrayLike, clusters: ArrayLike | None = None) -> float:
    """The two-sided p-value that paired scores differ only by chance.

    The signs of the differences detect a slight shift in most rows, and their sizes a large one in a few. Both tests
    are run with a Bonferroni correction, unless they are the same test, as they are for passes and failures.
    """
    signs = np.sign((np.asarray(first, float) - np.asarray(second, float)).round(9))
    return float(bonferroni(list({mcnemar(first, second, clusters), mcnemar(signs, 0, clusters)})).min())


def share_exceeds(values: ArrayLike, bar: float) -> float:
    """The one-sided p-value that independent values in [0, 1] have a mean above `bar`; exact for 0s and 1s."""
    from scipy.special import betainc

    values = np.asarray(values, float)
    return float(betainc(values.sum(), len(values) - values.sum() + 1, bar)) if values.any() else 1.0


def rate_is_higher(events: ArrayLike, inside: ArrayLike, weights: ArrayLike, clusters: ArrayLike) -> float:
    """The one-sided p-value that events are more common among the rows `inside` than among the others.

    A score test with a continuity correction, on the larger of the pooled and the cluster-robust variance.
    """
    events, inside, weights = (np.asarray(values, float) for values in (events, inside, weights))
    rate, contrast = np.average(events, weights=weights), weights * (inside - np.average(inside, weights=weights))
    scores = cluster_totals((contrast * (events - rate))[:, None], clusters)
    variance = max((scores**2).sum(), rate * (1 - rate) * (contrast**2).sum())
    return NormalDist().cdf((weights.mean() / 2 - scores.sum()) / sqrt(variance)) if variance > 1e-12 else 1.0


def bonferroni(p_values: ArrayLike) -> Floats:
    p_values = np.asarray(p_values, float)
    return np.asarray(p_values * len(p_values)).clip(max=1)


def holm(p_values: ArrayLike) -> Floats:
    """Holm's (1979) adjusted p-values, in the order given. They hold under any dependence between the tests."""
    p_values = np.asarray(p_values, float)
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def questions_needed(difference: float, discordance: float, power: float = 0.8, alpha: float = ALPHA) -> int:
    """The fewest paired questions that find a true `difference`, which is not zero, with this power (Connor 1987).

    `discordance` is the share of questions that just one of the two systems passes; for graded scores, the mean
    squared difference.
    """
    spread = sqrt(max(discordance - difference**2, 0))
    return ceil(((z_value(1 - alpha) * sqrt(discordance) + NormalDist().inv_cdf(power) * spread) / difference) ** 2)
