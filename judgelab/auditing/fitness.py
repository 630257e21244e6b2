"""Whether a judge is fit for use, and where it fails, in plain words."""

from collections.abc import Iterator, Sequence
from math import ceil, isnan, log10

import numpy as np
import polars as pl

from judgelab.auditing.figures import Figure, Figures
from judgelab.auditing.votes import Scale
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
# An interval shrinks with the root of the labels. Twice the labels that just reach the bar clear it 4 times in 5.
POWER_FACTOR = 2
MOST_LABELS = 20_000
FIRST_LABELS = 50
MOST_WEAK_SPOTS = 3


def fitness(figures: Figures) -> tuple[str, int | None, str]:
    """The verdict, about how many labels in all would settle an open one, and the reason in words.

    A judge is fit when every interval lies above its bar, and unfit when one lies below.
    """
    if not figures:
        return UNSURE, FIRST_LABELS, "Too few labels to say: no row has both a verdict and a label."
    kappa = figures["kappa"]
    if isnan(kappa.value):
        reason = "kappa is undefined, as every verdict and label is the same. Label some answers of the other kind."
        return UNSURE, None, f"Too few labels to say: {reason}"
    bar, reason = _kappa_bar(figures)
    margins = [Figure(kappa.value - bar.value, kappa.replicates - bar.replicates, kappa.n)]
    reason = f"kappa is {_described(kappa)} on {kappa.n:,} labels, against a bar of {bar.value:.2f}{reason}."
    if consistency := figures.get("consistency"):
        margins.append(Figure(consistency.value - CONSISTENCY_BAR, consistency.replicates - CONSISTENCY_BAR, kappa.n))
        reason += f" Position consistency is {_described(consistency)}, against a bar of {CONSISTENCY_BAR:.2f}."
    if any(margin.interval[1] < 0 for margin in margins):
        return UNFIT, None, f"Unfit: {reason}"
    if all(margin.interval[0] >= 0 for margin in margins):
        return FIT, None, f"Fit: {reason}"
    below = [margin for margin in margins if margin.value < 0]
    needed = min(map(_labels_needed, below)) if below else max(map(_labels_needed, margins))
    if needed > MOST_LABELS:
        return UNSURE, None, f"Too few labels to say: {reason} {NEAR_THE_BAR}"
    leaning = f"It leans {UNFIT if below else FIT}; about {needed:,} labels in all would settle it."
    return UNSURE, needed, f"Too few labels to say: {reason} {leaning}"


def is_too_close(row: Row) -> bool:
    """Whether an audit's verdict is open because the judge is so near the bar that more labels may not settle it."""
    has_no_remedy = row["verdict"] == UNSURE and row.get("labels_needed") is None
    return has_no_remedy and row["kappa"] is not None and not row.get("unrepresentative")


def _kappa_bar(figures: Figures) -> tuple[Figure, str]:
    ceiling = figures.get("ceiling_kappa")
    if ceiling is None or ceiling.n < FEWEST_PAIRS or isnan(ceiling.value):
        advice = f"have a second person label {FIRST_LABELS} of the same items"
        reason = f" (too few were labelled twice to know how far people agree: {advice})"
        return Figure(KAPPA_BAR, np.array(KAPPA_BAR), 0), reason
    value, replicates = (np.clip(SHARE_OF_CEILING * part, LOWEST_BAR, KAPPA_BAR) for part in ceiling[:2])
    reason = f"; people reach {_described(ceiling)} with each other"
    if ceiling.interval[1] < LOWEST_BAR:
        reason += ", so the guidelines for labelling need work first"
    return Figure(float(value), replicates, ceiling.n), reason


def _described(figure: Figure) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(figure.value, *figure.interval)


def _labels_needed(margin: Figure) -> int:
    """Rounded up to two digits."""
    arm = abs(margin.value - margin.interval[margin.value < 0])
    needed = max(POWER_FACTOR * margin.n * (arm / max(abs(margin.value), 1e-6)) ** 2, FIRST_LABELS)
    step = 10 ** (int(log10(needed)) - 1)
    return int(ceil(needed / step) * step)


def failings(votes: pl.DataFrame, figures: Figures, scale: Scale, facets: Sequence[str]) -> Iterator[str]:
    """Sentences on how the judge errs, and on the parts of the table in which it errs more than chance explains."""
    if scale.kind == "continuous":
        people = "" if votes["rating"].is_in([0.0, 1.0]).all() else f", and people from {scale.human_mark:g}"
        yield f"The judge is taken to pass from {scale.judge_mark:g} up{people}."
    if scale.passes and not isnan(figures["fpr"].value + figures["tpr"].value):
        passes, fails = figures["fpr"].value, 1 - figures["tpr"].value
        yield f"It passes {passes:.0%} of what people fail, and fails {fails:.0%} of what they pass."
    if "auc" in figures and figures["auc"].interval[0] > 0.85 and figures["kappa"].interval[1] < KAPPA_BAR:
        yield f"Its scores order the answers well (AUC {figures['auc'].value:.2f}): try another pass mark."
    spots = list(_spots(votes, scale, facets))
    found = sorted(zip(holm([p for p, _ in spots]), spots, strict=True))[:MOST_WEAK_SPOTS]
    yield from (words for adjusted, (_, words) in found if adjusted < ALPHA)


def _spots(votes: pl.DataFrame, scale: Scale, facets: Sequence[str]) -> Iterator[tuple[float, str]]:
    """Passes and failures are tested apart: a group that merely holds more failures is no weak spot."""
    kinds = {"disagrees with {:.0%} of the labels": votes}
    if scale.passes:
        failed, passed = (votes.filter(human=level) for level in (0, 1))
        kinds = {"passes {:.0%} of what people fail": failed, "fails {:.0%} of what people pass": passed}
    for words, rows in kinds.items():
        wrong = (rows["judge"] != rows["human"]).to_numpy()
        weights, clusters = rows["weight"].to_numpy(), rows["cluster"].to_numpy()
        for facet in facets:
            common = rows[facet].value_counts().filter(pl.col("count").is_between(5, len(rows) - 5))
            for name in common[facet]:
                inside = (rows[facet] == name).to_numpy()
                here, elsewhere = (np.average(wrong[part], weights=weights[part]) for part in (inside, ~inside))
                sentence = f"Where {facet} is {name} it {words.format(here)}, against {elsewhere:.0%} elsewhere."
                yield rate_is_higher(wrong, inside, weights, clusters), sentence
