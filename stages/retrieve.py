"""Find the best chunks for each question."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("retrieve")
