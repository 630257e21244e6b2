"""Whether a judge is fit for use, and where it fails, in plain words."""

from collections.abc import Iterator
from math import ceil, isnan, log10
from typing import NamedTuple

import numpy as np
import polars as pl

from judgelab.auditing.votes import FACETS, Scale
from judgelab.stats import Floats
from judgelab.stats.bootstrap import percentile_interval
from judgelab.stats.significance import ALPHA, holm, rate_is_higher
from judgelab.tables.schemas import Row

FIT, UNFIT, UNSURE = "fit", "unfit", "too few labels to say"
NEAR_THE_BAR = "It is so near the bar that more may not settle it."

KAPPA_BAR = 0.6
CONSISTENCY_BAR = 0.8
# Where people agree less than the bar asks, the judge need only come near them, but never nearer to chance than this.
SHARE_OF_CEILING = 0.9
LOWEST_BAR = 0.3
FEWEST_PAIRS = 20
# Intervals shrink with the square root of the labels. Twice the labels that just reach the bar clear it 4 times in 5.
POWER_FACTOR = 2
MOST_LABELS = 20_000
FIRST_LABELS = 50
MOST_WEAK_SPOTS = 3


class Statistic(NamedTuple):
    draws: Floats  # the observed value, which is NaN where it is undefined, and then its bootstrap replicates
    n: int | None = None  # what it rests on, if not all the labels

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @property
    def interval(self) -> tuple[float, float]:
        if isnan(self.value):
            return np.nan, np.nan
        _, lo, hi = percentile_interval(self.value, self.draws[1:])
        return float(lo), float(hi)

    def __str__(self) -> str:
        return "{:.2f} ({:.2f} to {:.2f})".format(self.value, *self.interval)


def fitness(figures: dict[str, Statistic], labels: int) -> tuple[str, int | None, str]:
    """The verdict, about how many labels in all would settle an open one, and the reason in words.

    A judge is fit when every interval lies above its bar, and unfit when one lies below.
    """
    if not labels:
        return UNSURE, FIRST_LABELS, "no row has both a verdict and a label."
    kappa = figures["kappa"]
    if isnan(kappa.value):
        reason = "kappa is undefined, as every verdict and label is the same. Label some answers of the other kind."
        return UNSURE, None, reason
    bar, basis = _kappa_bar(figures.get("ceiling_kappa"))
    margins = [Statistic(kappa.draws - bar)]
    reason = f"kappa is {kappa} on {labels:,} labels, against a bar of {bar[0]:.2f}{basis}."
    if consistency := figures.get("consistency"):
        margins.append(Statistic(consistency.draws - CONSISTENCY_BAR))
        reason += f" Position consistency is {consistency}, against a bar of {CONSISTENCY_BAR:.2f}."
    if any(margin.interval[1] < 0 for margin in margins):
        return UNFIT, None, reason
    if all(margin.interval[0] >= 0 for margin in margins):
        return FIT, None, reason
    to_fail = [_labels_needed(margin, labels) for margin in margins if margin.value < 0]
    needed = min(to_fail) if to_fail else max(_labels_needed(margin, labels) for margin in margins)
    if needed > MOST_LABELS:
        return UNSURE, None, f"{reason} {NEAR_THE_BAR}"
    leaning = UNFIT if to_fail else FIT
    return UNSURE, needed, f"{reason} It leans {leaning}; about {needed:,} labels in all would settle it."


def is_too_close(row: Row) -> bool:
    """Whether an audit's verdict is open because the judge is so near the bar that more labels may not settle it."""
    has_no_remedy = row["verdict"] == UNSURE and row.get("labels_needed") is None
    return has_no_remedy and row["kappa"] is not None and not row.get("unrepresentative")


def _kappa_bar(ceiling: Statistic | None) -> tuple[Floats, str]:
    """The bar in each draw, given people's kappa with each other; and its basis in words."""
    if ceiling is None or (ceiling.n or 0) < FEWEST_PAIRS or isnan(ceiling.value):
        advice = f"have a second person label {FIRST_LABELS} of the same items"
        return np.array([KAPPA_BAR]), f" (too few were labelled twice to know how far people agree: {advice})"
    basis = f"; people reach {ceiling} with each other"
    if ceiling.interval[1] < LOWEST_BAR:
        basis += ", so the guidelines for labelling need work first"
    return np.clip(SHARE_OF_CEILING * ceiling.draws, LOWEST_BAR, KAPPA_BAR), basis


def _labels_needed(margin: Statistic, labels: int) -> int:
    """For the margin's interval to exclude zero. Rounded up to two digits."""
    lo, hi = margin.interval
    arm = hi - margin.value if margin.value < 0 else margin.value - lo
    needed = max(POWER_FACTOR * labels * (arm / max(abs(margin.value), 1e-6)) ** 2, FIRST_LABELS)
    step = 10 ** (int(log10(needed)) - 1)
    return int(ceil(needed / step) * step)


def failings(votes: pl.DataFrame, figures: dict[str, Statistic], scale: Scale) -> Iterator[str]:
    """Sentences on how the judge errs, and on the parts of the table in which it errs more than chance explains."""
    if scale.kind == "continuous":
        people = "" if votes["rating"].is_in([0.0, 1.0]).all() else f", and people from {scale.human_mark:g}"
        yield f"The judge is taken to pass from {scale.judge_mark:g} up{people}."
    if scale.passes and not isnan(figures["fpr"].value + figures["tpr"].value):
        passes, fails = figures["fpr"].value, 1 - figures["tpr"].value
        yield f"It passes {passes:.0%} of what people fail, and fails {fails:.0%} of what they pass."
    if "auc" in figures and figures["auc"].interval[0] > 0.85 and figures["kappa"].interval[1] < KAPPA_BAR:
        yield f"Its scores order the answers well (AUC {figures['auc'].value:.2f}): try another pass mark."
    spots = list(_weak_spots(votes, scale))
    found = sorted(zip(holm([p for p, _ in spots]), spots, strict=True))[:MOST_WEAK_SPOTS]
    yield from (sentence for adjusted, (_, sentence) in found if adjusted < ALPHA)


def _weak_spots(votes: pl.DataFrame, scale: Scale) -> Iterator[tuple[float, str]]:
    """Each with its p-value. Passes and failures are tested apart: a group that merely fails more is no weak spot."""
    kinds = {"disagrees with {:.0%} of the labels": votes}
    if scale.passes:
        failed, passed = votes.filter(human=0), votes.filter(human=1)
        kinds = {"passes {:.0%} of what people fail": failed, "fails {:.0%} of what people pass": passed}
    for words, rows in kinds.items():
        wrong = (rows["judge"] != rows["human"]).to_numpy()
        weights, clusters = rows["weight"].to_numpy(), rows["cluster"].to_numpy()
        for facet in (name for name in FACETS if name in rows):
            common = rows[facet].value_counts().filter(pl.col("count").is_between(5, len(rows) - 5))
            for name in common[facet]:
                inside = (rows[facet] == name).to_numpy()
                here, elsewhere = (np.average(wrong[part], weights=weights[part]) for part in (inside, ~inside))
                sentence = f"Where {facet} is {name} it {words.format(here)}, against {elsewhere:.0%} elsewhere."
                yield rate_is_higher(wrong, inside, weights, clusters), sentence
