"""How well a score separates passes from failures."""

import numpy as np
from numpy.typing import ArrayLike


def auc(scores: ArrayLike, passed: ArrayLike) -> float | None:
    """The chance that a pass outscores a failure, with ties as half. None without both passes and failures."""
    scores, passed = np.asarray(scores, float), np.asarray(passed, bool)
    passes, failures = scores[passed], np.sort(scores[~passed])
    if not len(passes) or not len(failures):
        return None
    beaten = np.searchsorted(failures, passes, "left") + np.searchsorted(failures, passes, "right")
    return float(beaten.mean() / 2 / len(failures))
