"""Every metric by its name, built in or the user's own, and which of them a table of records can support."""

from collections.abc import Iterable

import polars as pl

from judgelab.core.statuses import OK
from judgelab.graders.metric import Metric, built_in
from judgelab.graders.own_metrics import OwnMetric

_PRESENT = {
    # Answers that failed to arrive must be counted as unscored, not skipped.
    "answer": pl.col("answer").is_not_null() | (pl.col("status") != OK),
    "contexts": pl.col("contexts").is_not_null(),
    "references": pl.col("references").list.len() > 0,
    "gold_doc_ids": pl.col("gold_doc_ids").list.len() > 0,
    "context_doc_ids": pl.col("retrieved").list.len() > 0,
}


def get_metric(name: str) -> Metric:
    """Any name will do, such as one in an old run. The file of a user's metric is read only when it is needed."""
    return built_in().get(name) or OwnMetric(name)


def expand(names: Iterable[str]) -> list[str]:
    """The metrics to score for `judge.metrics`, with `auto` replaced by the default ones."""
    auto = [metric.name for metric in built_in().values() if metric.in_auto]
    expanded = (auto if name == "auto" else [get_metric(name).source] for name in names)
    return list(dict.fromkeys(metric for metrics in expanded for metric in metrics))


def missing_columns(records: pl.DataFrame | pl.LazyFrame, metrics: Iterable[str]) -> dict[str, set[str]]:
    """The metrics that no record can support, each with the columns that would enable it."""
    tests = {name: test.any() for name, test in _PRESENT.items()}
    present = records.lazy().select(**tests).collect().row(0, named=True)
    lacking = {metric: {column for column in get_metric(metric).needs if not present[column]} for metric in metrics}
    return {metric: columns for metric, columns in lacking.items() if columns}
