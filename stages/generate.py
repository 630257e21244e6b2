"""Answer each question, or call the application that does."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("generate")
