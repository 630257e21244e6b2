"""The questions of the last search as a file, and what they show."""

from pathlib import Path

import polars as pl

from judgelab.evalsets.search import error_rate
from judgelab.ownership import Ownership, starts_with
from judgelab.section import Probability
from judgelab.tables.lines import Line, as_lines, read_lines

SEARCH_LOG = Path("data/search.jsonl")
SEARCH_FILE = Ownership("search", "Move it elsewhere.", starts_with(rb'{"format":1,"system":[^\n]*"region_size":'))
_COUNTS = dict.fromkeys(["questions", "asked", "unscored", "failures"], pl.Int64())
FINDINGS = pl.Schema(
    {
        **dict.fromkeys(["system", "metric", "slice", "topic"], pl.String()),
        **_COUNTS,
        **dict.fromkeys(["error_rate", "lo", "hi"], pl.Float64()),
        **dict.fromkeys(["failed_question", "failed_answer"], pl.String()),
    }
)


class Asked(Line):
    system: str
    metric: str
    question_id: str
    question: str
    answer: str | None = None
    slice: str
    topic: str
    region_size: int
    targeted: bool
    error: Probability | None = None  # the share of its trials that failed


def write_search(asked: pl.DataFrame) -> None:
    SEARCH_FILE.write(SEARCH_LOG, as_lines(Asked(**row) for row in asked.iter_rows(named=True)))


def read_findings() -> pl.DataFrame:
    """A row for the whole search, and then one for each region, most failures first. Empty before any search.

    Only the first row has an error rate. Failures over questions asked is no rate of the system's, in any row.
    """
    lines = [line.model_dump() for line in read_lines(SEARCH_LOG, Asked)]
    if not lines:
        return FINDINGS.to_frame()
    asked = pl.DataFrame(lines, schema_overrides={"error": pl.Float64, "answer": pl.String})
    failed = pl.col("error") > 0
    regions = asked.group_by("system", "metric", "slice", "topic", maintain_order=True).agg(
        questions=pl.col("region_size").first(),
        asked=pl.len(),
        unscored=pl.col("error").null_count(),
        failures=failed.sum(),
        failed_question=pl.col("question").filter(failed).first(),
        failed_answer=pl.col("answer").filter(failed).first(),
    )
    whole = regions.select(pl.first("system", "metric"), pl.sum(*_COUNTS), slice=pl.lit("all"), topic=pl.lit("all"))
    rate = dict(zip(("error_rate", "lo", "hi"), map(float, error_rate(asked) or ()), strict=False))
    rows = [whole.row(0, named=True) | rate, *regions.sort("failures", descending=True, maintain_order=True).to_dicts()]
    return pl.DataFrame(rows, FINDINGS)
