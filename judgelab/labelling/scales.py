"""A label keeps the scale that it was given on, and labels on different scales are never pooled."""

from collections.abc import Collection, Iterable

import polars as pl

from judgelab.errors import InputError
from judgelab.labelling.criteria import PASS_FAIL_SCALE, own_scale, scale_ends
from judgelab.progress import say
from judgelab.tables import cells
from judgelab.tables.table import Table
from judgelab.wording import counted

UNKNOWN_SCALE = "ratings"
HUMAN, REASON, METRIC, SCALE = "human", "human_reason", "label_metric", "label_scale"  # columns of an export


def likely_scale(metric: str, values: Collection[float], others: Iterable[str] = ()) -> str:
    """For labels that do not say: the metric's own scale, or else another in use, if it has a level for each value."""
    return next((scale for scale in (own_scale(metric), *others) if _holds(scale, values)), UNKNOWN_SCALE)


def on_one_scale(labels: pl.DataFrame, prefer_own: bool = True) -> pl.DataFrame:
    """Of each metric's labels of single answers: those on the metric's own scale, or else on the most used one."""
    single = pl.col("other_hash").is_null()
    counts = labels.filter(single).drop_nulls("value").group_by("metric", "scale").len()
    for (metric,), scales in counts.sort("metric", "len", "scale").group_by("metric", maintain_order=True):
        own = own_scale(str(metric)) if prefer_own and len(scales) > 1 else None
        used = own if own and own in scales["scale"] else scales["scale"][-1]
        labels = labels.filter(~single | (pl.col("metric") != metric) | pl.col("scale").eq_missing(used))
        for scale, count in scales.filter(pl.col("scale") != used)["scale", "len"].iter_rows():
            say(f"Labels of {metric} on the scale {used} are used. Left out: {counted(count, 'label')} on {scale}.")
    return labels


def as_words(scale: str) -> str:
    return scale.replace("-", " to ")  # a spreadsheet would take 1-5 for a date


def stated(table: pl.DataFrame) -> tuple[set[str], set[str]]:
    """The metrics and the scales that an export says its `human` column holds. Empty for any other table."""
    metrics, scales = (cells.stripped(table.get_column(name, default=pl.Series())) for name in (METRIC, SCALE))
    return set(metrics.drop_nulls()), set(scales.drop_nulls())


def require_stated(table: Table, column: str, metric: str, scale: str | None) -> None:
    """An export's labels must not be taken for those of another metric, or on another scale."""
    metrics, scales = stated(table.frame)
    if table.column(column).name.startswith(HUMAN) and (metrics - {metric} or (scale and scales - {as_words(scale)})):
        held = f"{' and '.join(sorted(metrics))} ({' and '.join(sorted(scales))})"
        raise InputError(f"{table.source}: `{column}` holds labels of {held}, and not of {metric} ({scale or 'any'}).")


def _holds(scale: str, values: Collection[float]) -> bool:
    if scale == UNKNOWN_SCALE:
        return False
    low, high = (0, 1) if scale == PASS_FAIL_SCALE else scale_ends(scale)
    return all(abs(value * (high - low) - round(value * (high - low))) < 1e-6 for value in values)
