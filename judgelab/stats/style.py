"""Separating what an answer says from how long it is and how it looks."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from judgelab.stats import Floats
from judgelab.stats.ranking import Battles, BradleyTerryFit, fit_bradley_terry, linked_groups

_SAMPLE = 30_000  # battles that are enough to choose the form of the length term


def saturating_difference(first: Floats, second: Floats) -> Floats:
    """tanh(difference / its usual size), after Dubois et al. (2024): a huge lead counts little more than a large one.

    The usual size is the mean absolute difference where there is one, which does not change when sides are swapped.
    """
    difference = first - second
    return np.asarray(np.tanh(difference * (np.count_nonzero(difference) / (np.abs(difference).sum() or 1))))


def log_ratio(first: Floats, second: Floats) -> Floats:
    return np.log((1 + first) / (1 + second))


def fit_with_style(
    battles: Battles, counts: Mapping[str, tuple[Floats, Floats]]
) -> tuple[BradleyTerryFit, list[str], Floats]:
    """The fit, and its covariates' names and values, from each side's counts of `length` and other features.

    Judges differ in how length sways them, so it enters as a saturating difference (`length`) or as a log ratio
    (`log_length`), whichever predicts the verdicts better. A feature in which no two sides differ is left out.
    """
    terms = {name: saturating_difference(*sides) for name, sides in counts.items() if not np.array_equal(*sides)}
    candidates = [terms]
    if "length" in terms:
        others = {name: values for name, values in terms.items() if name != "length"}
        candidates.append({"log_length": log_ratio(*counts["length"]), **others})
    step = max(1, len(battles.score) // _SAMPLE)
    if linked_groups(battles.every(step).met > 0).any():  # the sample misses a link between systems
        step = 1
    trials = [(*_trial(battles.every(step), [row[::step] for row in form.values()]), form) for form in candidates]
    _, start, best = max(trials, key=lambda trial: trial[0])
    style = np.array(list(best.values())).reshape(len(best), len(battles.score))
    return fit_bradley_terry(battles, style, start), list(best), style


def _trial(battles: Battles, rows: list[Floats]) -> tuple[float, BradleyTerryFit]:
    style = np.array(rows).reshape(len(rows), len(battles.score))
    fit = fit_bradley_terry(battles, style)
    chances = fit.chances(battles, style).clip(1e-12, 1 - 1e-12)
    return float(battles.score @ np.log(chances) + (1 - battles.score) @ np.log1p(-chances)), fit


def length_controlled(scores: ArrayLike, lengths: ArrayLike, slope: float) -> Floats:
    """Pointwise scores as they would be if every answer had the mean length.

    `slope` is what one more unit of padding earns, from the padding probe. A regression on the observed lengths would
    also take away what longer answers earn by saying more.
    """
    lengths = np.asarray(lengths, float)
    return np.asarray(np.asarray(scores, float) - slope * (lengths - lengths.mean()))
