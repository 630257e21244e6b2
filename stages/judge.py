"""Score each answer."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("judge")
