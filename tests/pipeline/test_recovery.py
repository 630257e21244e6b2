"""Two runs at once, Ctrl-C and a full disk leave the caches and the labels whole."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from judgelab.core.disk import write_bytes
from judgelab.labelling.store import LABELS_FILE, Label
from judgelab.pipeline import run_state, store
from judgelab.pipeline.stage import stages
from judgelab.tables.files import append_lines
from tests.mock_endpoint import MockEndpoint
from tests.namespaces import run_isolated
from tests.studies import environment, judgelab

SMALL = ["run", "world.towns=2", "--out", "out"]


def paid(mock):
    return [*SMALL, "generate.backend=llm", "generate.model=mock", f"generate.base_url={mock.url}"]


def started(arguments):
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(["judgelab", *arguments], env=environment(), text=True, process_group=0, **pipes)


def written():
    return {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()}


def test_two_runs_at_once_pay_once_and_leave_the_result_of_one(here):
    with MockEndpoint(latency=0.05) as mock:
        runs = [started(paid(mock)), started(paid(mock))]
        errors = [run.communicate()[1] for run in runs]
        assert [run.returncode for run in runs] == [0, 0], errors
        together = written()
        assert judgelab(*paid(mock)).status == 0
    assert (mock.requests, written()) == (30, together)


def test_another_run_does_not_reset_the_spending():
    run_state.begin_run()
    first = run_state.current_run()
    write_bytes(run_state.ledger_file(), b"[3, 0]")
    run_state.begin_run()
    run_state.end_run()
    run_state.join_run(first)
    assert run_state.ledger_file().read_text() == "[3, 0]"


def test_ctrl_c_in_each_stage_and_while_it_is_saved(here, cache, monkeypatch):
    def interrupt(*_, **__):
        signal.raise_signal(signal.SIGINT)

    def write_and_interrupt(path, content):
        write_whole(path, content)
        if path.is_relative_to(cache / "store" / name):
            interrupt()

    append_lines([Label(record_hash="a", metric="correctness", value=1, annotator="ada")], LABELS_FILE)
    labels, write_whole = LABELS_FILE.read_bytes(), store.write_whole
    for name, stage in stages().items():
        for owner, function, stand_in in (
            (stage.module, "run", interrupt),
            (store, "write_whole", write_and_interrupt),
        ):
            with monkeypatch.context() as patch:
                patch.setattr(owner, function, stand_in)
                done = judgelab(*SMALL)
            assert (done.status, done.err.splitlines()[-1][:20]) == (3, "Stopped: interrupted")
            assert {file.suffix for file in (cache / "store" / name).iterdir()} <= {".lock"}
    assert judgelab(*SMALL).status == 0
    resumed = written()
    monkeypatch.setenv("JUDGELAB_CACHE", str(here / "clean"))
    judgelab(*SMALL)
    assert (written(), LABELS_FILE.read_bytes()) == (resumed, labels)


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_ctrl_c_among_paid_calls_repeats_only_those_in_flight(here, launcher):
    if launcher == "joblib":
        pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    with MockEndpoint(latency=0.2) as mock:
        sweep = [*paid(mock), "-m", "seed=0", "generate.concurrency=2"]
        run = started([*sweep, f"hydra/launcher={launcher}"])
        while mock.answered < 4 and run.poll() is None:
            time.sleep(0.005)
        os.killpg(run.pid, signal.SIGINT)
        message = run.communicate()[1]
        assert (run.returncode, "Stopped: interrupted" in message, "Traceback" in message) == (3, True, False), message
        assert mock.requests < 30
        mock.latency = 0
        assert judgelab(*sweep).status == 0
    assert len({json.dumps(call.body) for call in mock.calls}) == 30 >= mock.requests - 2


def test_a_full_disk(tmp_path):
    run_isolated("tests/pipeline/isolated_full_disk.py", tmp_path / "inside")
