"""Intervals for rates, for means of scores in [0, 1], and for differences between two systems."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from judgelab.stats import Floats


class Interval(NamedTuple):
    estimate: Floats
    lo: Floats
    hi: Floats


def z_value(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def wilson(rate: ArrayLike, n: ArrayLike, confidence: float = 0.95) -> Interval:
    """Wilson's (1927) score interval for a rate seen in n independent trials. Takes arrays."""
    rate, n, z = np.asarray(rate, float), np.asarray(n, float), z_value(confidence)
    centre = (n * rate + z**2 / 2) / (n + z**2)
    half = z * np.sqrt(n * rate * (1 - rate) + z**2 / 4) / (n + z**2)
    return Interval(rate, np.clip(centre - half, 0, rate), np.clip(centre + half, rate, 1))


def bounded_mean(mean: ArrayLike, variance: ArrayLike, n: ArrayLike, confidence: float = 0.95) -> Interval:
    """The mean of n independent values in [0, 1], from their mean and their variance (divided by n). Takes arrays.

    This is Wilson's interval at the effective sample size n p (1 - p) / variance (Korn and Graubard 1998), so for
    values of 0 and 1 it is Wilson's own. It departs in shrinking the variance towards p (1 - p) by z^2 pseudo-values:
    a sample that happens not to vary then still gets a width.
    """
    return wilson(mean, _effective_size(mean, variance, n, confidence), confidence)


def exact_mean(values: ArrayLike, confidence: float = 0.95) -> Interval:
    """Clopper and Pearson's (1934) limits; for graded values, at the effective size that `bounded_mean` uses.

    Wilson's interval is right on average, but as a test at one bar it can fail more often than stated.
    """
    from scipy.special import betaincinv

    values, tail = np.asarray(values, float), (1 - confidence) / 2
    mean = values.mean()
    passes, failures = np.array([mean, 1 - mean]) * _effective_size(mean, values.var(), len(values), confidence)
    lo = betaincinv(passes, failures + 1, tail) if passes else 0
    hi = betaincinv(passes + 1, failures, 1 - tail) if failures else 1
    return Interval(*np.array([mean, lo, hi]))


def _effective_size(mean: ArrayLike, variance: ArrayLike, n: ArrayLike, confidence: float) -> Floats:
    mean, variance, n = np.asarray(mean, float), np.asarray(variance, float), np.asarray(n, float)
    greatest = mean * (1 - mean)
    # A mean that misses 0 or 1 only by rounding must not pass for graded values that never vary.
    dispersion = np.divide(variance, greatest, out=np.ones_like(mean), where=greatest > 1e-12).clip(0, 1)
    prior = z_value(confidence) ** 2
    return np.asarray(n * (n + prior) / (n * dispersion + prior))


def paired_difference(first: ArrayLike, second: ArrayLike, confidence: float = 0.95) -> Interval:
    """mean(first - second) over the same questions, each with one value in [0, 1].

    One pseudo-question won by each side is added (Bonett and Price 2012), which holds the coverage when the systems
    seldom differ.
    """
    differences = np.asarray(first, float) - np.asarray(second, float)
    padded = np.append(differences, [-1, 1])
    half = z_value(confidence) * padded.std() / np.sqrt(len(padded))
    return Interval(differences.mean(), (padded.mean() - half).clip(-1, 1), (padded.mean() + half).clip(-1, 1))


def unpaired_difference(first: ArrayLike, second: ArrayLike, confidence: float = 0.95) -> Interval:
    """mean(first) - mean(second) over different questions, by Newcombe's (1998) sum of the two intervals' arms."""
    a, b = (bounded_mean(np.mean(v), np.var(v), len(v), confidence) for v in map(np.asarray, (first, second)))
    difference = a.estimate - b.estimate
    below, above = np.hypot(a.estimate - a.lo, b.hi - b.estimate), np.hypot(a.hi - a.estimate, b.estimate - b.lo)
    return Interval(difference, difference - below, difference + above)


def confidence_against_best(systems: int, confidence: float = 0.95) -> float:
    """The two-sided level at which to compare each system with the observed best.

    The truly best system is wrongly ruled out only if one of the others beats it, so each of those one-sided tests
    gets an equal share of the error (Bonferroni). The level is never below `confidence`.
    """
    return 1 - 2 * (1 - confidence) / max(systems - 1, 2)
