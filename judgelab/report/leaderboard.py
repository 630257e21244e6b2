"""Systems in order of the primary metric, each compared with the best and with the baseline."""

from statistics import NormalDist

import polars as pl

from judgelab.errors import InputError, did_you_mean
from judgelab.graders.catalogue import direction
from judgelab.report.summary import overall
from judgelab.stats.intervals import Interval, confidence_against_best, paired_difference, unpaired_difference, z_value
from judgelab.stats.significance import ALPHA, holm, mcnemar, questions_needed

SHARED_TO_PAIR = 0.8  # of the two systems' questions
MOST_QUESTIONS = 1_000_000  # a tie that needs more is one for any purpose


def rank_systems(outcomes: pl.DataFrame, summary: pl.DataFrame, primary: str, baseline: str | None) -> pl.DataFrame:
    """`gap` is how far a system is behind the best, and `change` is its score less the baseline's.

    The intervals of all changes hold together (Bonferroni), and `change_p` is adjusted by Holm's method.
    A system is `tied` with the best when the interval of its gap holds 0, or when unscored rows could close the gap.
    `more_questions` would settle a tie 4 times in 5, if the gap is as large as it looks.
    """
    board = overall(summary).filter(pl.col("metric") == primary).drop("by", "slice")
    higher_wins = direction(primary) > 0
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
