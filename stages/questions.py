"""Read the questions, or ask the simulated world for them."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("questions")
