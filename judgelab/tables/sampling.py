"""A random sample of questions."""

import polars as pl

from judgelab.hashing import uniform
from judgelab.tables.batches import Frame, height


def sample_questions(table: Frame, rows: int | None) -> Frame:
    """Whole questions, so that systems still pair, for as long as they fit in `rows`; at least one.

    The draw depends on the ids alone: a larger sample holds every smaller one, and repeats none of its work.
    """
    if rows is None or rows >= height(table):
        return table
    sizes = table.lazy().group_by("question_id").len("rows").collect()
    draws = pl.Series([uniform("sample", question_id) for question_id in sizes["question_id"]])
    drawn = sizes.sort(draws).filter((pl.col("rows").cum_sum() <= rows) | (pl.int_range(pl.len()) == 0))
    return table.filter(pl.col("question_id").is_in(drawn["question_id"].implode()))
