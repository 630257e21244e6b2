"""The study's last run as a table that `judgelab sample` can draw from."""

from pathlib import Path

import polars as pl

from judgelab.audit.study import read_design, verdict_table
from judgelab.errors import InputError, did_you_mean
from judgelab.labelling.store import read_labels
from judgelab.pipeline.config import read_params
from judgelab.tables.reader import open_table
from judgelab.tables.splits import in_split
from judgelab.tables.table import Table


def study_verdicts(metric: str | None) -> tuple[Table, Path]:
    """The counted rows, with the labels and the design so far; and the file that holds the design."""
    config = read_params()
    try:
        records, scores, board = (
            pl.read_parquet(f"data/{name}.parquet") for name in ("records", "scores", "leaderboard")
        )
    except FileNotFoundError:
        raise InputError("There is no run to sample from. Run `dvc repro`, or name a table.") from None
    metric = metric or board["metric"][0]
    if metric not in scores["metric"]:
        raise InputError(f"The last run did not score {metric!r}. {did_you_mean(metric, set(scores['metric']))}")
    design_file = Path(config.labels.sample)
    labels, design = read_labels(Path(config.labels.file)), read_design(design_file)
    return open_table(verdict_table(metric, in_split(records, config.split), scores, labels, design)), design_file
