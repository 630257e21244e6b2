"""A study's records, scores and labels as one table, and what the labels say of its judge."""

from pathlib import Path

import polars as pl

from judgelab.arena.ranking import jury_verdicts
from judgelab.auditing.agreement import audit
from judgelab.auditing.design import DESIGN
from judgelab.auditing.disagreements import disagreements
from judgelab.auditing.estimation import estimate
from judgelab.core.statuses import NOT_APPLICABLE
from judgelab.graders.base import PASS_MARK
from judgelab.tables.battles import winner_of
from judgelab.tables.reader import open_table
from judgelab.tables.schemas import RECORD_KEY, conform

KEY = (*RECORD_KEY, "record_hash")
PAIRWISE = "pairwise"
SAMPLE = pl.Schema(
    {"system": str, "question_id": str, "trial": pl.Int32, "record_hash": str}
    | dict(zip(DESIGN, (bool, int, str, float), strict=True))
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
    return pl.DataFrame(
        [read.get(type(dtype), table.numbers)(name).cast(dtype).alias(name) for name, dtype in SAMPLE.items()]
    )


def verdict_table(
    metric: str, records: pl.DataFrame | pl.LazyFrame, scores: pl.DataFrame, labels: pl.DataFrame, design: pl.DataFrame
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
    table = records.lazy().select(*RECORD_KEY, "slice", "question", "answer", "references").collect()
    table = table.join(judged, on=RECORD_KEY, maintain_order="left")
    given = labels.filter(pl.col("other_hash").is_null(), pl.col("value").is_not_null(), metric=metric)
    table = _with_people(table, given, ["record_hash"])
    return table.join(design.select(*KEY, *DESIGN), on=KEY, how="left", maintain_order="left") if len(design) else table


def audit_of(metric: str, table: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """The audit of the judge as a whole, by system and by slice, and of each member of a jury."""
    people = _people(table)
    parts = {"all": audit(table, judge="judge", human=people, pass_mark=PASS_MARK)}
    for column in ("system", "slice"):
        if table[column].n_unique() > 1:
            parts[column] = audit(table, judge="judge", human=people, by=column, pass_mark=PASS_MARK)
    members = scores.filter(metric=metric).group_by(*KEY, "judge", maintain_order=True).agg(pl.mean("score"))
    if len(members) > members.n_unique(KEY):
        rows = table.drop("judge").join(members.rename({"judge": "member", "score": "judge"}), on=KEY)
        rows = rows.sort("member", *RECORD_KEY)
        parts["judge"] = audit(rows, judge="judge", human=people, by="member", pass_mark=PASS_MARK)
    return _stacked(metric, parts)


def pairwise_audit(battles: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """The arena's verdicts against people's on the same pairs of answers."""
    given = labels.drop_nulls(["other_hash", "value"])
    mirrored = given.with_columns(record_hash="other_hash", other_hash="record_hash", value=1 - pl.col("value"))
    sides = pl.concat([given, mirrored]).unique(
        ["record_hash", "other_hash", "annotator"], keep="last", maintain_order=True
    )
    if sides.is_empty() or battles.is_empty():
        return AUDIT.to_frame()
    verdicts = jury_verdicts(battles).select(
        "question_id", judge="score_a", record_hash="record_hash_a", other_hash="record_hash_b"
    )
    table = _with_people(verdicts, sides, ["record_hash", "other_hash"]).drop_nulls("human")
    if table.is_empty():
        return AUDIT.to_frame()
    winners = winner_of(pl.col("judge", *_people(table)))
    return _stacked(PAIRWISE, {"all": audit(table.with_columns(winners), judge="judge", human=_people(table))})


def disagreements_of(metric: str, table: pl.DataFrame) -> pl.DataFrame:
    rows = disagreements(table, judge="judge", human="human", pass_mark=PASS_MARK).with_columns(metric=pl.lit(metric))
    return conform(rows, DISAGREEMENTS).select(DISAGREEMENTS.names())


def corrected_rates(metric: str, table: pl.DataFrame, baseline: str | None) -> pl.DataFrame:
    baseline = baseline if baseline in table["system"] else None
    rates = estimate(table, judge="judge", human="human", by="system", baseline=baseline)
    return conform(rates.rename({"group": "system"}).with_columns(metric=pl.lit(metric)), CORRECTED).select(
        CORRECTED.names()
    )


def _with_people(table: pl.DataFrame, labels: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    reasons = pl.col("reason").filter(pl.col("reason") != "").str.join(" / ")
    majority = labels.group_by(on).agg(human=pl.median("value"), human_reason=reasons)
    table = table.join(majority, on=on, how="left", maintain_order="left")
    for number, name in enumerate(labels["annotator"].unique().sort(), 1):
        own = labels.filter(annotator=name).select(*on, pl.col("value").alias(f"person_{number}"))
        table = table.join(own, on=on, how="left", maintain_order="left")
    return table


def _people(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name.startswith("person_") and table[name].count()]


def _stacked(metric: str, parts: dict[str, pl.DataFrame]) -> pl.DataFrame:
    tables = [conform(part.with_columns(metric=pl.lit(metric), by=pl.lit(by)), AUDIT) for by, part in parts.items()]
    return pl.concat(tables, how="diagonal_relaxed")
