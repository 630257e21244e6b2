"""Intervals for the benchmarks' figures, by resampling questions."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 500


def with_interval(statistic: Callable[..., float | None], questions: ArrayLike, *columns: ArrayLike) -> str:
    """The statistic of the columns, and its 95% percentile interval."""
    columns = tuple(map(np.asarray, columns))
    _, group = np.unique(np.asarray(questions), return_inverse=True)
    size, random = group.max() + 1, np.random.default_rng(0)
    values = []
    for _ in range(RESAMPLES):
        rows = np.repeat(np.arange(len(group)), random.multinomial(size, np.full(size, 1 / size))[group])
        values.append(statistic(*(column[rows] for column in columns)))
    low, high = np.nanpercentile(np.array(values, float), [2.5, 97.5])
    return f"{statistic(*columns):.3f} ({low:.2f}-{high:.2f})"


def balanced_accuracy(passed: np.ndarray, truth: np.ndarray) -> float:
    return float(passed[truth].mean() + 1 - passed[~truth].mean()) / 2
