"""The default correction: the mean of people's labels in each stratum of the judge's scores, weighted by its size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judgelab.stats import Flags, Floats, Ints
from judgelab.stats.intervals import Interval, bounded_mean, wilson, z_value

MIN_STRATUM_LABELS = 4  # in a stratum whose variance is to be estimated
SMALLEST_GAIN = 0.002  # the share of the scores' variance that a cut must explain
SKIP_ALPHA = 0.01  # rows count as skipped if random labels would miss them less often than this
ASSUMED_ERROR = 0.05  # before any label, the judge is taken to err on this share of passes, and of failures
UNSEEN_ERRORS = 4  # how many errors may hide from a group's labels
PRIOR_LABELS = 20  # the weight of that assumption, in labels
# The lower one-sided 95% limit of a Poisson mean, as a share of the count, for counts of 1 to 3.
POISSON_LIMITS = {1: 0.0513, 2: 0.3554 / 2, 3: 0.8177 / 3}


def _ordered(scores: Floats) -> Floats:
    return np.where(np.isnan(scores), -1.0, scores)


def cut_scores(scores: Floats, labels: int, labelled: Flags | None = None) -> Ints:
    """Each row's stratum, from the lowest scores up. The cut that explains most variance is made first.

    Each stratum needs a label, and MIN_STRATUM_LABELS either in fact or under an even spread. Without `labelled`, the
    labels are yet to be drawn, and one is enough, since the estimator merges small strata.
    """
    values, position, rows = np.unique(_ordered(scores), return_inverse=True, return_counts=True)
    even = rows * labels / len(scores)
    held = even if labelled is None else np.bincount(position[labelled], minlength=len(values))
    fewest = 1 if labelled is None else MIN_STRATUM_LABELS
    # Ranks are mixed in so that scores which crowd at one end are still told apart.
    values = values + (np.cumsum(rows) - rows / 2) / len(scores) / 2
    values = values - np.average(values, weights=rows)
    totals = np.pad(np.cumsum([rows, rows * values, held, even], axis=1), ((0, 0), (1, 0)))
    ends = np.array([0, len(values)])
    while len(ends) - 1 < min(len(values), max(2, int(np.sqrt(labels) / 1.5))):
        gains = _gains(totals, ends, fewest)
        if gains.max() <= SMALLEST_GAIN * (rows @ values**2):
            break
        ends = np.sort(np.append(ends, gains.argmax()))
    return np.searchsorted(ends, position, side="right") - 1


def _gains(totals: Floats, ends: Ints, fewest: int) -> Floats:
    """The sum of squares that a cut before each distinct score would explain, or 0 where none is allowed."""
    places = np.arange(ends[-1])
    stratum = np.searchsorted(ends, places, side="right")
    sides = np.stack([totals[:, places] - totals[:, ends[stratum - 1]], totals[:, ends[stratum]] - totals[:, places]])
    rows, sums, held, even = sides.swapaxes(0, 1)
    allowed = ((held > 0) & (np.maximum(held, even) >= fewest)).all(axis=0)
    means = sums / np.maximum(rows, 1)
    gains: Floats = np.where(allowed, rows.prod(axis=0) / rows.sum(axis=0) * (means[0] - means[1]) ** 2, 0)
    return gains


def skipped_kinds(kinds: Ints, labelled: Flags) -> Flags:
    """The rows of each kind that has no label, although random labels would almost surely have reached it."""
    rows = np.bincount(kinds)
    empty = (rows > 0) & (np.bincount(kinds, labelled) == 0)
    chance = (1 - rows / len(kinds)) ** labelled.sum() * empty.sum()
    skipped: Flags = (empty & (chance < SKIP_ALPHA))[kinds]
    return skipped


def skipped_scores(scores: Floats, labelled: Flags) -> Flags:
    """The rows in each range of scores with no label, although random labels would almost surely have reached it."""
    ordered = _ordered(scores)
    seen = np.unique(ordered[labelled])
    stretches = np.searchsorted(seen, ordered, "left") + np.searchsorted(seen, ordered, "right")
    return skipped_kinds(stretches, labelled)


def leans(scores: Floats, labelled: Flags) -> bool:
    """Whether the labelled rows' mean score is further from the rest than chance allows (3.5 standard errors)."""
    ordered, labels = _ordered(scores), int(labelled.sum())
    variance = ordered.var() * (1 / labels - 1 / len(scores))
    half_step = np.ptp(ordered) / 2 / labels
    return bool(abs(ordered[labelled].mean() - ordered.mean()) > 3.5 * np.sqrt(variance) + half_step + 1e-9)


def expected_rates(scores: Floats) -> Floats:
    """Each row's chance of passing, by Bayes' rule for a judge that errs at ASSUMED_ERROR.

    The rarer verdict comes out as the less reliable one, since errors on the common outcome make up more of it.
    """
    scores = np.where(np.isnan(scores), 0.5, scores)
    rate = np.clip(scores.mean(), 0.25, 0.75)
    error, right = ASSUMED_ERROR, 1 - ASSUMED_ERROR
    if_failed = rate * error / (rate * error + (1 - rate) * right)
    if_passed = rate * right / (rate * right + (1 - rate) * error)
    rates: Floats = if_failed + (if_passed - if_failed) * scores
    return rates


def spreads(expected: Floats, labels: Floats, sums: Floats, squares: Floats, budget: Floats) -> Floats:
    """The standard deviation to plan for in each stratum, from its expected rate and its labels so far.

    An interval must allow for errors that no label has shown yet, so with a small `budget` of labels in the group no
    stratum counts as pure, and the allocation is close to proportional.
    """
    mean = (sums + PRIOR_LABELS * expected) / (labels + PRIOR_LABELS)
    square = (squares + PRIOR_LABELS * expected) / (labels + PRIOR_LABELS)
    return np.sqrt(square - mean**2 + (UNSEEN_ERRORS / budget) ** 2)


def priorities(importance: Floats, places: Ints) -> Floats:
    """The variance that the label in each place of a stratum removes, where `importance` is its weight x spread.

    Taking rows from the highest down gives Neyman's allocation in whole numbers (Wright 2012). Every stratum's
    first label comes before any second one.
    """
    return np.where(places == 0, 1 + importance, importance / np.sqrt(np.maximum(places * (places + 1.0), 1)))


@dataclass(frozen=True)
class StratifiedFit:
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


def fit_strata(human: Floats, weights: Floats, strata: Ints, clusters: Ints) -> StratifiedFit:
    """`human` is in [0, 1] wherever its weight is above 0. Strata are numbered from 0, and each holds a label."""
    used = weights > 0
    labels, stratum = human[used], strata[used]
    shares = np.bincount(strata) / len(strata)
    within = weights[used] / np.bincount(stratum, weights[used])[stratum]
    rates = np.bincount(stratum, within * labels).astype(float).clip(0, 1)
    label_shares = within * shares[stratum]
    return StratifiedFit(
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


def mean_interval(group: StratifiedFit) -> Interval:
    """The group's mean. Where only 1 to 3 labels pass or fail, it reaches the Poisson limit (Brown et al. 2001)."""
    mean, lo, hi = _combined([group], [1])
    lo = min(lo, mean * POISSON_LIMITS.get(int((group.labels > 0).sum()), 1))
    hi = max(hi, 1 - (1 - mean) * POISSON_LIMITS.get(int((group.labels < 1).sum()), 1))
    return Interval(*np.clip([mean, lo, hi], 0, 1))


def difference_interval(first: StratifiedFit, second: StratifiedFit) -> Interval:
    """The first mean less the second. Rows of the two that share a cluster are paired."""
    return Interval(*np.clip(_combined([first, second], [1, -1]), -1, 1))


def _combined(fits: Sequence[StratifiedFit], signs: Sequence[int]) -> tuple[float, float, float]:
    """The variance has two parts: the labels estimate the strata's means, and the rows estimate their sizes."""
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


def _design_effect(fits: Sequence[StratifiedFit], variance: float) -> float:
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
