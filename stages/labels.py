"""Read people's labels."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("labels")
