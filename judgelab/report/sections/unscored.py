"""The rows that got no score, by cause."""

import polars as pl

from judgelab.core.statuses import NO_FAILURE
from judgelab.report.blocks import Blocks, Heading, grid
from judgelab.report.section import Report, Section


def _build(report: Report) -> Blocks:
    failed = report.scan("scores").filter(~pl.col("status").is_in(NO_FAILURE)).collect()
    if failed.is_empty():
        return
    causes = failed.group_by("system", "status", maintain_order=True).agg(
        pl.col("reason").first().str.slice(0, 300),
        metrics=pl.col("metric").unique(maintain_order=True).str.join(", "),
        rows=pl.struct("question_id", "trial").n_unique(),
    )
    yield Heading("Unscored rows", link="Unscored")
    yield (
        "These are neither passes nor failures. The bounds above show where a score would be had they all scored 0, "
        "or all 1."
    )
    columns = {"System": "{system}", "Rows": "{rows}", "Status": "{status}", "Metrics": "{metrics}"}
    yield grid(causes.to_dicts(), columns | {"Example": "<code>{reason}</code>"})


SECTION = Section(120, _build)
