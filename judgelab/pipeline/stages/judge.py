"""Every score of every record."""

import polars as pl

from judgelab.graders.judging import judge_records
from judgelab.graders.settings import JudgeSettings
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.worlds.judges import WORLD_JUDGES


def run(params: Params, records: pl.LazyFrame) -> Outputs:
    judges = {name: JudgeSettings.model_validate(values) for name, values in params["judges"].items()}
    world = WORLD_JUDGES[params["world"]]
    return judge_records(
        records, judges, lambda settings, repeat: world(settings, params["seed"], repeat).grade
    )._asdict()
