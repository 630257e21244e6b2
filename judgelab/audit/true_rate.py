"""The default estimate of one group's true mean, with what its labels cannot tell."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from judgelab.stats import stratified
from judgelab.stats.arrays import Flags, Floats, Ints
from judgelab.stats.intervals import Interval, wilson
from judgelab.stats.strata import cut_scores, leans


def too_much_skipped(share: ArrayLike, labels: ArrayLike) -> Flags:
    """Whether to withhold an estimate: labels miss over a tenth of the rows, as random ones all but never would."""
    share = np.asarray(share)
    withheld: Flags = (share > 0.1) & ((1 - share) ** np.asarray(labels) < 1e-5)
    return withheld


@dataclass(frozen=True)
class TrueRate:
    fit: stratified.Fit  # of the rows that labels stand for
    reached: Interval  # their mean
    skipped: float  # the most that the share of the other rows may be
    estimate: float  # over all rows; NaN if it is withheld

    def interval(self) -> Interval:
        return _widened(self.estimate, self.reached, self.skipped, lowest=0)

    def minus(self, other: "TrueRate") -> Interval:
        reached, skipped = stratified.difference_interval(self.fit, other.fit), min(self.skipped + other.skipped, 1)
        return _widened(self.estimate - other.estimate, reached, skipped, lowest=-1)

    def worth(self) -> int | None:
        if np.isnan(self.estimate):
            return None
        _, lo, hi = self.interval()
        variance = self.fit.label_shares @ (self.fit.labels - self.estimate) ** 2
        return stratified.random_labels_for(float(hi - lo), self.estimate, float(variance))


def _widened(estimate: float, reached: Interval, skipped: float, lowest: int) -> Interval:
    """Skipped rows may hold anything."""
    lo, hi = reached.lo + skipped * (lowest - reached.lo), reached.hi + skipped * (1 - reached.hi)
    return Interval(np.clip(estimate, lo, hi), lo, hi)


def true_rate(human: Floats, judge: Floats, weights: Floats, skipped: Flags, clusters: Ints) -> TrueRate:
    """For scores and labels in [0, 1], of which one label at least has weight. Skipped rows count as judged."""
    kept, share = ~skipped, float(skipped.mean())
    fit, reached = _narrowest(human[kept], judge[kept], weights[kept], clusters[kept])
    guesses = np.nan_to_num(judge[skipped], nan=float(reached.estimate))
    estimate = (1 - share) * reached.estimate + guesses.sum() / len(judge)
    most = float(wilson(share, len(judge)).hi) if share else 0.0
    return TrueRate(fit, reached, most, np.nan if too_much_skipped(share, len(fit.labels)) else float(estimate))


def _narrowest(human: Floats, judge: Floats, weights: Floats, clusters: Ints) -> tuple[stratified.Fit, Interval]:
    """With most rows labelled the judge has little to add, and strata cost some width, so none may be better."""
    used = weights > 0
    choices = [cut_scores(judge, int(used.sum()), used)]
    if used.mean() > 0.5 and not leans(judge, used):
        choices.append(np.zeros_like(clusters))
    fits = [stratified.fit(human, weights, strata, clusters) for strata in choices]
    return min(((fit, stratified.mean_interval(fit)) for fit in fits), key=lambda pair: float(np.ptp(pair[1])))
