"""Draw the figures and write the page."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("report")
