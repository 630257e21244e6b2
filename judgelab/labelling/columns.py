"""Labels that came with the records, as one of their columns."""

import polars as pl

from judgelab.errors import InputError, did_you_mean
from judgelab.labelling.scales import METRIC, SCALE, likely_scale, require_stated
from judgelab.labelling.store import LABELS
from judgelab.tables.batches import distinct
from judgelab.tables.reader import open_table
from judgelab.tables.schemas import RECORD_KEY, conform
from judgelab.tables.table import column_name
from judgelab.tables.verdicts import verdicts


def labels_in_column(metric: str, column: str, records: pl.LazyFrame, scores: pl.LazyFrame) -> pl.DataFrame:
    """LABELS, with the column's name as the annotator's."""
    scored = scores.filter(metric=metric).select(*RECORD_KEY, "record_hash", "metric").collect()
    if scored.is_empty():
        hint = did_you_mean(metric, distinct(scores, "metric"))
        raise InputError(f"labels.columns names {metric!r}, which is not scored. {hint}")
    column, columns = column_name(column), records.collect_schema().names()
    if column not in columns:
        raise InputError(f"labels.columns: the records have no column {column!r}. {did_you_mean(column, columns)}")
    table = open_table(records.select(name for name in columns if name in (column, METRIC, SCALE)).collect())
    require_stated(table, column, metric, None)
    values = verdicts(table, column)
    if not values.drop_nulls().is_between(0, 1).all():
        raise InputError(f"labels.columns: {column!r} must hold pass or fail, or numbers from 0 to 1.")
    rows = records.select(RECORD_KEY).collect().with_columns(value=values).drop_nulls("value")
    rows = rows.join(scored, on=RECORD_KEY, maintain_order="left")
    labels = rows.group_by("record_hash", "metric", maintain_order=True).agg(pl.median("value"))
    scale = likely_scale(metric, set(rows["value"]))
    return conform(labels.with_columns(reason=pl.lit(""), annotator=pl.lit(column), scale=pl.lit(scale)), LABELS)
