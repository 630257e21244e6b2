"""Sweeps in several processes, and on Ray."""

import secrets
import sys
from importlib.util import find_spec
from pathlib import Path

import polars as pl
import pytest

from judgelab.models import embedder
from judgelab.pipeline.run_state import RunState
from judgelab.pipeline.runner import make_plan
from judgelab.pipeline.sweeps import Launch
from tests.mock_endpoint import MockEndpoint, error
from tests.namespaces import run_isolated
from tests.studies import config, judgelab, shell, write_inputs

needs_extra = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")

JOBLIB = "hydra/launcher=joblib hydra.launcher.n_jobs=2"
SWEEP = "run -m world.towns=2 generate.backend=llm generate.model=a,b,c --out out"


@needs_extra
def test_two_ray_nodes(tmp_path):
    if find_spec("torch"):
        embedder.embed(embedder.ENGLISH, ["Downloads the model, which the namespace cannot."])
    variables = {"HF_HUB_OFFLINE": "1", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    run_isolated("tests/pipeline/isolated_cluster.py", tmp_path / "inside", **variables)


@needs_extra
def test_parallel_jobs_share_one_budget_and_a_rerun_equals_a_plain_sweep(here):
    with MockEndpoint(latency=0.02) as mock:
        sweep = f"{SWEEP} generate.base_url={mock.url}"
        stopped = shell(f"judgelab {sweep} {JOBLIB} budget.calls=40", check=False, JUDGELAB_CACHE="cache")
        assert (stopped.status, mock.requests, stopped.err.count("Error")) == (3, 40, 1)
        assert stopped.err.endswith("Error: The budget of 40 calls is spent. A rerun goes on from here.\n")
        shell(f"judgelab {sweep} {JOBLIB}", JUDGELAB_CACHE="cache")
        assert mock.requests == 90
        scores = pl.read_parquet("out/scores.parquet")
        assert judgelab(*sweep.split()).status == 0
    assert pl.read_parquet("out/scores.parquet").equals(scores)


def test_no_job_starts_after_one_has_failed(here):
    with MockEndpoint(script=lambda _: error(401, "No.")) as mock:
        done = judgelab(*SWEEP.split(), f"generate.base_url={mock.url}")
    assert (done.status, done.err.count("Error")) == (3, 1)
    assert {call.body["model"] for call in mock.calls} == {"a"}


def test_a_node_that_does_not_share_the_cache_says_so(here):
    result = Launch(scratch=here, run=RunState()).attempt(pytest.fail)
    assert "All nodes must share it" in str(result)


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("hydra_plugins.hydra_ray_launcher", "-m hydra/launcher=ray retrieve.k=1,2"),
        ("hydra_plugins.hydra_joblib_launcher", "-m hydra/launcher=joblib retrieve.k=1,2"),
        ("ray", "cluster.shard=true world.documents=docs questions.file=questions.jsonl"),
    ],
)
def test_a_missing_extra_names_the_install_command(here, monkeypatch, module, arguments):
    write_inputs()
    monkeypatch.setitem(sys.modules, module, None)
    done = judgelab("run", *arguments.split(), "--out", "out")
    assert (done.status, 'pip install ".[ray]"' in done.err) == (2, True)


def test_the_cluster_reaches_dvc_stages_and_no_key(here):
    assert make_plan(config(cluster={"shard": True, "address": "auto"})) == make_plan(config())
    write_inputs()
    judgelab("init", ".", "--documents", "docs", "--questions", "questions.jsonl", "cluster.shard=true")
    Path("stages/ray.py").write_text("raise ModuleNotFoundError(name='ray')")
    assert 'pip install ".[ray]"' in shell("dvc repro generate", check=False).err


def test_a_dry_run_launches_nothing_and_the_cluster_cannot_be_swept(here, monkeypatch):
    pytest.importorskip("hydra_plugins")
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "cannot be swept" in judgelab("run", "-m", "cluster.shard=true,false", "--out", "out").err
    if find_spec("hydra_plugins.hydra_ray_launcher"):
        sweep = "run -m hydra/launcher=ray world.towns=2 retrieve.k=1,2 --out out --dry-run"
        assert "would make 0 calls" in judgelab(*sweep.split()).out
