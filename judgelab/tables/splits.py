"""Which questions are for tuning, and which are held out."""

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.hashing import uniform
from judgelab.tables import cells
from judgelab.tables.batches import Frame, height
from judgelab.tables.table import Table

HELD_OUT_SHARE = 0.2
SPELLINGS = {
    **dict.fromkeys(["dev", "development", "train", "training", "tune", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["heldout", "holdout", "test", "testing", "eval", "evaluation"], "held_out"),
}


def split_of(key: str) -> str:
    """The split depends only on a hash of the key, so adding questions never moves one."""
    return "held_out" if uniform("split", key) < HELD_OUT_SHARE else "dev"


def in_split(table: Frame, split: str) -> Frame:
    """`split` is all, dev, held_out, or auto: dev, unless the user has put every question in the other one."""
    if split == "all":
        return table
    rows = table.filter(split="dev" if split == "auto" else split)
    is_empty = height(rows) == 0
    if is_empty and split != "auto":
        raise InputError(f"metrics.split is {split}, but no question is in that split.")
    return table if is_empty else rows


def named_splits(table: Table) -> pl.Series:
    """The split that each row names, or null."""
    written = cells.texts(table.optional("split"))
    splits = cells.keywords(written).replace_strict(SPELLINGS, default=None, return_dtype=pl.String)
    unknown = written.is_not_null() & splits.is_null()
    table.refuse_cells(written, unknown, "is not a split. Write dev or held_out, or leave it blank")
    return splits


def sample_questions(table: Frame, rows: int | None) -> Frame:
    """A sample of at most `rows` rows, in whole questions so that systems stay paired; at least one question.

    It depends only on the ids, so a larger sample contains every smaller one and can reuse its results.
    """
    if rows is None or rows >= height(table):
        return table
    sizes = table.lazy().group_by("question_id").len("rows").collect()
    draws = pl.Series([uniform("sample", question_id) for question_id in sizes["question_id"]])
    drawn = sizes.sort(draws).filter((pl.col("rows").cum_sum() <= rows) | (pl.int_range(pl.len()) == 0))
    return table.filter(pl.col("question_id").is_in(drawn["question_id"].implode()))
