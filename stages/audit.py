"""Check the judge against the labels, and correct its rates."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("audit")
