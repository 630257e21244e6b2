"""One outcome for each record and metric, however many judges and repeats scored it."""

from collections.abc import Iterator
from math import comb

import polars as pl

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.statuses import NOT_APPLICABLE, OK
from judgelab.graders.base import PASS_MARK
from judgelab.graders.metric import built_in
from judgelab.graders.registry import get_metric
from judgelab.tables.batches import Frame, distinct, height
from judgelab.tables.schemas import RECORD_KEY, TRUE_METRICS

OUTCOMES_AT_ONCE = 500_000
_TRIAL_COUNTS_SHOWN = (2, 5, 10)


def pass_at_k(trials: int, passes: int, k: int) -> float:
    """The chance that at least one of k trials passes: 1 - C(n - c, k) / C(n, k) (Chen et al. 2021)."""
    return 1 - comb(trials - passes, k) / comb(trials, k)


def pass_all_k(trials: int, passes: int, k: int) -> float:
    """pass^k, the chance that all of k trials pass: C(c, k) / C(n, k) (Yao et al. 2024)."""
    return comb(passes, k) / comb(trials, k)


def outcomes_of(scores: pl.DataFrame | pl.LazyFrame, records: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    """The record's key, `metric`, `value`, the judges' mean `score`, and `truth` where it is known.

    `value` is the majority's verdict (half for a split vote) on a pass-or-fail metric, and otherwise the median.
    It is null where no judge could score the record. A record to which a metric does not apply has no row.
    """
    pass_or_fail = [name for name, metric in built_in().items() if metric.pass_or_fail]
    vote = pl.when(pl.col("metric").is_in(pass_or_fail)).then(pl.col("score") >= PASS_MARK).otherwise("score")
    outcomes = (
        scores.lazy()
        .filter(~pl.col("status").is_in(NOT_APPLICABLE))
        .with_columns(value=pl.when(pl.col("status") == OK).then(vote.cast(float)))
        .group_by(*RECORD_KEY, "metric", maintain_order=True)
        .agg(pl.col("value").median(), pl.col("score").mean())
        .join(records.lazy().select(*RECORD_KEY, "answerable", "truth"), on=RECORD_KEY, maintain_order="left")
    )
    truths = [pl.when(pl.col("metric") == name).then(pl.col("truth").struct[name]) for name in TRUE_METRICS]
    # Abstaining is right on an unanswerable question and wrong on any other, so each is also a metric of its own.
    kind = pl.when("answerable").then(pl.lit("wrong_abstention")).otherwise(pl.lit("right_abstention"))
    apart = outcomes.filter(metric="abstained").drop_nulls("answerable").with_columns(metric=kind)
    return pl.concat([outcomes, apart]).with_columns(truth=pl.coalesce(truths)).drop("answerable").collect()


def by_question(outcomes: Frame, *groups: str, **more: pl.Expr) -> Frame:
    """Each question's mean `value` over its trials; `floor` and `ceiling` count its unscored rows as 0, or 1."""
    value = pl.col("value")
    bounds = {"floor": value.fill_null(0).mean(), "ceiling": value.fill_null(1).mean()}
    questions = outcomes.group_by(*groups, "question_id", maintain_order=True)
    return questions.agg(value.mean(), unscored=value.null_count(), **bounds, **more)


def questions_by_system(outcomes: pl.DataFrame, metric: str) -> dict[str, pl.DataFrame]:
    questions = by_question(outcomes.filter(metric=metric), "system")
    return {system: table for (system,), table in questions.partition_by("system", as_dict=True).items()}


def passes(metric: str) -> pl.Expr:
    return get_metric(metric).passes(pl.col("value"))


def outcomes_by_metrics(scores: pl.LazyFrame, records: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """The outcomes in parts, each with all the rows of as many metrics as fit."""
    at_once = max(OUTCOMES_AT_ONCE // max(height(records), 1), 1)
    for part in _by_metrics(scores, at_once):
        # Split again, since `abstained` adds the rows of two more metrics.
        yield from map(pl.LazyFrame.collect, _by_metrics(outcomes_of(part, records).lazy(), at_once))


def _by_metrics(table: pl.LazyFrame, at_once: int) -> Iterator[pl.LazyFrame]:
    metrics = distinct(table, "metric")
    for start in range(0, max(len(metrics), 1), at_once):
        yield table.filter(pl.col("metric").is_in(metrics[start : start + at_once].implode()))


def choose_primary(primary: str, outcomes: pl.DataFrame | pl.LazyFrame, records: int) -> str:
    """By default, the first of the usual measures of success that applies to at least half of the records."""
    rows = dict(outcomes.lazy().group_by("metric", maintain_order=True).len().collect().iter_rows())
    if not rows:
        raise InputError(
            "None of judge.metrics can be scored on these records. Most metrics need a column of `references` or of "
            "`contexts`: add it, or map your own name to it."
        )
    if primary in rows:
        return primary
    if primary != "auto":
        raise InputError(f"metrics.primary is {primary!r}, which was not scored. {did_you_mean(primary, rows)}")
    usual = (metric for metric in ("correctness", "triad", "ndcg") if 2 * rows.get(metric, 0) >= records)
    return next(usual, max(rows, key=lambda metric: (get_metric(metric).source != "abstained", rows[metric])))


def over_trials(outcomes: pl.DataFrame, primary: str) -> pl.DataFrame:
    """pass@k and pass^k of the primary metric: a row for each question that has at least k scored trials."""
    counts = (
        outcomes.filter(pl.col("metric") == primary, pl.col("value").is_not_null())
        .group_by("system", "question_id", maintain_order=True)
        .agg(pl.col("trial").min(), trials=pl.len(), passes=passes(primary).sum())
    )
    # A few repeated questions in a log are not a run of trials.
    usual = counts.group_by("system").agg(pl.col("trials").quantile(0.5, "lower"))["trials"].cast(int).to_list()
    tables = [outcomes.clear()]
    for k in sorted({k for k in (*_TRIAL_COUNTS_SHOWN, *usual) if 2 <= k <= max(usual, default=0)}):
        enough = counts.filter(pl.col("trials") >= k)
        for metric, chance in ((f"pass@{k}", pass_at_k), (f"pass^{k}", pass_all_k)):
            values = pl.Series([chance(n, c, k) for n, c in enough["trials", "passes"].iter_rows()], dtype=pl.Float64)
            tables.append(enough.select(*RECORD_KEY, metric=pl.lit(metric), value=values, score=values))
    return pl.concat(tables, how="diagonal")
