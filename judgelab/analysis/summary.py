"""Every metric's estimate and interval, for each system as a whole and by slice."""

from collections.abc import Mapping

import polars as pl

from judgelab.analysis.outcomes import by_question
from judgelab.core.errors import InputError, did_you_mean
from judgelab.stats.intervals import bounded_mean
from judgelab.stats.style import length_controlled
from judgelab.tables.batches import distinct, in_batches
from judgelab.tables.schemas import RECORD_KEY
from judgelab.tables.table import ALL, BLANK
from judgelab.text.words import sentence_spans


def summarise(outcomes: pl.DataFrame, records: pl.DataFrame | pl.LazyFrame, slice_columns: list[str]) -> pl.DataFrame:
    """One row for each system, metric, column (`by`) and value of it (`slice`); both are "all" for the whole system.

    Each question counts once, whatever its number of trials, so intervals cluster by question and `n` counts questions.
    `floor` and `ceiling` are the estimate if every unscored row had scored 0, or 1.
    """
    tables = [_estimates(outcomes.lazy().with_columns(by=pl.lit(ALL), slice=pl.lit(ALL)))]
    plain = [name for name, dtype in records.collect_schema().items() if not dtype.is_nested()]
    for column in slice_columns:
        if column not in plain:
            raise InputError(f"metrics.slices names {column!r}, which is no column. {did_you_mean(column, plain)}")
        named = pl.col(column).cast(str).fill_null(BLANK)
        slices = records.lazy().select(*RECORD_KEY, by=pl.lit(column), slice=named)
        if len(distinct(slices, "slice")) > 1:
            tables.append(_estimates(outcomes.lazy().join(slices, on=RECORD_KEY, maintain_order="left")))
    return pl.concat(tables)


def overall(summary: pl.DataFrame) -> pl.DataFrame:
    return summary.filter(pl.col("by") == ALL)


def _estimates(outcomes: pl.LazyFrame) -> pl.DataFrame:
    group, value = ("system", "metric", "by", "slice"), pl.col("value")
    questions = by_question(outcomes, *group, rows=pl.len(), score=pl.mean("score"), truth=pl.mean("truth"))
    groups = questions.group_by(group, maintain_order=True)
    table = groups.agg(
        value.mean().alias("estimate"),
        value.var(ddof=0).alias("variance"),
        value.count().alias("n"),
        pl.sum("rows", "unscored"),
        pl.mean("floor", "ceiling"),
        pl.mean("score").alias("mean_score"),
        pl.mean("truth"),
    ).collect()
    known = table.select(pl.col("estimate", "variance").fill_null(0), pl.col("n").clip(lower_bound=1))
    _, lo, hi = bounded_mean(known["estimate"], known["variance"], known["n"])
    ends = [pl.when(pl.col("n") > 0).then(pl.Series(end)).alias(name) for name, end in (("lo", lo), ("hi", hi))]
    return table.select(*group, "estimate", *ends, pl.exclude(*group, "estimate", "variance"))


def at_equal_length(outcomes: pl.LazyFrame, records: pl.LazyFrame, slopes: Mapping[str, float]) -> list[pl.DataFrame]:
    """Rows of the summary. A slope is what one more sentence earns on that metric, as the padding probe gives it."""
    if not slopes:
        return []
    lengths = pl.concat(map(_sentences, in_batches(records)))
    tables = []
    for metric, slope in slopes.items():
        rows = outcomes.filter(metric=metric).with_columns(value="score", truth=pl.lit(None, pl.Float64)).collect()
        if rows.is_empty():
            hint = did_you_mean(metric, distinct(outcomes, "metric"))
            raise InputError(f"metrics.length_slopes names {metric!r}, which was not scored. {hint}")
        scored = rows.drop_nulls("score").join(lengths, on=RECORD_KEY)
        means = scored.group_by("system").agg(pl.mean("sentences")).sort("system")
        shifts = means.with_columns(shift=length_controlled(0, means["sentences"], slope))
        table = summarise(rows, records, []).join(shifts, on="system", maintain_order="left")
        moved = (pl.col("estimate", "lo", "hi", "floor", "ceiling") + pl.col("shift")).clip(0, 1)
        tables.append(table.with_columns(moved, metric=pl.lit(f"{metric}_at_equal_length")).drop("sentences", "shift"))
    return tables


def _sentences(records: pl.DataFrame) -> pl.DataFrame:
    counts = pl.Series([len(sentence_spans(answer or "")) for answer in records["answer"]], dtype=pl.Int64)
    return records.select(*RECORD_KEY, sentences=counts)
