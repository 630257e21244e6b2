"""A sweep: its jobs, and the one leaderboard that they make."""

from collections.abc import Sequence
from pathlib import Path

from judgelab.pipeline.budget import within_budget
from judgelab.pipeline.config import Config
from judgelab.pipeline.hydra_runs import sweep
from judgelab.pipeline.plan import make_plan
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.runs import UP_TO_JUDGE, run_study


def run_sweep(base: Config, overrides: Sequence[str], out: Path | None) -> Config:
    """Each job fills the store up to the judge. One run over all of them then finds everything there."""
    runner = Runner()

    def job(config: Config) -> None:
        with within_budget(config.budget):
            runner.run(make_plan(config, UP_TO_JUDGE))

    config = sweep(base, overrides, job)
    run_study(config, out, runner)
    return config
