"""The judge of pairs that goes with each back end."""

from collections.abc import Callable, Mapping

import polars as pl

from judgelab.arena.settings import ArenaSettings
from judgelab.graders.catalogue import CODE
from judgelab.graders.judge import Judge
from judgelab.graders.pairwise import LlmPairJudge, PairJudge, ScorePairJudge, recorded_grades
from judgelab.graders.pairwise_custom import CustomPairJudge
from judgelab.graders.settings import JudgeSettings


def pair_judges(
    judges: Mapping[str, JudgeSettings],
    settings: ArenaSettings,
    scores: pl.DataFrame | None,
    simulator: Callable[[JudgeSettings], PairJudge],
) -> dict[str, PairJudge]:
    """A judge of pairs for each pointwise judge. One with no language model compares its own pointwise
    scores: those in `scores`, or without that table, new ones.
    """
    if settings.judge.target:
        return {"custom": CustomPairJudge(settings.judge, settings.criterion)}

    def pair_judge(name: str, judge: JudgeSettings) -> PairJudge:
        if judge.backend == "llm":
            return LlmPairJudge(judge, settings.criterion)
        if judge.backend == "simulated":
            return simulator(judge)
        own = pl.col("judge").is_in([name, CODE])
        grade = Judge(judge).grade if scores is None else recorded_grades(scores.filter(own))
        return ScorePairJudge(grade, settings.metrics, settings.margin)

    return {name: pair_judge(name, judge) for name, judge in judges.items()}
