"""Cut the documents into chunks and index them."""

from judgelab.pipeline.dvc_stages import run_stage

run_stage("index")
