"""Estimates with intervals, the leaderboard, and the causes of failure."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated, Literal

import polars as pl
from pydantic import Field

from judgelab.analysis.causes import breakdown, trace
from judgelab.analysis.contamination import ContaminationSettings, contamination
from judgelab.analysis.leaderboard import costs, rank_systems, selection, with_frontier
from judgelab.analysis.outcomes import choose_primary, outcomes_by_metrics, over_trials
from judgelab.analysis.summary import at_equal_length, overall, summarise
from judgelab.core.settings import Probability, Settings
from judgelab.graders.registry import get_metric
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.stage import Outputs, StageParams
from judgelab.tables.batches import Spool, height
from judgelab.tables.schemas import RECORD_KEY
from judgelab.tables.sheets import escaped
from judgelab.tables.splits import in_split

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config

DECIMALS_IN_GIT = 3


class MetricsSettings(Settings):
    primary: str = "auto"
    baseline: str | None = None
    split: Literal["auto", "all", "dev", "held_out"] = "auto"
    slices: list[str] = Field(default_factory=lambda: ["slice"])
    track: Literal["all"] | list[str] = Field(default_factory=lambda: ["recall", "groundedness"])
    length_slopes: dict[str, Annotated[float, Field(ge=-1, le=1)]] = Field(default_factory=dict)
    max_unscored: Probability = 0.05
    contamination: ContaminationSettings = Field(default_factory=ContaminationSettings)


class Params(StageParams):
    metrics: MetricsSettings
    prices: dict[str, EndpointSettings] = Field(default_factory=dict)  # by variant


def plan(config: Config) -> Params:
    settled = {"baseline": config.baseline, "split": config.split}
    first, *others = config.judge.metrics
    if config.metrics.primary == "auto" and get_metric(first).scored_as and not others:
        settled["primary"] = first
    prices = {
        name: EndpointSettings(price_input=variant.generate.price_input, price_output=variant.generate.price_output)
        for name, variant in config.each_variant().items()
    }
    return Params(metrics=config.metrics.model_copy(update=settled), prices=prices)


def run(
    params: Params, documents: pl.DataFrame, records: pl.LazyFrame, scores: pl.LazyFrame, corrected: pl.DataFrame
) -> Outputs:
    settings = params.metrics
    counted = in_split(records, settings.split)
    parts = Spool(outcomes_by_metrics(scores, counted))
    primary = choose_primary(settings.primary, parts.scan(), height(counted))
    summary = pl.concat(
        summarise(pl.concat([part, over_trials(part, primary)]), counted, settings.slices) for part in parts
    )
    summary = pl.concat([summary, *at_equal_length(parts.scan(), counted, settings.length_slopes)])
    # A system that the primary metric does not apply to can still be the baseline, so each keeps its first row.
    outcomes = pl.concat(
        part.filter((pl.col("metric") == primary) | pl.col("system").is_first_distinct()) for part in parts
    )
    board = rank_systems(outcomes, summary, primary, settings.baseline)
    board = with_frontier(board.join(costs(counted, params.prices), on="system", maintain_order="left"))
    by_labels = corrected.filter(metric=primary).select(
        "system", "labelled", "worth", corrected="estimate", corrected_lo="lo", corrected_hi="hi"
    )
    board = board.join(by_labels, on="system", how="left", maintain_order="left")
    traced = in_split(trace(records, parts.scan(), documents, primary), settings.split)
    plotted = board.select(escaped(board["system"]), "estimate", "lo", "hi")
    return {
        "summary": summary,
        "leaderboard": board,
        "selection": selection(outcomes, board),
        "contamination": contamination(outcomes, counted, primary, settings.contamination),
        "failures": traced.select(*RECORD_KEY, "cause").drop_nulls("cause"),
        "breakdown": breakdown(traced),
        "leaderboard.csv": plotted.write_csv(float_precision=DECIMALS_IN_GIT).encode(),
        "metrics.json": _for_git(board, summary, settings),
    }


def _for_git(board: pl.DataFrame, summary: pl.DataFrame, settings: MetricsSettings) -> bytes:
    """A few nested scalars, so that `dvc metrics diff` can be read in a pull request."""
    primary = board["metric"][0]
    rounded = overall(summary).with_columns(pl.col(pl.Float64).round(DECIMALS_IN_GIT))
    systems: dict[str, dict[str, object]] = {}
    for row in rounded.sort(pl.col("metric") != primary, maintain_order=True).iter_rows(named=True):
        if row["metric"] == primary:
            systems[row["system"]] = {primary: row["estimate"], **{k: row[k] for k in ("lo", "hi", "n", "unscored")}}
        elif settings.track == "all" or row["metric"] in settings.track:
            systems.setdefault(row["system"], {})[row["metric"]] = row["estimate"]
    metrics = {"primary": primary, "best": board["system"][0], "systems": systems}
    return f"{json.dumps(metrics, indent=2, ensure_ascii=False)}\n".encode()
