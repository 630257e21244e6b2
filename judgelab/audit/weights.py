"""How many rows of the table each label stands for."""

import polars as pl

from judgelab.stats.significance import rate_is_higher
from judgelab.tables.table import Table

# Labels count as picked by the judge's verdict when its share among them is this far off, and not by chance.
SKEW = 0.15
SKEW_P = 1e-4


def weighted(votes: pl.DataFrame, table: Table, column: str | None) -> tuple[pl.DataFrame, bool, str]:
    """The votes that have a label, with their `weight`; whether they can stand for the rest; and a note on that."""
    labelled = votes.filter(pl.col("human").is_not_null())
    if column:
        return _with_weights(labelled, _given(table, column, labelled["row"])), True, f"Weighted by {column}."
    items = votes.group_by("item", maintain_order=True).agg(
        pl.col("judge", "cluster").first(), labelled=pl.col("human").count() > 0
    )
    if not _picked_by_verdict(items):
        return labelled.with_columns(weight=1.0), True, ""
    verdicts = items.group_by("judge").agg(rows=pl.len(), labels=pl.col("labelled").sum())
    if verdicts.filter(labels=0)["rows"].sum() > SKEW * len(items):
        advice = "Rows with one of the judge's verdicts have no labels at all. Choose rows with `judgelab sample`."
        return labelled.with_columns(weight=1.0), False, advice
    weights = labelled["judge"].replace_strict(verdicts["judge"], verdicts["rows"] / verdicts["labels"])
    note = "The labels favour one of the judge's verdicts, so they are weighted back to the whole table."
    return _with_weights(labelled, weights), True, note


def _with_weights(votes: pl.DataFrame, weights: pl.Series) -> pl.DataFrame:
    """An item's labels share its weight."""
    return votes.with_columns(weight=weights / pl.len().over("item"))


def _given(table: Table, column: str, rows: pl.Series) -> pl.Series:
    weights = table.numbers(column)
    usable = ((weights > 0) & weights.is_finite()).fill_null(False)
    needed = pl.int_range(len(weights), eager=True).is_in(rows.implode())
    table.refuse(needed & ~usable, lambda _: f"{column} must be a number above 0 on a labelled row")
    return weights[rows]


def _picked_by_verdict(items: pl.DataFrame) -> bool:
    if items["labelled"].n_unique() < 2:
        return False
    ones = pl.ones(len(items), eager=True)
    for level in items["judge"].unique():
        given = items["judge"] == level
        excess = given.filter(items["labelled"]).sum() / items["labelled"].sum() - given.sum() / len(items)
        if excess > SKEW and rate_is_higher(given, items["labelled"], ones, items["cluster"]) < SKEW_P:
            return True
    return False
