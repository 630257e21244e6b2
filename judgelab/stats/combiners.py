"""Weights that turn many metrics into one which follows people's ratings, and how well it does on unseen rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from judgelab.stats import Flags, Floats, Ints
from judgelab.stats.agreement import gaps, kendall, kendall_of_gaps, ranks
from judgelab.stats.bootstrap import Tally, resampled_tables
from judgelab.stats.intervals import Interval, z_value

KEPT = 30  # candidates that reach the regression
TOP = 5  # the weights that `pls` keeps
PENALTIES = np.logspace(-2, 1, 7)  # ridge penalties, per row
FOLDS = 5
ALL_PAIRS = 250  # up to this many rows, comparing every pair is quicker than sorting
BOOTSTRAP_LEVELS = 25  # finer scores are grouped for the bootstrap
# Each row is both tested on and trained on, which up to doubles the variance of a cross-validated correlation.
REUSE = 2


@dataclass(frozen=True)
class Rated:
    values: Floats  # (rows, candidates)
    ratings: Floats
    questions: Ints
    generated: Flags  # the candidates that were written for this task, so that higher should be better

    def rows(self, which: Flags | Ints) -> "Rated":
        return replace(self, values=self.values[which], ratings=self.ratings[which], questions=self.questions[which])


class CombinerFit(NamedTuple):
    """The predicted rating, less the mean rating, is the weighted sum of the standardised values."""

    combiner: str
    weights: Floats
    means: Floats
    sds: Floats

    def predict(self, values: Floats) -> Floats:
        return np.asarray((values - self.means) / self.sds @ self.weights)


def least_squares(x: Floats, y: Floats, generated: Flags) -> Floats:
    return np.asarray(np.linalg.lstsq(x, y, rcond=None)[0])


def ridge(x: Floats, y: Floats, generated: Flags) -> Floats:
    """With the penalty that has the least leave-one-out error."""
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    shrunk = singular / (singular**2 + len(y) * PENALTIES[:, None])
    projected = left.T @ y
    leverage = (shrunk * singular) @ (left**2).T + 1 / len(y)
    errors = (y - (shrunk * singular * projected) @ left.T) / (1 - leverage)
    return np.asarray(shrunk[(errors**2).sum(1).argmin()] * projected @ right)


def pls(x: Floats, y: Floats, generated: Flags) -> Floats:
    """AutoMetrics (Ryan et al. 2026): one component of partial least squares, refitted on its five largest weights."""
    direction = x.T @ y
    direction[np.argsort(-np.abs(direction), kind="stable")[TOP:]] = 0
    direction[generated & (direction < 0)] = 0
    return _scaled(direction, x, y)


def single(x: Floats, y: Floats, generated: Flags) -> Floats:
    """The one candidate with the strongest tau, of either sign."""
    return _scaled(np.eye(x.shape[1])[np.abs(_taus_b(x, y)).argmax()], x, y)


def blend(x: Floats, y: Floats, generated: Flags) -> Floats:
    """The mean of three fits that suit many, few and one useful candidate. With few ratings, none can be ruled out."""
    return np.asarray(np.mean([combiner(x, y, generated) for combiner in (ridge, pls, single)], axis=0))


COMBINERS: dict[str, Callable[[Floats, Floats, Flags], Floats]] = {
    "blend": blend,
    "ridge": ridge,
    "pls": pls,
    "least_squares": least_squares,
    "single": single,
}


def fit(data: Rated, combiner: str = "auto") -> CombinerFit:
    """Standardise, keep the candidates that correlate most, and weigh them. `auto` chooses by cross-validation."""
    if combiner == "auto":
        combiner = _chosen(data)
    varies = np.ptp(data.values, axis=0) > 0
    means, sds = data.values.mean(0), np.where(varies, data.values.std(0), 1)
    x, y = (data.values - means) / sds * varies, data.ratings - data.ratings.mean()
    kept = np.argsort(-np.abs(x.T @ y), kind="stable")[: None if combiner == "single" else KEPT]
    weights = np.zeros(len(means))
    weights[kept] = COMBINERS[combiner](x[:, kept], y, data.generated[kept])
    return CombinerFit(combiner, weights * varies, means, sds)


def out_of_fold(data: Rated, combiner: str, seed: int = 0) -> Floats:
    """Each row's score by a fit, with all its choices, that saw no row of the same question."""
    scores = np.zeros(len(data.ratings))
    for tested in _folds(data.questions, seed):
        training = data.rows(~tested)
        fitted = fit(training, combiner)
        # On one scale, so that folds whose fits shrink by different amounts can be ranked together.
        scores[tested] = fitted.predict(data.values[tested]) / (fitted.predict(training.values).std() or 1)
    return scores


def held_out_taus(data: Rated, combiner: str, repeats: int, seed: int = 0) -> tuple[Interval, Interval]:
    """The combiner's cross-validated tau-b, and its lead over the best single candidate, with 95% intervals."""
    runs = [out_of_fold(data, name, seed + repeat) for name in (combiner, "single") for repeat in range(repeats)]
    own, rival = np.reshape([tau_b(scores, data.ratings) for scores in runs], (2, repeats)).mean(1)
    tables = resampled_tables([_tally(scores, data) for scores in runs], resamples=400, seed=seed)
    drawn, drawn_rival = np.nan_to_num([kendall(table) for table in tables]).reshape(2, repeats, -1).mean(1)
    return _interval(own, drawn), _interval(own - rival, drawn - drawn_rival)


def _taus_b(columns: Floats, ratings: Floats) -> Floats:
    """Kendall's tau-b of each column with the ratings. It is 0 where either is constant."""
    if len(ratings) > ALL_PAIRS:
        from scipy.stats import kendalltau

        return np.nan_to_num([kendalltau(column, ratings)[0] for column in columns.T])
    return np.nan_to_num(kendall_of_gaps(gaps(columns.T), gaps(ratings)))


def tau_b(scores: Floats, ratings: Floats) -> float:
    return float(_taus_b(scores[:, None], ratings)[0])


def _chosen(data: Rated) -> str:
    """The blend, unless another leads it by about the standard error of tau: a smaller lead is mostly luck."""
    taus = {name: tau_b(out_of_fold(data, name), data.ratings) for name in COMBINERS}
    taus["blend"] += 2 / 3 / np.sqrt(len(data.ratings))
    return max(taus, key=taus.__getitem__)


def _scaled(direction: Floats, x: Floats, y: Floats) -> Floats:
    component = x @ direction
    return np.asarray(direction * (component @ y) / (component @ component or 1))


def _folds(questions: Ints, seed: int) -> Iterator[Flags]:
    names, place = np.unique(questions, return_inverse=True)
    fold = (np.random.default_rng(seed).permutation(len(names)) % FOLDS)[place]
    return (fold == number for number in np.unique(fold))


def _tally(scores: Floats, data: Rated) -> Tally:
    rows, columns = ranks(scores, BOOTSTRAP_LEVELS), ranks(data.ratings, BOOTSTRAP_LEVELS)
    return Tally(rows, columns, (rows.max() + 1, columns.max() + 1), np.ones(len(rows)), data.questions)


def _interval(estimate: Floats, replicates: Floats) -> Interval:
    half = z_value(0.95) * np.sqrt(REUSE) * replicates.std()
    return Interval(estimate, np.maximum(estimate - half, -1), np.minimum(estimate + half, 1))
