"""A study on a small file system. test_recovery.py runs this file where it may mount one."""

import os
from pathlib import Path

import polars as pl
import pytest

from judgelab.labelling.store import LABELS_FILE, Label, latest_labels
from judgelab.tables.files import append_lines
from tests.mock_endpoint import MockEndpoint
from tests.studies import judgelab, shell

pytestmark = pytest.mark.skipif("IN_TEST_NAMESPACE" not in os.environ, reason="mounts only in a namespace")


@pytest.fixture
def resize(here, monkeypatch):
    shell(f"mount -t tmpfs -o size=16k none {here}")
    os.chdir(here)
    monkeypatch.setenv("JUDGELAB_CACHE", ".judgelab")
    return lambda kilobytes: shell(f"mount -o remount,size={kilobytes}k {here}")


def label(number):
    return Label(record_hash=str(number), metric="correctness", value=1, annotator="ada", reason="why " * 100)


def test_a_run_stops_clearly_wherever_the_disk_fills_and_then_goes_on(resize, cache, monkeypatch):
    append_lines([label(0)], LABELS_FILE)
    labels, messages = LABELS_FILE.read_bytes(), []
    with MockEndpoint() as mock:
        run = f"run world.towns=2 generate.backend=llm generate.model=mock generate.base_url={mock.url}".split()
        run += ["generate.concurrency=1", "--out", "out"]
        while (done := judgelab(*run)).status:
            messages.append(done.err.splitlines()[-1])
            assert (done.status, "No space left on device" in messages[-1]) == (3, True)
            assert ".judgelab" in messages[-1] or "out/" in messages[-1]
            assert not list(Path().rglob("*.partial"))
            resize(int(16 * 1.5 ** len(messages)))
        # Only a reply that found no room is asked for again.
        assert 0 < mock.requests - 30 == sum("calls" in message for message in messages) < len(messages)
        scores = pl.read_parquet("out/scores.parquet")
        resize(9999)
        monkeypatch.setenv("JUDGELAB_CACHE", str(cache))
        assert judgelab(*run).status == 0
    assert pl.read_parquet("out/scores.parquet").equals(scores)
    assert LABELS_FILE.read_bytes() == labels


def test_labels_saved_before_and_after_are_whole(resize):
    saved = 0
    with pytest.raises(OSError, match=r"No space.*labels\.jsonl"):
        while True:
            append_lines([label(saved)], LABELS_FILE)
            saved += 1
    resize(64)
    append_lines([label(saved)], LABELS_FILE)
    assert [found.record_hash for found in latest_labels(LABELS_FILE)] == list(map(str, range(saved + 1)))
