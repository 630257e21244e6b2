"""A sweep: its jobs, and the one leaderboard that they make."""

import os
from collections.abc import Sequence
from pathlib import Path
from platform import node

from judgelab.models.cluster import using_cluster
from judgelab.models.settings import ClusterSettings
from judgelab.pipeline.budget import within_budget
from judgelab.pipeline.config import Config
from judgelab.pipeline.hydra_runs import sweep
from judgelab.pipeline.plan import make_plan
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.runs import UP_TO_JUDGE, run_study


def run_sweep(base: Config, overrides: Sequence[str], out: Path | None) -> Config:
    """Each job fills the store up to the judge. One run over all of them then finds everything there."""
    runner, here = Runner(), (node(), os.getpid())

    def job(config: Config) -> None:
        # A worker computes its own rows: shards would wait for the very cores that the jobs hold.
        cluster = config.cluster if (node(), os.getpid()) == here else ClusterSettings()
        with within_budget(config.budget), using_cluster(cluster):
            runner.run(make_plan(config, UP_TO_JUDGE))

    config = sweep(base, overrides, job)
    run_study(config, out, runner)
    return config
