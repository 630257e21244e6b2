"""Turn scores into rates with intervals, a leaderboard and causes of failure."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("metrics")
