"""Read people's labels, or on a world simulate them."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("labels")
