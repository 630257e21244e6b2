"""Systems' answers to one question, judged in pairs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from judgelab.arena.battles import BATTLES, judge_battles
from judgelab.arena.judges import ArenaSettings, pair_judges
from judgelab.pipeline.stage import Outputs, StageParams, digests
from judgelab.pipeline.stages import judge
from judgelab.tables.batches import distinct
from judgelab.tables.splits import in_split

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config


class Params(StageParams):
    arena: ArenaSettings
    judging: judge.Params
    baseline: str | None
    split: str
    seed: int


def plan(config: Config) -> Params | None:
    if config.arena.pairs == "none":
        return None
    return Params(
        arena=config.arena.model_copy(update={"judge": judge.versioned(config.arena.judge)}),
        judging=judge.plan(config, config.base_variant()),
        baseline=config.baseline,
        split=config.split,
        seed=config.seed,
        inputs=digests(*config.arena.judge.source_files()),
    )


def run(params: Params | None, records: pl.LazyFrame, scores: pl.LazyFrame) -> Outputs:
    if not params:
        return {"battles": BATTLES.to_frame()}
    jury, worlds = params.judging.judges, params.judging.worlds
    supplied = {name: world.open().pair_judge(jury[name]) for name, world in worlds.items()}
    judges = pair_judges(jury, params.arena, scores.collect(), supplied)
    baseline, counted = params.baseline or distinct(records, "system")[0], in_split(records, params.split).collect()
    return {"battles": judge_battles(counted, params.arena, judges, baseline, params.seed)}
