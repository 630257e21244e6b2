"""For each metric that people labelled: how far the judge agrees, where it does not, and the true rates."""

import polars as pl

from judgelab.audit import study
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.tables.batches import distinct
from judgelab.tables.splits import in_split


def run(
    params: Params,
    records: pl.LazyFrame,
    scores: pl.LazyFrame,
    battles: pl.DataFrame,
    labels: pl.DataFrame,
    design: pl.DataFrame,
) -> Outputs:
    audits, differing, rates = [study.AUDIT.to_frame()], [study.DISAGREEMENTS.to_frame()], [study.CORRECTED.to_frame()]
    records = in_split(records, params["split"])
    for metric in labels["metric"].unique().sort():
        scored = scores.filter(metric=metric).collect()
        table = study.verdict_table(metric, records, scored, labels, design)
        if table.drop_nulls(["judge", "human"]).height:
            audits.append(study.audit_of(metric, table, scored))
            differing.append(study.disagreements_of(metric, table))
            rates.append(study.corrected_rates(metric, table, params["baseline"] or distinct(records, "system")[0]))
    return {
        "audit": pl.concat([*audits, study.pairwise_audit(battles, labels)], how="diagonal_relaxed"),
        "disagreements": pl.concat(differing),
        "corrected": pl.concat(rates),
    }
