"""Mean scores as they would be if every system's answers were equally long."""

from collections.abc import Mapping

import polars as pl

from judgelab.errors import InputError, did_you_mean
from judgelab.report.summary import summarise
from judgelab.stats.style import length_controlled
from judgelab.tables.batches import distinct, in_batches
from judgelab.tables.schemas import RECORD_KEY
from judgelab.text import sentence_spans

SUFFIX = "_at_equal_length"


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
        tables.append(table.with_columns(moved, metric=pl.lit(metric + SUFFIX)).drop("sentences", "shift"))
    return tables


def _sentences(records: pl.DataFrame) -> pl.DataFrame:
    counts = pl.Series([len(sentence_spans(answer or "")) for answer in records["answer"]], dtype=pl.Int64)
    return records.select(*RECORD_KEY, sentences=counts)
