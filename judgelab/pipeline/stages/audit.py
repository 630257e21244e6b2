"""For each metric that people labelled: how far the judge agrees, where it does not, and the true rates."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from judgelab.analysis.run import Run
from judgelab.auditing.study import AUDIT, CORRECTED, DISAGREEMENTS, metric_tables, pairwise_audit, verdict_table
from judgelab.pipeline.stage import Outputs, StageParams
from judgelab.tables.batches import distinct
from judgelab.tables.splits import in_split

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config

READS_RUN = True


class Params(StageParams):
    baseline: str | None
    split: str


def plan(config: Config) -> Params:
    return Params(baseline=config.baseline, split=config.split)


def run(params: Params, run: Run) -> Outputs:
    records, labels = in_split(run.scan("records"), params.split), run["labels"]
    found = [{"audit": AUDIT.to_frame(), "disagreements": DISAGREEMENTS.to_frame(), "corrected": CORRECTED.to_frame()}]
    for metric in labels["metric"].unique().sort():
        scores = run.scan("scores").filter(metric=metric).collect()
        table = verdict_table(metric, records, scores, labels, run["design"])
        if table.drop_nulls(["judge", "human"]).height:
            found.append(metric_tables(metric, table, scores, params.baseline or distinct(records, "system")[0]))
    parts = {name: [tables[name] for tables in found] for name in found[0]}
    parts["audit"].append(pairwise_audit(run["battles"], labels))
    return {name: pl.concat(tables, how="diagonal_relaxed") for name, tables in parts.items()}
