"""People's labels of these records, and the sample that they were drawn by. A world simulates the people."""

from pathlib import Path

import polars as pl

from judgelab.audit.design import CHOSEN
from judgelab.audit.study import SAMPLE, read_design
from judgelab.labelling.columns import labels_in_column
from judgelab.labelling.scales import on_one_scale
from judgelab.labelling.settings import LabelsSettings
from judgelab.labelling.store import LABELS, read_labels
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.tables.batches import distinct, height
from judgelab.tables.schemas import TRUE_METRICS
from judgelab.tables.splits import in_split
from judgelab.worlds.labellers import simulate_labels


def run(params: Params, records: pl.LazyFrame, scores: pl.LazyFrame) -> Outputs:
    settings = LabelsSettings.model_validate(params["labels"])
    design = read_design(Path(settings.sample)) if settings.sample in params["files"] else SAMPLE.to_frame()
    labels = read_labels(Path(settings.file)) if settings.file in params["files"] else LABELS.to_frame()
    scored = distinct(scores.filter(pl.col("record_hash").is_in(labels["record_hash"].implode())), "record_hash")
    labels = labels.filter(pl.col("record_hash").is_in(scored.implode()))
    given = [labels_in_column(metric, column, records, scores) for metric, column in settings.columns.items()]
    labels = on_one_scale(pl.concat([labels, *given]))
    if labels.is_empty() and height(records.filter(pl.col("truth").is_not_null())):
        metric = params["primary"] if params["primary"] in TRUE_METRICS else "correctness"
        chosen = design.filter(CHOSEN)["record_hash"].to_list() or None
        counted = in_split(records, params["split"]).collect()
        labels = simulate_labels(counted, metric, chosen, seed=params["seed"], **settings.simulator.model_dump())
    return {"labels": labels, "design": design}
