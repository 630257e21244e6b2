"""Estimates with intervals, the leaderboard, and the causes of failure."""

import json

import polars as pl

from judgelab.evalsets.contamination import contamination
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.report.costs import costs, with_frontier
from judgelab.report.diagnosis import breakdown, trace
from judgelab.report.leaderboard import rank_systems
from judgelab.report.length import at_equal_length
from judgelab.report.outcomes import choose_primary, outcomes_by_metrics, over_trials
from judgelab.report.selection import selection
from judgelab.report.settings import MetricsSettings
from judgelab.report.summary import overall, summarise
from judgelab.tables.batches import Spool, height
from judgelab.tables.schemas import RECORD_KEY
from judgelab.tables.sheets import escaped
from judgelab.tables.splits import in_split

DECIMALS = 3


def run(
    params: Params, documents: pl.DataFrame, records: pl.LazyFrame, scores: pl.LazyFrame, corrected: pl.DataFrame
) -> Outputs:
    settings = MetricsSettings.model_validate(params["metrics"])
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
    board = with_frontier(board.join(costs(counted, params["prices"]), on="system", maintain_order="left"))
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
        "leaderboard.csv": plotted.write_csv(float_precision=DECIMALS).encode(),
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
