"""Check params.yaml, and write down what each later stage depends on."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("plan")
