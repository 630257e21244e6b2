"""Read the documents or the logs."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("world")
