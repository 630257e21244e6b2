"""What both kinds of induction start from: a judge, and groups of rows that a split must keep together."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from judgelab.graders.settings import JudgeSettings
from judgelab.section import validated
from judgelab.stats.arrays import Ints

FEWEST_QUESTIONS = 10

JudgeGiven = JudgeSettings | Mapping[str, Any] | None


def judge_settings(judge: JudgeGiven) -> JudgeSettings:
    """A world's simulated judge is of no use beyond that world, so the lexical one stands in."""
    settings = validated(JudgeSettings, judge or {}, "judge")
    backend = {"auto": "local", "simulated": "lexical"}.get(settings.backend, settings.backend)
    return settings.model_copy(update={"backend": backend})


def question_groups(keys: pl.Series) -> Ints:
    """Rows that must stay on one side of a split. Where nearly all share one prompt, each row stands alone."""
    if keys.null_count() or keys.n_unique() < FEWEST_QUESTIONS:
        return np.arange(len(keys))
    return np.asarray(keys.rank("dense"), np.int64) - 1
