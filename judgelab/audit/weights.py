"""How many rows of the table each label stands for."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from judgelab.audit.design import Rows, label_weights, recorded
from judgelab.stats.significance import rate_is_higher
from judgelab.tables.table import Table

# Labels count as picked by the judge's verdict when its share among them is this far off, and not by chance.
SKEW = 0.15
SKEW_P = 1e-4
MOST_SKIPPED = 0.15  # of the rows may be of a kind for which no label stands


class Weighted(NamedTuple):
    votes: pl.DataFrame  # those with a label that can be used, and their `weight`
    note: str = ""
    representative: bool = True


@dataclass(frozen=True)
class Weighting:
    """By the user's column, by the design that `sample` recorded, or else by what the labels themselves show."""

    column: str | None = None
    weights: pl.Series | None = None  # for each row of the table
    skipped: pl.Series | None = None

    @classmethod
    def of(cls, table: Table, votes: pl.DataFrame, column: str | None) -> Self:
        if not column and recorded(table) is None:
            return cls()
        rows = votes.group_by("row").agg(pl.col("score").first(), pl.col("rating").mean()).sort("row")
        if column:
            weights = table.numbers(column)
            usable = ((weights > 0) & weights.is_finite()).fill_null(False)
            table.refuse(rows["rating"].is_not_null() & ~usable, lambda _: f"a label needs a {column} above 0")
            return cls(column, weights)
        one_group = pl.Series(["all"]), np.zeros(len(rows), np.intp)
        design = label_weights(table, Rows(rows["score"].to_numpy(), rows["rating"].to_numpy(), *one_group))
        return cls(None, pl.Series(design.weights), pl.Series(design.skipped)) if design.planned[0] else cls()

    def apply(self, votes: pl.DataFrame) -> Weighted:
        labelled = votes.drop_nulls("human")
        if self.weights is None:
            return _by_verdict(votes, labelled)
        used = _shared(labelled, self.weights[labelled["row"]]).filter(pl.col("weight") > 0)
        if self.skipped is not None and self.skipped[votes["row"]].sum() > MOST_SKIPPED * len(votes):
            return Weighted(used, "Whole strata of the sample have no label yet: label every chosen row.", False)
        note = f"Weighted by {self.column or 'the design of the sample'}."
        if outside := len(labelled) - len(used):
            note += f" Left out: {outside:,} labels from outside the sample."
        return Weighted(used, note)


def _by_verdict(votes: pl.DataFrame, labelled: pl.DataFrame) -> Weighted:
    equal = labelled.with_columns(weight=1.0)
    if len(labelled) in (0, len(votes)):
        return Weighted(equal)
    items = votes.group_by("item").agg(pl.col("judge", "cluster").first(), labelled=pl.col("human").count() > 0)
    if not any(_is_favoured(items["judge"] == level, items) for level in items["judge"].unique()):
        return Weighted(equal)
    verdicts = items.group_by("judge").agg(rows=pl.len(), labels=pl.col("labelled").sum())
    if verdicts.filter(labels=0)["rows"].sum() > MOST_SKIPPED * len(items):
        advice = "Rows with one of the judge's verdicts have no labels at all. Choose rows with `judgelab sample`."
        return Weighted(equal, advice, False)
    weights = pl.col("judge").replace_strict(verdicts["judge"], verdicts["rows"] / verdicts["labels"], default=1.0)
    note = "The labels favour one of the judge's verdicts, so they are weighted back to the whole table."
    return Weighted(_shared(labelled, weights), note)


def _is_favoured(given: pl.Series, items: pl.DataFrame) -> bool:
    labelled = items["labelled"].to_numpy()
    excess = float(given.to_numpy()[labelled].mean() - given.to_numpy().mean())
    return excess > SKEW and rate_is_higher(given, labelled, np.ones(len(items)), items["cluster"]) < SKEW_P


def _shared(votes: pl.DataFrame, weights: pl.Series | pl.Expr) -> pl.DataFrame:
    """An item's labels share its weight."""
    return votes.with_columns(weight=weights).with_columns(pl.col("weight") / pl.len().over("item"))
