"""The default estimate of one group's true mean, with what its labels cannot tell."""

from dataclasses import dataclass

import numpy as np

from judgelab.stats import stratified
from judgelab.stats.intervals import Floats, Interval
from judgelab.stats.strata import Flags, Ints, cut_scores, leans

MOST_SKIPPED = 0.1  # with more of a group's rows out of the labels' reach, it gets bounds and no estimate


@dataclass(frozen=True)
class TrueRate:
    fit: stratified.Fit  # of the rows that labels stand for
    reached: Interval  # their mean
    skipped: float  # the share of the other rows

    def interval(self) -> Interval:
        return _widened(self.reached, self.skipped, lowest=0)

    def minus(self, other: "TrueRate") -> Interval:
        skipped = 1 - (1 - self.skipped) * (1 - other.skipped)
        return _widened(stratified.difference_interval(self.fit, other.fit), skipped, lowest=-1)

    def worth(self) -> int | None:
        if self.skipped > MOST_SKIPPED:
            return None
        mean, lo, hi = self.interval()
        variance = self.fit.label_shares @ (self.fit.labels - mean) ** 2
        return stratified.random_labels_for(float(hi - lo), float(mean), float(variance))


def _widened(interval: Interval, skipped: float, lowest: int) -> Interval:
    """Skipped rows may hold anything."""
    mean, lo, hi = interval
    mean = mean if skipped <= MOST_SKIPPED else mean * np.nan
    return Interval(mean, lo + skipped * (lowest - lo), hi + skipped * (1 - hi))


def true_rate(human: Floats, judge: Floats, weights: Floats, skipped: Flags, clusters: Ints) -> TrueRate:
    """For scores and labels in [0, 1], of which at least one label has weight."""
    human, judge, weights, clusters = (values[~skipped] for values in (human, judge, weights, clusters))
    used = weights > 0
    choices = [cut_scores(judge, int(used.sum()), used)]
    # With most rows labelled the judge has little to add, and each stratum still costs some width.
    if used.mean() > 0.5 and not leans(judge, used):
        choices.append(np.zeros_like(clusters))
    fits = [stratified.fit(human, weights, strata, clusters) for strata in choices]
    rates = [TrueRate(fit, stratified.mean_interval(fit), float(skipped.mean())) for fit in fits]
    return min(rates, key=lambda rate: float(rate.reached.hi - rate.reached.lo))
