"""Every score of every record."""

import polars as pl

from judgelab.graders.judging import judge_records
from judgelab.graders.settings import JudgeSettings
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.worlds.varn.judge import SimulatedJudge


def run(params: Params, records: pl.DataFrame) -> Outputs:
    judges = {name: JudgeSettings.model_validate(values) for name, values in params["judges"].items()}
    tables = judge_records(
        records, judges, simulator=lambda settings, repeat: SimulatedJudge(settings, params["seed"], repeat).grade
    )
    return tables._asdict()
