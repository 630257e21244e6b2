"""Systems' answers to one question, judged in pairs."""

import polars as pl

from judgelab.arena.battles import BATTLES, judge_battles
from judgelab.arena.judges import pair_judges
from judgelab.arena.settings import ArenaSettings
from judgelab.graders.settings import JudgeSettings
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.tables.batches import distinct
from judgelab.tables.splits import in_split
from judgelab.worlds.judges import WORLD_JUDGES
from judgelab.worlds.pairwise import world_pair_judge


def run(params: Params, records: pl.LazyFrame, scores: pl.LazyFrame) -> Outputs:
    if not params:
        return {"battles": BATTLES.to_frame()}
    settings, seed = ArenaSettings.model_validate(params["arena"]), params["seed"]
    jury = {name: JudgeSettings.model_validate(values) for name, values in params["judges"].items()}
    judges = pair_judges(
        jury, settings, scores.collect(), lambda judge: world_pair_judge(WORLD_JUDGES[params["world"]], judge, seed)
    )
    baseline = params["baseline"] or distinct(records, "system")[0]
    return {"battles": judge_battles(in_split(records, params["split"]).collect(), settings, judges, baseline, seed)}
