"""People's labels of these records, and the sample that they were drawn by. A world simulates the people."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from judgelab.auditing.design import CHOSEN
from judgelab.auditing.study import SAMPLE, read_design
from judgelab.labelling.criteria import on_one_scale
from judgelab.labelling.importing import labels_in_column
from judgelab.labelling.store import LabelsSettings, read_labels
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import Outputs, StageParams, digests, has_column
from judgelab.tables.batches import distinct, height
from judgelab.tables.schemas import LABELS
from judgelab.tables.splits import in_split

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config


class Params(StageParams):
    labels: LabelsSettings
    present: list[str]  # which of its files there are
    primary: str
    split: str


def plan(config: Config) -> Params:
    present = [path for path in (config.labels.file, config.labels.sample) if has_column(path, "record_hash")]
    return Params(
        labels=config.labels,
        present=present,
        primary=config.metrics.primary,
        split=config.split,
        inputs=digests(*present),
        world=WorldChoice.of(config.world, config.seed, labels=config.labels) if config.simulated else None,
    )


def run(params: Params, records: pl.LazyFrame, scores: pl.LazyFrame) -> Outputs:
    settings = params.labels
    design = read_design(Path(settings.sample)) if settings.sample in params.present else SAMPLE.to_frame()
    labels = read_labels(Path(settings.file)) if settings.file in params.present else LABELS.to_frame()
    scored = distinct(scores.filter(pl.col("record_hash").is_in(labels["record_hash"].implode())), "record_hash")
    labels = labels.filter(pl.col("record_hash").is_in(scored.implode()))
    given = [labels_in_column(metric, column, records, scores) for metric, column in settings.columns.items()]
    labels = on_one_scale(pl.concat([labels, *given]))
    if params.world and labels.is_empty() and height(records.filter(pl.col("truth").is_not_null())):
        chosen = design.filter(CHOSEN)["record_hash"].to_list() or None
        labels = params.world.open().labels(in_split(records, params.split).collect(), params.primary, chosen)
    return {"labels": labels, "design": design}
