"""Judge the systems' answers in pairs."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("arena")
