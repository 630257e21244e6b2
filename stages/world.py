"""Read the documents or the logs, or build the simulated world."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("world")
