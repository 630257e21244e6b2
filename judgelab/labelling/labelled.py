"""The study's records beside what people said of them, for the commands that learn from labels."""

from pathlib import Path

import polars as pl

from judgelab.errors import InputError, did_you_mean
from judgelab.graders.records import as_records, hashes_of
from judgelab.labelling.criteria import QUESTION_METRIC
from judgelab.labelling.scales import on_one_scale
from judgelab.labelling.store import read_labels
from judgelab.progress import say
from judgelab.study import RECORDS_FILE
from judgelab.tables.parquet import scan_table


def rated_records(metric: str, labels_file: Path, prefer_own_scale: bool = False) -> pl.DataFrame:
    """With the annotators' median in a column named `human`."""
    labels = _of_single_answers(labels_file).drop_nulls("value")
    if metric not in labels["metric"]:
        raise InputError(f"{labels_file} has no labels of {metric!r}. {did_you_mean(metric, set(labels['metric']))}")
    labels = on_one_scale(labels.filter(metric=metric), prefer_own_scale)
    return _with_records(labels.group_by("record_hash").agg(human=pl.median("value")), labels_file)


def remarked_records(labels_file: Path) -> pl.DataFrame:
    """With all the reasons that were given in a column named `reason`."""
    said = _of_single_answers(labels_file).group_by("record_hash").agg(pl.col("reason").str.join("\n"))
    return _with_records(said, labels_file)


def _of_single_answers(labels_file: Path) -> pl.DataFrame:
    labels = read_labels(labels_file).filter(pl.col("other_hash").is_null(), pl.col("metric") != QUESTION_METRIC)
    if labels.is_empty():
        raise InputError(f"{labels_file} has no labels of single answers. Name a table, or run `judgelab label`.")
    return labels


def _with_records(said: pl.DataFrame, labels_file: Path) -> pl.DataFrame:
    if not RECORDS_FILE.exists():
        raise InputError(f"There is no {RECORDS_FILE} yet. Run `dvc repro`, or name a table.")
    table = scan_table(RECORDS_FILE).drop("truth", *said.columns, strict=False).collect()
    table = table.with_columns(hashes_of(as_records(table))).unique("record_hash", keep="first", maintain_order=True)
    joined = table.join(said, on="record_hash", maintain_order="left")
    if joined.is_empty():
        raise InputError(f"None of the answers in {labels_file} is in {RECORDS_FILE}. Name the table that has them.")
    if gone := said.height - joined.height:
        say(f"{gone:,} labelled answers are not in {RECORDS_FILE}, and are left out.")
    return joined
