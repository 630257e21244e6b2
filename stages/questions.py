"""Read the questions, or write them from the documents."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("questions")
