"""Whether one system gains more than another from public questions: a difference in differences."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from judgelab.stats.arrays import Floats
from judgelab.stats.intervals import z_value

Scale = Literal["points", "passes", "failures"]

# Two pseudo-questions, shared among the four outcomes of a pair, keep rates off 0 and 1 (Agresti and Min 2005).
_PADDING, _PADDING_WEIGHTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float), np.full(4, 0.5)


class Excess(NamedTuple):
    """The system's public-private gap less the reference's, in points, with its interval."""

    estimate: float
    lo: float
    hi: float
    suspect: bool  # neither the systems' strength nor the mix of regions explains it


def excess_gap(values: ArrayLike, public: ArrayLike, regions: ArrayLike, confidence: float = 0.95) -> Excess:
    """`values` has a row for each question: the system's score in [0, 1], then the reference's.

    A gap in points depends on strength. If easy questions double a clean model's passes, one at 20% gains twice the
    points of one at 10%; if they halve its failures, the weaker one gains more. So a system is suspect only when its
    gap is also the larger as a ratio of passes and as a ratio of failures. Points and odds lie between these two.
    Systems also differ in which regions they find hard, so all this must hold again with the two sets weighted to the
    same mix of regions. Every test must agree, so together they err no more often than one (Berger 1982).
    """
    values, public = np.asarray(values, float), np.asarray(public, bool)
    even, z = np.ones(len(public)), z_value(confidence)
    matched = _same_mix(public, np.unique(np.asarray(regions), return_inverse=True)[1])
    scales: tuple[Scale, ...] = ("points", "passes", "failures")
    tests = [
        _difference(values, public, weights, scale) for weights in (even, matched) if weights.any() for scale in scales
    ]
    centre, error = tests[0]
    leads = values[:, 0] - values[:, 1]
    estimate = float(leads[public].mean() - leads[~public].mean())
    lo, hi = min(centre - z * error, estimate), max(centre + z * error, estimate)
    return Excess(estimate, lo, hi, all(size > z * spread for size, spread in tests))


def _same_mix(public: np.ndarray, regions: np.ndarray) -> Floats:
    """Overlap weights (Li, Morgan and Zaslavsky 2018): a question counts by the other set's share of its region."""
    share = (np.bincount(regions, public) / np.bincount(regions))[regions]
    weights: Floats = np.where(public, 1 - share, share)
    return weights


def _difference(values: Floats, public: np.ndarray, weights: Floats, scale: Scale) -> tuple[float, float]:
    """The difference in differences and its standard error."""
    (first, first_variance), (second, second_variance) = (
        _lead(values[part], weights[part], scale) for part in (public, ~public)
    )
    return first - second, float(np.sqrt(first_variance + second_variance))


def _lead(values: Floats, weights: Floats, scale: Scale) -> tuple[float, float]:
    """How far the system is ahead of the reference on the same questions, and its variance by the delta method."""
    weights = weights * weights.sum() / (weights**2).sum()  # they now add up to the effective number of questions
    values, shares = np.vstack([values, _PADDING]), np.append(weights, _PADDING_WEIGHTS) / (weights.sum() + 2)
    rates = shares @ values
    levels, slopes = {
        "points": (rates, np.ones(2)),
        "passes": (np.log(rates), 1 / rates),
        "failures": (-np.log1p(-rates), 1 / (1 - rates)),
    }[scale]
    influence = ((values - rates) * slopes) @ [1, -1]
    counts = np.append(weights**2, _PADDING_WEIGHTS)
    return float(levels[0] - levels[1]), float(counts @ influence**2 / (weights.sum() + 2) ** 2)
