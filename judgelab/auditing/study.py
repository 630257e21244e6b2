"""A study's records, scores and labels as a table of verdicts, and its checkup as the audit stage stores it."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from judgelab.arena.ranking import jury_verdicts
from judgelab.auditing.checkup import Checkup
from judgelab.auditing.design import CHANCE, CHOSEN, DESIGN, ROUND, STRATUM
from judgelab.core.ownership import Ownership
from judgelab.core.statuses import NOT_APPLICABLE
from judgelab.graders.base import PASS_MARK
from judgelab.tables.battles import winner_of
from judgelab.tables.reader import open_table
from judgelab.tables.schemas import RECORD_KEY, conform
from judgelab.tables.sheets import WRITERS

KEY = (*RECORD_KEY, "record_hash")
SAMPLE = pl.Schema(
    {"system": str, "question_id": str, "trial": pl.Int32, "record_hash": str}
    | {CHOSEN: bool, ROUND: int, STRATUM: str, CHANCE: float}
)
SAMPLE_FILE = Ownership(
    "sample",
    "Move it, or set labels.sample to another name. If it holds labels, add them with `judgelab label --import`.",
    lambda path: path.suffix.lower() in WRITERS and open_table(path).frame.columns == SAMPLE.names(),
)

_FLOATS = ("agreement", "kappa", "kappa_lo", "kappa_hi", "tpr", "fpr", "ceiling_kappa")
AUDIT = pl.Schema(
    {"metric": str, "by": str, "group": str, "n": int, **dict.fromkeys(_FLOATS, float), "verdict": str, "note": str}
)
DISAGREEMENTS = pl.Schema(
    {"metric": str, "cause": str, "cases": int, "system": str, "question": str, "answer": str, "judge": float}
    | {"human": float, "reason": str, "human_reason": str}
)
CORRECTED = pl.Schema(
    {"metric": str, "system": str, "n": int, "labelled": int, "estimate": float, "lo": float, "hi": float}
    | {"worth": int, "difference": float, "difference_lo": float, "difference_hi": float, "note": str}
)


def read_design(path: Path) -> pl.DataFrame:
    """The sample that `judgelab sample` drew from the study; empty without one."""
    if not path.exists():
        return SAMPLE.to_frame()
    table = open_table(path)
    read = {pl.String: table.column, pl.Boolean: table.labels}
    return pl.DataFrame({name: read.get(type(kind), table.numbers)(name) for name, kind in SAMPLE.items()}).cast(SAMPLE)


def verdict_table(
    metric: str, records: pl.LazyFrame, scores: pl.DataFrame, labels: pl.DataFrame, design: pl.DataFrame
) -> pl.DataFrame:
    """One row for each record that the metric applies to, with `judge`, `human`, each person's label, and the design.

    Several judges, like several people, give their median, which passes when most of them do.
    """
    applies = ~pl.col("status").is_in(NOT_APPLICABLE)
    judged = (
        scores.filter(metric=metric)
        .group_by(KEY, maintain_order=True)
        .agg(judge=pl.median("score"), reason=pl.first("reason"), applies=applies.any())
        .filter("applies")
        .drop("applies")
    )
    table = records.select(*RECORD_KEY, "slice", "question", "answer", "references").collect()
    table = table.join(judged, on=RECORD_KEY, maintain_order="left")
    given = labels.filter(pl.col("other_hash").is_null(), pl.col("value").is_not_null(), metric=metric)
    table = _with_people(table, given, ["record_hash"])
    return table.join(design.select(*KEY, *DESIGN), on=KEY, how="left", maintain_order="left") if len(design) else table


def metric_tables(metric: str, table: pl.DataFrame, scores: pl.DataFrame, baseline: str) -> dict[str, pl.DataFrame]:
    """From the metric's verdict table and scores. The audit is of the whole, by system, by slice and by juror."""
    checkup = _checkup(table, PASS_MARK)
    audits = {"all": checkup.overall}
    audits |= {column: checkup.agreement(column) for column in ("system", "slice") if table[column].n_unique() > 1}
    jurors = scores.group_by(*KEY, juror="judge", maintain_order=True).agg(judge=pl.mean("score"))
    if len(jurors) > jurors.n_unique(KEY):
        by_juror = table.drop("judge").join(jurors, on=KEY).sort("juror", *RECORD_KEY)
        audits["judge"] = _checkup(by_juror, PASS_MARK).agreement("juror")
    differing = replace(checkup, human=["human"]).disagreements_of(checkup.judge)  # from the people's median
    rates = checkup.estimates("system", baseline if baseline in table["system"] else None).rename({"group": "system"})
    return {
        "audit": pl.concat([_stored(part, AUDIT, metric, by) for by, part in audits.items()], how="diagonal_relaxed"),
        "disagreements": _stored(differing, DISAGREEMENTS, metric).select(DISAGREEMENTS.names()),
        "corrected": _stored(rates, CORRECTED, metric).select(CORRECTED.names()),
    }


def pairwise_audit(battles: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """The arena's verdicts against people's on the same pairs of answers."""
    pair, given = ["record_hash", "other_hash"], labels.drop_nulls(["other_hash", "value"])
    if given.is_empty() or battles.is_empty():
        return AUDIT.to_frame()
    mirrored = given.with_columns(record_hash="other_hash", other_hash="record_hash", value=1 - pl.col("value"))
    sides = pl.concat([given, mirrored]).unique([*pair, "annotator"], keep="last", maintain_order=True)
    verdicts = jury_verdicts(battles).select(
        "question_id", judge="score_a", record_hash="record_hash_a", other_hash="record_hash_b"
    )
    table = _with_people(verdicts, sides, pair).drop_nulls("human")
    if table.is_empty():
        return AUDIT.to_frame()
    winners = table.with_columns(winner_of(pl.col("judge", "^person_.*$")))
    return _stored(_checkup(winners).overall, AUDIT, "pairwise")


def _with_people(table: pl.DataFrame, labels: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    reasons = pl.col("reason").filter(pl.col("reason") != "").str.join(" / ")
    majority = labels.group_by(on).agg(human=pl.median("value"), human_reason=reasons)
    table = table.join(majority, on=on, how="left", maintain_order="left")
    for number, name in enumerate(labels["annotator"].unique().sort(), 1):
        own = labels.filter(annotator=name).select(*on, pl.col("value").alias(f"person_{number}"))
        table = table.join(own, on=on, how="left", maintain_order="left")
    return table


def _checkup(table: pl.DataFrame, pass_mark: float | None = None) -> Checkup:
    people = [column.name for column in table.select("^person_.*$") if column.count()]
    return Checkup(open_table(table), ["judge"], people, pass_mark=pass_mark)


def _stored(table: pl.DataFrame, schema: pl.Schema, metric: str, by: str = "all") -> pl.DataFrame:
    return conform(table.with_columns(metric=pl.lit(metric), by=pl.lit(by)), schema)
