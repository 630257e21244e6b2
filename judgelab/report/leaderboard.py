"""Systems in order of the primary metric, each compared with the best and with the baseline."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from judgelab.errors import InputError, did_you_mean
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.report.summary import overall
from judgelab.stats.intervals import Interval, confidence_against_best, paired_difference, unpaired_difference

SHARED_TO_PAIR = 0.8  # of the two systems' questions


def rank_systems(outcomes: pl.DataFrame, summary: pl.DataFrame, primary: str, baseline: str | None) -> pl.DataFrame:
    """`gap` is how far a system is behind the best, and `change` how far it is ahead of the baseline.

    A system is `tied` with the best when the interval of its gap holds 0, or when unscored rows could close the gap.
    """
    board = overall(summary).filter(pl.col("metric") == primary).drop("by", "slice")
    board = board.sort("estimate", descending=True, nulls_last=True, maintain_order=True)
    systems = board["system"].to_list()
    baseline = baseline if baseline is not None else outcomes["system"][0]
    if baseline not in outcomes["system"]:
        raise InputError(f"metrics.baseline is {baseline!r}, which is no variant. {did_you_mean(baseline, systems)}")
    values = question_values(outcomes, primary)
    confidence = confidence_against_best(len(systems))
    gaps = [difference(values.get(systems[0]), values.get(system), confidence) for system in systems]
    changes = [difference(values.get(system), values.get(baseline)) for system in systems]
    board = board.hstack(_columns("gap", gaps)).hstack(_columns("change", changes))
    tied = (pl.col("gap_lo") <= 0) | (pl.col("ceiling") >= pl.col("floor").first())
    return board.with_columns(tied=tied.fill_null(False), is_baseline=pl.col("system") == baseline).select(
        pl.when("tied").then(1).otherwise(pl.col("estimate").rank("min", descending=True)).alias("rank"), pl.all()
    )


def question_values(outcomes: pl.DataFrame, metric: str) -> dict[str, pl.DataFrame]:
    """For each system, its mean value on each question that was scored."""
    scored = outcomes.filter(pl.col("metric") == metric).drop_nulls("value")
    means = scored.group_by("system", "question_id", maintain_order=True).agg(pl.col("value").mean())
    return {str(system): table for (system,), table in means.group_by("system")}


def difference(first: pl.DataFrame | None, second: pl.DataFrame | None, confidence: float = 0.95) -> Interval | None:
    """Paired where the systems answered much the same questions. None for a system and itself."""
    if first is None or second is None or first is second:
        return None
    shared = first.join(second, on="question_id", maintain_order="left")
    if len(shared) >= SHARED_TO_PAIR * max(len(first), len(second)):
        return paired_difference(shared["value"], shared["value_right"], confidence)
    return unpaired_difference(first["value"], second["value"], confidence)


def costs(records: pl.DataFrame, prices: Mapping[str, Mapping[str, Any]]) -> pl.DataFrame:
    """For each system: what an answer takes in context, tokens, seconds and money."""
    table = records.group_by("system", maintain_order=True).agg(
        context_characters=pl.col("contexts").list.eval(pl.element().str.len_chars()).list.sum().mean(),
        input_tokens=pl.col("input_tokens").mean(),
        output_tokens=pl.col("output_tokens").mean(),
        median_seconds=pl.col("seconds").median(),
    )
    per_thousand = [
        None if tokens_in is None else EndpointSettings(**prices[system]).cost(1000 * tokens_in, 1000 * tokens_out)
        for system, tokens_in, tokens_out in table["system", "input_tokens", "output_tokens"].iter_rows()
    ]
    return table.with_columns(cost_per_1000=pl.Series(per_thousand, dtype=pl.Float64))


def _columns(name: str, intervals: list[Interval | None]) -> pl.DataFrame:
    rows = [tuple(map(float, interval)) if interval else (None, None, None) for interval in intervals]
    return pl.DataFrame(rows, dict.fromkeys([name, f"{name}_lo", f"{name}_hi"], pl.Float64), orient="row")
