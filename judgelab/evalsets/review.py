"""Applying people's review of a set of questions."""

import polars as pl

from judgelab.errors import InputError
from judgelab.graders.base import PASS_MARK
from judgelab.labelling.criteria import QUESTION_METRIC
from judgelab.labelling.store import question_hash
from judgelab.progress import say


def drop_rejected(questions: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Without the questions that most of their reviewers rejected. A label lapses when its question is edited."""
    votes = labels.filter(metric=QUESTION_METRIC).group_by("record_hash").agg(pl.mean("value"))
    rejected = set(votes.filter(pl.col("value") < PASS_MARK)["record_hash"])
    if not rejected or questions.is_empty():
        return questions
    kept = questions.filter([question_hash(*row) not in rejected for row in questions["question", "references"].rows()])
    if kept.is_empty():
        raise InputError("Reviewers rejected every question, so there is nothing to run. Write or name another set.")
    if len(kept) < len(questions):
        say(f"Questions left out because reviewers rejected them: {len(questions) - len(kept):,}.")
    return kept
