"""Which metrics a table of records can support."""

import polars as pl

from judgelab.graders.catalogue import NEEDS
from judgelab.statuses import OK

_PRESENT = {
    # Answers that failed to arrive must be counted as unscored, not skipped.
    "answer": pl.col("answer").is_not_null() | (pl.col("status") != OK),
    "contexts": pl.col("contexts").is_not_null(),
    "references": pl.col("references").list.len() > 0,
    "gold_doc_ids": pl.col("gold_doc_ids").list.len() > 0,
    "context_doc_ids": pl.col("retrieved").list.len() > 0,
}


def missing_columns(records: pl.DataFrame | pl.LazyFrame, metrics: list[str]) -> dict[str, set[str]]:
    """The metrics that no record can support, each with the columns that would enable it."""
    present = (
        records.lazy().select(**{name: test.any() for name, test in _PRESENT.items()}).collect().row(0, named=True)
    )
    lacking = {
        metric: {column for column in NEEDS.get(metric, {"answer"}) if not present[column]} for metric in metrics
    }
    return {metric: columns for metric, columns in lacking.items() if columns}


def skipped_line(records: pl.LazyFrame, metrics: list[str]) -> str | None:
    by_need: dict[str, list[str]] = {}
    for metric, columns in missing_columns(records, metrics).items():
        by_need.setdefault(" and ".join(sorted(columns)), []).append(metric)
    clauses = [f"{', '.join(names)} (add {need})" for need, names in by_need.items()]
    return f"Skipped: {'; '.join(clauses)}." if clauses else None
