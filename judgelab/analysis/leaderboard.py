"""Systems in order of the primary metric, each compared with the best and with the baseline."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
import polars as pl

from judgelab.analysis.summary import overall
from judgelab.core.errors import InputError, did_you_mean
from judgelab.graders.registry import get_metric
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.stats.intervals import Interval, confidence_against_best, paired_difference, unpaired_difference, z_value
from judgelab.stats.selection import on_frontier
from judgelab.stats.significance import ALPHA, holm, mcnemar, questions_needed

SHARED_TO_PAIR = 0.8  # of the two systems' questions
MOST_QUESTIONS = 1_000_000  # a tie that needs more is one for any purpose
# In order of preference.
_COSTS = {
    "cost of 1,000 answers": pl.col("cost_per_1000"),
    "tokens per answer": pl.col("input_tokens") + pl.col("output_tokens"),
    "characters of context per answer": pl.col("context_characters"),
}


def rank_systems(outcomes: pl.DataFrame, summary: pl.DataFrame, primary: str, baseline: str | None) -> pl.DataFrame:
    """`gap` is how far a system is behind the best, and `change` is its score less the baseline's.

    The intervals of all changes hold together (Bonferroni), and `change_p` is adjusted by Holm's method.
    A system is `tied` with the best when the interval of its gap holds 0, or when unscored rows could close the gap.
    `more_questions` would settle a tie 4 times in 5, if the gap is as large as it looks.
    """
    board = overall(summary).filter(pl.col("metric") == primary).drop("by", "slice")
    higher_wins = get_metric(primary).direction > 0
    board = board.sort("estimate", descending=higher_wins, nulls_last=True, maintain_order=True)
    systems = board["system"].to_list()
    baseline = baseline if baseline is not None else outcomes["system"][0]
    if baseline not in outcomes["system"]:
        raise InputError(f"metrics.baseline is {baseline!r}, which is no variant. {did_you_mean(baseline, systems)}")
    values = question_values(outcomes, primary)
    ordered = [values.get(system) for system in systems]
    merits = (
        ordered if higher_wins else [v if v is None else v.with_columns(value=1 - pl.col("value")) for v in ordered]
    )
    board = board.hstack(_gaps(merits)).hstack(_changes(ordered, values.get(baseline)))
    floor, ceiling = pl.col("floor"), pl.col("ceiling")
    tied = (pl.col("gap_lo") <= 0) | (ceiling >= floor.first() if higher_wins else floor <= ceiling.first())
    return board.with_columns(tied=tied.fill_null(False), is_baseline=pl.col("system") == baseline).select(
        pl.when("tied").then(1).otherwise(pl.col("estimate").rank("min", descending=higher_wins)).alias("rank"),
        pl.all(),
    )


def question_values(outcomes: pl.DataFrame, metric: str) -> dict[str, pl.DataFrame]:
    """For each system, its mean value on each question that was scored."""
    scored = outcomes.filter(pl.col("metric") == metric).drop_nulls("value")
    means = scored.group_by("system", "question_id", maintain_order=True).agg(pl.col("value").mean())
    return {str(system): table for (system,), table in means.group_by("system", maintain_order=True)}


def paired(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame | None:
    """`value` and `value_right` on the shared questions, where the systems answered much the same ones."""
    shared = first.join(second, on="question_id", maintain_order="left")
    return shared if len(shared) >= SHARED_TO_PAIR * max(len(first), len(second)) else None


def difference(first: pl.DataFrame, second: pl.DataFrame, confidence: float = 0.95) -> Interval:
    if (shared := paired(first, second)) is not None:
        return paired_difference(shared["value"], shared["value_right"], confidence)
    return unpaired_difference(first["value"], second["value"], confidence)


def p_value(first: pl.DataFrame, second: pl.DataFrame) -> float:
    """Two-sided: McNemar's exact test where the systems pair, and otherwise read off the interval."""
    if (shared := paired(first, second)) is not None:
        return mcnemar(shared["value"], shared["value_right"])
    change, lo, hi = map(float, unpaired_difference(first["value"], second["value"], 1 - ALPHA))
    arm = change - lo if change > 0 else hi - change
    return 2 * NormalDist().cdf(-z_value(1 - ALPHA) * abs(change) / arm) if change else 1.0


def _gaps(ordered: list[pl.DataFrame | None]) -> pl.DataFrame:
    best, confidence = ordered[0], confidence_against_best(len(ordered))
    rows: list[tuple[float | None, ...]] = [(None,) * 4] * len(ordered)
    for place, values in enumerate(ordered[1:], 1):
        if best is not None and values is not None:
            gap = difference(best, values, confidence)
            rows[place] = (*map(float, gap), _more_questions(best, values, gap, confidence))
    return pl.DataFrame(rows, {"gap": float, "gap_lo": float, "gap_hi": float, "more_questions": int}, orient="row")


def _more_questions(best: pl.DataFrame, rival: pl.DataFrame, gap: Interval, confidence: float) -> int | None:
    lead, have = float(gap.estimate), min(len(best), len(rival))
    if gap.lo > 0 or lead < 1e-9:
        return None
    # The spread is read off the interval, so that its allowance for few disagreements counts here too.
    variance = have * float((gap.hi - gap.lo) / (2 * z_value(confidence))) ** 2
    needed = questions_needed(lead, variance + lead**2, alpha=1 - confidence)
    return max(needed - have, 1) if needed <= MOST_QUESTIONS else None


def _changes(ordered: list[pl.DataFrame | None], baseline: pl.DataFrame | None) -> pl.DataFrame:
    rows: list[tuple[float | None, ...]] = [(None,) * 4] * len(ordered)
    if baseline is not None:
        others = {at: values for at, values in enumerate(ordered) if values is not None and values is not baseline}
        adjusted = holm([p_value(values, baseline) for values in others.values()])
        for (place, values), p in zip(others.items(), adjusted, strict=True):
            rows[place] = (*map(float, difference(values, baseline, 1 - ALPHA / len(others))), float(p))
    return pl.DataFrame(rows, dict.fromkeys(["change", "change_lo", "change_hi", "change_p"], float), orient="row")


def costs(records: pl.DataFrame | pl.LazyFrame, prices: Mapping[str, EndpointSettings]) -> pl.DataFrame:
    """For each system: what an answer takes in context, tokens, seconds and money."""
    characters = pl.col("contexts").list.eval(pl.element().str.len_chars()).list.sum()
    sizes = records.lazy().select("system", characters, "input_tokens", "output_tokens", "seconds").collect()
    table = sizes.group_by("system", maintain_order=True).agg(
        context_characters=pl.col("contexts").mean(),
        input_tokens=pl.col("input_tokens").mean(),
        output_tokens=pl.col("output_tokens").mean(),
        median_seconds=pl.col("seconds").median(),
    )
    per_thousand = [
        None if tokens_in is None else prices[system].cost(1000 * tokens_in, 1000 * tokens_out)
        for system, tokens_in, tokens_out in table["system", "input_tokens", "output_tokens"].iter_rows()
    ]
    return table.with_columns(cost_per_1000=pl.Series(per_thousand, dtype=pl.Float64))


def with_frontier(board: pl.DataFrame) -> pl.DataFrame:
    """Add `cost`, `cost_unit` and `frontier`: whether no other system is both as good and as cheap.

    The cost is the first of money, tokens and context that is known for every system and differs between them.
    """
    for unit, cost in _COSTS.items():
        priced = board.with_columns(cost=cost, cost_unit=pl.lit(unit))
        if not priced["cost"].has_nulls() and priced["cost"].n_unique() > 1:
            quality = get_metric(board["metric"][0]).direction * priced["estimate"].to_numpy()
            return priced.with_columns(
                frontier=pl.Series(on_frontier(quality, priced["cost"].to_numpy()) & np.isfinite(quality))
            )
    return board.with_columns(
        cost=pl.lit(None, pl.Float64), cost_unit=pl.lit(None, pl.String), frontier=pl.lit(None, pl.Boolean)
    )
