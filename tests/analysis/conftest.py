from pathlib import Path

import numpy as np
import polars as pl
import pytest

from judgelab.analysis.leaderboard import rank_systems
from judgelab.analysis.outcomes import outcomes_of
from judgelab.analysis.summary import summarise
from judgelab.tables.parquet import to_parquet, write_whole
from judgelab.tables.schemas import GENERATION, RECORDS, SCORES, conform
from tests import studies


@pytest.fixture
def command():
    return studies.judgelab


@pytest.fixture
def write_run(here):
    """Each system is a list of scores, one a question; None is a failed call. Every fifth question is held out."""

    def write(folder, systems, metric="correctness", split="all", judge="rules", corrected=None, **columns):
        rows = [(name, q, score) for name, scores in systems.items() for q, score in enumerate(scores)]
        table = pl.DataFrame(rows, {"system": str, "q": int, "score": float}, orient="row")
        number = table["q"].to_numpy()
        table = table.with_columns(
            question_id=pl.col("q").cast(str),
            question=pl.format("Question {}?", "q"),
            answer=pl.format("Answer {}", "score"),
            trial=0,
            split=np.where(number % 5 == 4, "held_out", "dev"),
            metric=pl.lit(metric),
            judge=pl.lit(judge),
            status=pl.when(pl.col("score").is_null()).then(pl.lit("timeout")).otherwise(pl.lit("ok")),
        ).with_columns(pl.Series(name, values).gather(number) for name, values in columns.items())
        records, scores = conform(conform(table, RECORDS), GENERATION), conform(table, SCORES).select(SCORES.names())
        outcomes = outcomes_of(scores, records if split == "all" else records.filter(split=split))
        summary = summarise(outcomes, records, ["slice"])
        board = rank_systems(outcomes, summary, metric, None)
        board = board.with_columns(corrected=corrected, corrected_lo=0.0, corrected_hi=1.0)
        for name, written in {"records": records, "scores": scores, "summary": summary, "leaderboard": board}.items():
            write_whole(Path(folder, f"{name}.parquet"), to_parquet(written))

    return write
