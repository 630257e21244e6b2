"""Systems in order of the primary metric, compared with the best and the baseline; and the winner's curse."""

from collections.abc import Iterator, Mapping
from math import sqrt

import numpy as np
import polars as pl

from judgelab.analysis.contrast import decide, joint_contrasts
from judgelab.analysis.outcomes import by_question, questions_by_system
from judgelab.analysis.summary import overall
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.printing import interval, percent, points
from judgelab.graders.registry import get_metric
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.stats.selection import expected_best, on_frontier, rerun_variance, winner_estimate

_GAPS = {"system": str, "gap": float, "gap_lo": float, "gap_hi": float, "more_questions": int}
_CHANGES = {"system": str, "change": float, "change_lo": float, "change_hi": float, "change_p": float}
# In order of preference.
_COSTS = {
    "cost of 1,000 answers": pl.col("cost_per_1000"),
    "tokens per answer": pl.col("input_tokens") + pl.col("output_tokens"),
    "characters of context per answer": pl.col("context_characters"),
}

_SCORES = dict.fromkeys(["observed", "estimate", "lo", "hi", "rerun_sd", "noise_floor"], float)
SELECTION = pl.Schema({"system": str, "variants": int, **_SCORES, "noise_from": str})


def rank_systems(outcomes: pl.DataFrame, summary: pl.DataFrame, primary: str, baseline: str | None) -> pl.DataFrame:
    """`gap` is how far a system is behind the best, and `change` is its score less the baseline's."""
    systems = questions_by_system(outcomes, primary)
    baseline = baseline if baseline is not None else outcomes["system"][0]
    if baseline not in outcomes["system"]:
        raise InputError(f"metrics.baseline is {baseline!r}, which is no variant. {did_you_mean(baseline, systems)}")
    decision = decide(systems, primary)
    rivals = [(system, *against.lead, against.more_questions) for system, against in decision.rivals.items()]
    gaps = pl.DataFrame([(decision.best, None, None, None, None), *rivals], _GAPS, orient="row").fill_nan(None)
    board = overall(summary).filter(metric=primary).drop("by", "slice").join(gaps, on="system", maintain_order="right")
    board = board.join(_changes(systems, primary, baseline), on="system", how="left", maintain_order="left")
    tied = pl.col("system").is_in([decision.best, *decision.tied])
    place = pl.col("estimate").rank("min", descending=get_metric(primary).direction > 0)
    rank = pl.when(tied).then(1).otherwise(place).alias("rank")
    return board.select(rank, pl.all(), tied=tied, is_baseline=pl.col("system") == baseline)


def _changes(systems: Mapping[str, pl.DataFrame], metric: str, baseline: str) -> pl.DataFrame:
    scored = [system for system, questions in systems.items() if questions["value"].count()]
    others = [system for system in scored if system != baseline and baseline in scored]
    found = joint_contrasts([(systems[baseline], systems[system]) for system in others], metric)
    rows = [(system, each.difference, each.lo, each.hi, each.p) for system, each in zip(others, found, strict=True)]
    return pl.DataFrame(rows, _CHANGES, orient="row")


def costs(records: pl.DataFrame | pl.LazyFrame, prices: Mapping[str, EndpointSettings]) -> pl.DataFrame:
    """For each system: what an answer takes in context, tokens, seconds and money."""
    characters = pl.col("contexts").list.eval(pl.element().str.len_chars()).list.sum().alias("context_characters")
    sizes = records.lazy().select("system", characters, "input_tokens", "output_tokens", "seconds").collect()
    table = sizes.group_by("system", maintain_order=True).agg(
        pl.mean("context_characters", "input_tokens", "output_tokens"), median_seconds=pl.median("seconds")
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
            frontier = on_frontier(quality, priced["cost"].to_numpy()) & np.isfinite(quality)
            return priced.with_columns(frontier=pl.Series(frontier))
    unknown = board.with_columns(cost=None, cost_unit=None, frontier=None)
    return unknown.cast({"cost": pl.Float64, "cost_unit": pl.String, "frontier": pl.Boolean})


def selection(outcomes: pl.DataFrame, board: pl.DataFrame) -> pl.DataFrame:
    """One row about the winner, or none where there was nothing to choose between.

    `estimate` is its `observed` score without the luck of having been chosen. `noise_floor` is what the best of as
    many reruns of one variant would gain by luck alone. `noise_from` is "trials", or "variants" where each question
    was answered once: the variance between variants then stands in for that between reruns, and overstates it.
    """
    systems = board.drop_nulls("estimate")["system"]
    if len(systems) < 2:
        return SELECTION.to_frame()
    metric = board["metric"][0]
    scored = outcomes.filter(metric=metric).drop_nulls("value")
    cells = by_question(scored, "system", variance=pl.col("value").var() / pl.len())
    values = cells.pivot("system", index="question_id", values="value", on_columns=systems)[:, 1:].to_numpy()
    within = cells["variance"].drop_nulls().to_numpy()
    from_trials = 2 * len(within) > len(cells)
    variance = within.mean() if from_trials else rerun_variance(values)
    sd = sqrt(variance * np.mean(1 / np.isfinite(values).sum(axis=0)))
    winner = systems[0], len(systems), board["estimate"][0], *_without_luck(values, metric)
    noise = sd, expected_best(len(systems), sd), "trials" if from_trials else "variants"
    return pl.DataFrame([(*winner, *noise)], SELECTION, orient="row")


def _without_luck(values: np.ndarray, metric: str) -> tuple[float, ...]:
    if get_metric(metric).direction > 0:
        return tuple(map(float, winner_estimate(values)))
    estimate, hi, lo = (1 - float(figure) for figure in winner_estimate(1 - values))
    return estimate, lo, hi


def selection_sentences(table: pl.DataFrame) -> Iterator[str]:
    """The row of `selection` in plain words."""
    for row in table.iter_rows(named=True):
        expected = f"{percent(row['estimate'])} ({interval(row['lo'], row['hi'])})"
        yield f"Allowing for the luck of coming first of {row['variants']:,}, expect {expected} on new questions."
        if row["noise_floor"]:
            gain = f"{'about' if row['noise_from'] == 'trials' else 'at most'} {points(row['noise_floor'])} points"
            yield f"Were they all alike, the luckiest would gain {gain}."
