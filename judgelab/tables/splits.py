"""Which questions are for tuning, and which are held out."""

import polars as pl

from judgelab.hashing import uniform
from judgelab.tables.cells import keywords

HELD_OUT_SHARE = 0.2

SPELLINGS = {
    **dict.fromkeys(["dev", "development", "train", "training", "tune", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["heldout", "holdout", "test", "testing", "eval", "evaluation"], "held_out"),
}


def split_of(key: str) -> str:
    """A draw that the key alone fixes, so that adding questions never moves one."""
    return "held_out" if uniform("split", key) < HELD_OUT_SHARE else "dev"


def named_splits(column: pl.Series) -> pl.Series:
    """The split that each cell names; null where it names none."""
    return keywords(column).replace_strict(SPELLINGS, default=None, return_dtype=pl.String)
