"""Strata of a judge's scores: where to cut them, which of them no label speaks for, and how labels are shared out.

Scores are in [0, 1], with NaN where the judge gave none. Cuts depend on where the labels are, never on what they say.
"""

import numpy as np

from judgelab.stats.arrays import Flags, Floats, Ints

FEWEST_LABELS = 4  # in a stratum whose variance is to be estimated
SMALLEST_GAIN = 0.002  # the share of the scores' variance that a cut must explain
PLAINLY = 0.01  # a pattern that random labels show this seldom is not put down to chance
ASSUMED_ERROR = 0.05  # before any label, the judge is taken to err on this share of passes, and of failures
UNSEEN_ERRORS = 4  # how many errors may hide from a group's labels
PRIOR_LABELS = 20  # what that assumption weighs against real labels


def _ordered(scores: Floats) -> Floats:
    return np.where(np.isnan(scores), -1.0, scores)


def cut_scores(scores: Floats, labels: int, labelled: Flags | None = None) -> Ints:
    """Each row's stratum, from the lowest scores up. The cut that explains most variance is made first.

    A stratum holds a label, and enough either are in it or would be if they were spread evenly. Without `labelled`,
    the labels are yet to be drawn, and one is enough: an estimate merges small strata.
    """
    values, position, rows = np.unique(_ordered(scores), return_inverse=True, return_counts=True)
    even = rows * labels / len(scores)
    held = even if labelled is None else np.bincount(position[labelled], minlength=len(values))
    fewest = 1 if labelled is None else FEWEST_LABELS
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
    """The rows of each kind that has no label, although random labels would plainly have reached it."""
    rows = np.bincount(kinds)
    empty = (rows > 0) & (np.bincount(kinds, labelled) == 0)
    chance = (1 - rows / len(kinds)) ** labelled.sum() * empty.sum()
    skipped: Flags = (empty & (chance < PLAINLY))[kinds]
    return skipped


def skipped_scores(scores: Floats, labelled: Flags) -> Flags:
    """The rows in each stretch of scores that has no label, although random labels would plainly have reached it."""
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
    stratum counts as pure, and the allotment is close to proportional.
    """
    mean = (sums + PRIOR_LABELS * expected) / (labels + PRIOR_LABELS)
    square = (squares + PRIOR_LABELS * expected) / (labels + PRIOR_LABELS)
    return np.sqrt(square - mean**2 + (UNSEEN_ERRORS / budget) ** 2)


def priorities(importance: Floats, places: Ints) -> Floats:
    """The variance that the label in each place of a stratum removes, where `importance` is its weight x spread.

    Taking rows from the highest down gives Neyman's allotment in whole numbers (Wright 2012). Every stratum's
    first label comes before any second one.
    """
    return np.where(places == 0, 1 + importance, importance / np.sqrt(np.maximum(places * (places + 1.0), 1)))
