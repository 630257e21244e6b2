"""Estimates with intervals, the leaderboard, and the causes of failure."""

import json

import polars as pl

from judgelab.evalsets.contamination import contamination
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.report.diagnosis import breakdown, trace
from judgelab.report.leaderboard import costs, rank_systems, with_frontier
from judgelab.report.outcomes import choose_primary, outcomes_of, over_trials
from judgelab.report.selection import selection
from judgelab.report.settings import MetricsSettings
from judgelab.report.summary import overall, summarise
from judgelab.tables.schemas import RECORD_KEY
from judgelab.tables.splits import in_split

DECIMALS = 3


def run(
    params: Params, documents: pl.DataFrame, records: pl.DataFrame, scores: pl.DataFrame, corrected: pl.DataFrame
) -> Outputs:
    settings = MetricsSettings.model_validate(params["metrics"])
    records = in_split(records, settings.split)
    outcomes = outcomes_of(scores, records)
    primary = choose_primary(settings.primary, outcomes, len(records))
    summary = summarise(pl.concat([outcomes, over_trials(outcomes, primary)]), records, settings.slices)
    board = rank_systems(outcomes, summary, primary, settings.baseline)
    board = with_frontier(board.join(costs(records, params["prices"]), on="system", maintain_order="left"))
    by_labels = corrected.filter(metric=primary).select(
        "system", "labelled", "worth", corrected="estimate", corrected_lo="lo", corrected_hi="hi"
    )
    board = board.join(by_labels, on="system", how="left", maintain_order="left")
    traced = trace(records, outcomes, documents, primary)
    return {
        "summary": summary,
        "leaderboard": board,
        "selection": selection(outcomes, board),
        "contamination": contamination(outcomes, records, primary, settings.contamination),
        "failures": traced.select(*RECORD_KEY, "cause").drop_nulls("cause"),
        "breakdown": breakdown(traced),
        "leaderboard.csv": board.select("system", "estimate", "lo", "hi").write_csv(float_precision=DECIMALS).encode(),
        "metrics.json": _for_git(board, summary, settings),
    }


def _for_git(board: pl.DataFrame, summary: pl.DataFrame, settings: MetricsSettings) -> bytes:
    """A few nested scalars, so that `dvc metrics diff` can be read in a pull request."""
    primary = board["metric"][0]
    rounded = overall(summary).with_columns(pl.col(pl.Float64).round(DECIMALS))
    systems: dict[str, dict[str, object]] = {}
    for row in rounded.sort(pl.col("metric") != primary, maintain_order=True).iter_rows(named=True):
        if row["metric"] == primary:
            systems[row["system"]] = {primary: row["estimate"], **{k: row[k] for k in ("lo", "hi", "n", "unscored")}}
        elif settings.track == "all" or row["metric"] in settings.track:
            systems.setdefault(row["system"], {})[row["metric"]] = row["estimate"]
    metrics = {"primary": primary, "best": board["system"][0], "systems": systems}
    return f"{json.dumps(metrics, indent=2, ensure_ascii=False)}\n".encode()
