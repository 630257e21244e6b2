"""The study's last run as a table that `judgelab sample` can draw from."""

from pathlib import Path

import polars as pl

from judgelab.auditing.study import SAMPLE, read_design, verdict_table
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.ownership import Ownership
from judgelab.labelling.criteria import on_one_scale
from judgelab.labelling.store import read_labels
from judgelab.pipeline.config import read_params
from judgelab.tables.reader import READERS, open_table
from judgelab.tables.sheets import table_bytes
from judgelab.tables.splits import in_split
from judgelab.tables.table import Table

_DESIGN_FILE = Ownership(
    "sample",
    "Move it, or set labels.sample to another name. If it holds labels, add them with `judgelab label --import`.",
    lambda path: path.suffix.lower() in READERS and open_table(path).frame.columns == SAMPLE.names(),
)


def save_design(table: pl.DataFrame, path: Path) -> None:
    _DESIGN_FILE.write(path, table_bytes(table.select(SAMPLE.names()), path))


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
    _DESIGN_FILE.check(design_file)
    labels = read_labels(Path(config.labels.file)).filter(pl.col("record_hash").is_in(scores["record_hash"].implode()))
    labels, design = on_one_scale(labels), read_design(design_file)
    return open_table(verdict_table(metric, in_split(records, config.split), scores, labels, design)), design_file
