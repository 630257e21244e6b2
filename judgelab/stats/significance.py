"""Paired tests, corrections for many tests, and how many questions a comparison needs."""

from math import ceil, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from judgelab.stats.intervals import Floats, z_value


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value that wins and losses are equally likely."""
    trials, fewer = wins + losses, np.arange(1, min(wins, losses) + 1)
    log_choices = np.append(0.0, np.cumsum(np.log((trials - fewer + 1) / fewer)))
    return min(1.0, 2 * float(np.exp(log_choices - trials * np.log(2)).sum()))


def mcnemar(first: ArrayLike, second: ArrayLike, clusters: ArrayLike | None = None) -> float:
    """McNemar's (1947) exact two-sided p-value for two sets of passes and failures on the same rows.

    Rows of one cluster are not independent, so each cluster casts one vote, for the side that passes more of its rows.
    """
    lead = np.asarray(first, float) - np.asarray(second, float)
    if clusters is not None:
        lead = np.bincount(np.unique(np.asarray(clusters), return_inverse=True)[1], lead)
    lead = lead.round(9)
    return sign_test(int((lead > 0).sum()), int((lead < 0).sum()))


def bonferroni(p_values: ArrayLike) -> Floats:
    p_values = np.asarray(p_values, float)
    return np.minimum(p_values * len(p_values), 1)


def holm(p_values: ArrayLike) -> Floats:
    """Holm's (1979) adjusted p-values, in the order given. They hold under any dependence between the tests."""
    p_values = np.asarray(p_values, float)
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def paired_power(questions: int, difference: float, discordance: float, alpha: float = 0.05) -> float:
    """The chance that a paired test finds a true `difference` in pass rates (Connor 1987).

    `discordance` is the share of questions that just one of the two systems passes; for graded scores, the mean
    squared difference. It is never less than the size of the difference in pass rates.
    """
    margin = abs(difference) * sqrt(questions) - z_value(1 - alpha) * sqrt(discordance)
    return NormalDist().cdf(margin / sqrt(max(discordance - difference**2, 1e-12)))


def questions_needed(difference: float, discordance: float, power: float = 0.8, alpha: float = 0.05) -> int:
    """The fewest paired questions at which `paired_power` reaches `power`. The difference must not be zero."""
    spread = sqrt(max(discordance - difference**2, 0))
    return ceil(((z_value(1 - alpha) * sqrt(discordance) + NormalDist().inv_cdf(power) * spread) / difference) ** 2)
