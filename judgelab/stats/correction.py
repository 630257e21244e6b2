"""The published ways to correct a judge's mean with people's labels. The default is in `stratified`.

Each takes one entry a row. A label's weight is the number of rows that it stands for, and is 0 where there is none.
"""

import numpy as np

from judgelab.stats import Flags, Floats, Ints
from judgelab.stats.intervals import Interval, z_value


def _normal(estimate: Floats, variance: Floats) -> Interval:
    half = z_value(0.95) * np.sqrt(variance)
    return Interval(estimate, estimate - half, estimate + half)


@np.errstate(divide="ignore", invalid="ignore")
def prediction_powered(human: Floats, judge: Floats, weights: Floats, sizes: Ints, tuned: bool = True) -> Interval:
    """PPI++ for groups of consecutive rows, of these sizes; plain PPI unless `tuned` (Angelopoulos et al. 2023a, b).

    The estimate is mean_n(human) + lambda (mean_N(judge) - mean_n(judge)), over n labelled and N unlabelled rows.
    Lambda is 1, or if `tuned` the value in [0, 1] of least variance. A group without labels gives NaN.
    """
    starts, at = np.cumsum(sizes) - sizes, np.flatnonzero(weights > 0)
    group = np.repeat(np.arange(len(sizes)), np.diff(np.searchsorted(at, starts), append=len(at)))

    def total(values: Floats) -> Floats:
        return np.bincount(group, values, len(sizes)).astype(float)

    human, judged, share = human[at], judge[at], weights[at] / total(weights[at])[group]
    labels = np.bincount(group, minlength=len(sizes))
    rest, human_mean, judged_mean = sizes - labels, total(share * human), total(share * judged)
    sums, squares = np.add.reduceat(judge, starts), np.add.reduceat(judge * judge, starts)
    # Labelled rows are taken out by weight: what a design leaves unlabelled is no random sample.
    rest_mean = (sums - labels * judged_mean) / rest.clip(min=1)
    rest_variance = ((squares - labels * total(share * judged**2)) / rest.clip(min=1) - rest_mean**2).clip(min=0)
    human, judged = human - human_mean[group], judged - judged_mean[group]
    trust = np.ones(len(sizes))
    if tuned:
        variance = (squares - sums**2 / sizes) / (sizes - 1)
        trust = np.nan_to_num(total(share * human * judged) / variance * rest / sizes).clip(0, 1)
    trust[rest == 0] = 0
    estimate = np.where(labels > 0, human_mean + trust * (rest_mean - judged_mean), np.nan)
    of_labels = total((share * (human - trust[group] * judged)) ** 2)
    return _normal(estimate, of_labels + trust**2 * rest_variance / rest.clip(min=1))


@np.errstate(divide="ignore", invalid="ignore")
def rogan_gladen(human: Floats, passed: Flags, weights: Floats, groups: Ints, strata: Ints) -> Interval:
    """Each group's (p + TNR - 1) / (TPR + TNR - 1), for a judge that passes p of it (Rogan and Gladen 1978).

    TPR and TNR come from all the labels in a stratum, whatever their group. The interval is the delta method's, with
    one pseudo-label of each kind in the variances. A judge that is no better than chance in a stratum gives NaN.
    """
    human = np.where(weights > 0, human, 0)
    tpr, tpr_variance = _pass_rates(passed, weights * human, strata)
    fpr, fpr_variance = _pass_rates(passed, weights * (1 - human), strata)
    gap = np.where(tpr > fpr, tpr - fpr, np.nan)
    corrected = (passed - fpr[strata]) / gap[strata]
    sizes = np.bincount(groups)
    estimate = np.bincount(groups, corrected) / sizes
    cells, cell = np.unique(groups * len(gap) + strata, return_inverse=True)
    group, stratum = np.divmod(cells, len(gap))
    passes, failures = np.bincount(cell, corrected), np.bincount(cell, 1 - corrected)
    of_labels = (passes**2 * tpr_variance[stratum] + failures**2 * fpr_variance[stratum]) / gap[stratum] ** 2
    of_rows = np.bincount(groups, (corrected - estimate[groups]) ** 2)
    return Interval(*np.clip(_normal(estimate.clip(0, 1), (np.bincount(group, of_labels) + of_rows) / sizes**2), 0, 1))


def _pass_rates(passed: Flags, weights: Floats, strata: Ints) -> tuple[Floats, Floats]:
    total = np.bincount(strata, weights)
    rate = np.bincount(strata, weights * passed) / total
    labels = total**2 / np.bincount(strata, weights**2)
    padded = (labels * rate + 1) / (labels + 2)
    return rate, padded * (1 - padded) / (labels + 2)
