"""For each metric that people labelled: how far the judge agrees, where it does not, and the true rates."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from judgelab.auditing import study
from judgelab.pipeline.stage import Outputs, StageParams
from judgelab.tables.batches import distinct
from judgelab.tables.splits import in_split

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config


class Params(StageParams):
    baseline: str | None
    split: str


def plan(config: Config) -> Params:
    return Params(baseline=config.baseline, split=config.split)


def run(
    params: Params,
    records: pl.LazyFrame,
    scores: pl.LazyFrame,
    battles: pl.DataFrame,
    labels: pl.DataFrame,
    design: pl.DataFrame,
) -> Outputs:
    audits, differing, rates = [study.AUDIT.to_frame()], [study.DISAGREEMENTS.to_frame()], [study.CORRECTED.to_frame()]
    records = in_split(records, params.split)
    for metric in labels["metric"].unique().sort():
        scored = scores.filter(metric=metric).collect()
        table = study.verdict_table(metric, records, scored, labels, design)
        if table.drop_nulls(["judge", "human"]).height:
            audits.append(study.audit_of(metric, table, scored))
            differing.append(study.disagreements_of(metric, table))
            rates.append(study.corrected_rates(metric, table, params.baseline or distinct(records, "system")[0]))
    return {
        "audit": pl.concat([*audits, study.pairwise_audit(battles, labels)], how="diagonal_relaxed"),
        "disagreements": pl.concat(differing),
        "corrected": pl.concat(rates),
    }
