"""Two Ray nodes on one host. test_cluster.py runs this file where loopback is the only network."""

import os
import socket
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
import pytest

from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.models import cluster, embedder
from judgelab.models.cluster import ClusterSettings
from tests.mock_endpoint import MockEndpoint, error
from tests.studies import environment, judgelab, shell, write_inputs

ADDRESS = "127.0.0.1:6379"
SWEEP = "run -m retrieve.k=1,2 generate.backend=llm generate.model=mock generate.concurrency=1 judge.backend=lexical"
ON_RAY = f"hydra/launcher=ray cluster.address={ADDRESS}"

pytestmark = pytest.mark.skipif("IN_TEST_NAMESPACE" not in os.environ, reason="Ray may run only in a namespace")


@pytest.fixture(scope="module", autouse=True)
def nodes():
    """Each node has one core, and starts outside the study. They end with the namespace."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    start = "ray start --block --node-ip-address=127.0.0.1 --num-cpus=1 --object-store-memory=80000000"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        started = []
        for role in ("--head --include-dashboard=false --disable-usage-stats", f"--address={ADDRESS}"):
            variables = environment(RAY_TMPDIR=folder, PYTHONUNBUFFERED="1")
            command = f"{start} {role}".split()
            started.append(subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True))
            assert any("Ray runtime started" in line for line in started[-1].stdout)
        yield [psutil.Process(node.pid) for node in started]


@pytest.fixture
def sharding():
    with cluster.using_cluster(ClusterSettings(shard=True, address=ADDRESS)):
        yield


def busy_workers(nodes, task):
    workers = []
    for child in (child for node in nodes for child in node.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            if f"ray::{task}" in " ".join(child.cmdline()):
                workers.append(child)
    return workers


def same_tables(first, second, *names):
    def read(folder, name):
        return pl.read_parquet(f"{folder}/{name}.parquet").drop("seconds", strict=False)

    return all(read(first, name).equals(read(second, name)) for name in names)


def test_a_sweep_equals_a_local_one_and_a_killed_worker_repeats_only_its_call_in_flight(here, nodes):
    def kill_the_caller(_):
        if mock.requests == 3:
            for worker in busy_workers(nodes, "_run_job"):
                if any(link.raddr and link.raddr.port == mock.port for link in worker.net_connections()):
                    worker.kill()

    write_inputs()
    with MockEndpoint(script=kill_the_caller) as mock:
        sweep = f"{SWEEP} generate.base_url={mock.url} world.documents=docs questions.file=questions.jsonl"
        done = shell(f"judgelab {sweep} {ON_RAY} --out ray", JUDGELAB_CACHE="shared")
        sent = [digest(call.body) for call in mock.calls]
        assert judgelab(*sweep.split(), "--out", "local").status == 0
    assert same_tables("ray", "local", "retrieved", "records", "scores")
    assert [call for call, times in Counter(sent).items() if times > 1] == [sent[2]]
    assert len(sent) - 1 == mock.requests - len(sent)
    assert {"pid=" in line for line in done.err.splitlines() if "judge: computing" in line} == {True}


def test_a_wrong_address_is_one_message(here):
    done = shell("judgelab run -m hydra/launcher=ray cluster.address=127.0.0.1:1 --out out", check=False)
    assert (done.status, done.err.count("\n"), "'127.0.0.1:1' cannot be used" in done.err) == (3, 1, True)


def test_a_jobs_error_is_one_message(here):
    with MockEndpoint(script=lambda _: error(401, "No.")) as mock:
        done = judgelab(*f"{SWEEP} {ON_RAY} generate.base_url={mock.url} world.towns=2 --out out".split())
    assert (done.status, done.err.count("Error"), "401" in done.err) == (3, 1, True)


@pytest.mark.usefixtures("sharding")
def test_shards_reach_both_nodes_and_outlive_a_worker(here):
    def work(rows):
        import ray

        Path(ray.get_runtime_context().get_node_id()).with_suffix(".node").touch()
        while len(list(Path().glob("*.node"))) < 2:
            time.sleep(0.05)
        if 300 in rows and not Path("killed").exists():
            Path("killed").touch()
            os._exit(1)
        return [row * row for row in rows]

    assert sorted(cluster.in_shards(work, range(500))) == [row * row for row in range(500)]
    assert Path("killed").exists()


@pytest.mark.usefixtures("sharding")
def test_a_shards_error_keeps_its_kind_and_its_text():
    def work(_):
        raise InputError("No such model.")

    with pytest.raises(InputError, match=r"^No such model\.$"):
        list(cluster.in_shards(work, range(300)))


def test_a_sharded_stage_equals_a_local_one_though_a_worker_is_killed(here, nodes):
    pytest.importorskip("torch")
    study = f"run world.towns=30 questions.limit=20 retrieve.method=dense index.embedder={embedder.ENGLISH}"
    study += " variants.only.seed=0"
    command = f"judgelab {study} cluster.shard=true cluster.address={ADDRESS} --out ray"
    with subprocess.Popen(command.split(), env=environment(JUDGELAB_CACHE="sharded")) as run:
        while not (workers := busy_workers(nodes, "_run_shard")):
            assert run.poll() is None
            time.sleep(0.3)
        workers[0].kill()
        assert judgelab(*study.split(), "--out", "local").status == 0
    assert run.returncode == 0
    assert len(pl.read_parquet("ray/chunks.parquet")) > cluster.SHARD_ROWS
    assert same_tables("ray", "local", "chunks", "retrieved", "scores")
