"""What people said of the records: in a table's column, or in the study's labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from judgelab.errors import InputError, did_you_mean
from judgelab.graders.records import as_records, record_hash
from judgelab.graders.settings import JudgeSettings
from judgelab.labelling.store import LABELS_FILE, QUESTION_METRIC, read_labels
from judgelab.progress import say
from judgelab.section import validated
from judgelab.stats.arrays import Ints
from judgelab.tables.reader import Source

RECORDS_FILE = LABELS_FILE.with_name("records.parquet")
FEWEST_QUESTIONS = 10

JudgeGiven = JudgeSettings | Mapping[str, Any] | None


def judge_settings(judge: JudgeGiven) -> JudgeSettings:
    """A world's simulated judge is of no use beyond that world, so the lexical one stands in."""
    settings = validated(JudgeSettings, judge or {}, "judge")
    backend = {"auto": "local", "simulated": "lexical"}.get(settings.backend, settings.backend)
    return settings.model_copy(update={"backend": backend})


def study_ratings(metric: str) -> Source:
    """The study's labelled records, with the annotators' median in a column named `human`."""
    labels = _labels().drop_nulls("value")
    if metric not in labels["metric"]:
        raise InputError(f"{LABELS_FILE} has no labels of {metric!r}. {did_you_mean(metric, set(labels['metric']))}")
    return _with_records(labels.filter(metric=metric).group_by("record_hash").agg(human=pl.col("value").median()))


def study_feedback(column: str) -> Source:
    """The study's labelled records, with all the reasons that were given."""
    if column != "reason":
        raise InputError(f"Name a table that has the column {column!r}, or read the labels with --feedback reason.")
    return _with_records(_labels().group_by("record_hash").agg(pl.col("reason").str.join("\n")))


def question_groups(keys: pl.Series) -> Ints:
    """Rows that must stay on one side of a split. Where nearly all share one prompt, each row stands alone."""
    if keys.null_count() or keys.n_unique() < FEWEST_QUESTIONS:
        return np.arange(len(keys))
    return np.asarray(keys.rank("dense"), np.int64) - 1


def _labels() -> pl.DataFrame:
    labels = read_labels(LABELS_FILE).filter(pl.col("other_hash").is_null(), pl.col("metric") != QUESTION_METRIC)
    if labels.is_empty():
        raise InputError(f"{LABELS_FILE} has no labels of single answers. Name a table, or run `judgelab label`.")
    return labels


def _with_records(said: pl.DataFrame) -> pl.DataFrame:
    if not RECORDS_FILE.exists():
        raise InputError(f"There is no {RECORDS_FILE} yet. Run `dvc repro`, or name a table.")
    table = pl.read_parquet(RECORDS_FILE).drop("truth", *said.columns, strict=False)
    table = table.with_columns(pl.Series("record_hash", map(record_hash, as_records(table)), pl.String))
    joined = table.unique("record_hash", keep="first", maintain_order=True).join(
        said, on="record_hash", maintain_order="left"
    )
    if joined.is_empty():
        raise InputError(f"None of the answers in {LABELS_FILE} is in {RECORDS_FILE}. Name the table that has them.")
    if gone := said.height - joined.height:
        say(f"{gone:,} labelled answers are not in {RECORDS_FILE}, and are left out.")
    return joined
