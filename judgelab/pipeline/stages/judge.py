"""Every score of every record."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from judgelab.graders.judge import Grade, judge_records
from judgelab.graders.registry import expand, get_metric
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.target import TargetSettings
from judgelab.pipeline import run_state
from judgelab.pipeline.resolve import judge_files, judges_of
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import Outputs, StageParams, digests, model_digests

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config, Variant


class Params(StageParams):
    judges: dict[str, JudgeSettings]  # the jury by name, or the one judge
    worlds: dict[str, WorldChoice]  # of those that are simulated


def plan(config: Config, variant: Variant) -> Params:
    judges = judges_of(variant.judge)
    for judge in judges.values():
        for metric in expand(judge.metrics):
            get_metric(metric).check(judge)
    files = dict.fromkeys(file for judge in judges.values() for file in judge_files(judge))
    models = [name for j in judges.values() for name in (j.grounding.model, *j.relevance.model_dump().values())]
    return Params(
        judges={name: _as_used(judge) for name, judge in judges.items()},
        worlds={
            name: WorldChoice.of(config.world, variant.seed, judge=judge)
            for name, judge in judges.items()
            if judge.backend == "simulated"
        },
        inputs=digests(*files) + model_digests(*models),
    )


def _as_used(judge: JudgeSettings) -> JudgeSettings:
    unused = ["jury"] if judge.calls_endpoint else ["jury", *EndpointSettings.model_fields]
    return judge.reset(*unused).model_copy(update={"custom": versioned(judge.custom)})


def versioned(judge: TargetSettings) -> TargetSettings:
    """A judge behind a URL may change at any time, so without a version its verdicts last for one run."""
    if judge.is_http and not judge.version:
        return judge.model_copy(update={"version": run_state.session_of(str(judge.target))})
    return judge


def run(params: Params, records: pl.LazyFrame) -> Outputs:
    def backend_of(name: str, repeat: int) -> Grade | None:
        return params.worlds[name].open().judge(params.judges[name], repeat) if name in params.worlds else None

    return judge_records(records, params.judges, backend_of)._asdict()
