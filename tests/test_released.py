"""What release 0.1.0 stored opens whole.

The archive is a project that it made at /srv/shop. The study has replies from a mock model and from a judge that
imports a helper, a sampling plan, made-up labels of three kinds, an export and a JUnit file. `report` is from `score`.
"""

import json
import os
import tarfile
import time
from pathlib import Path

import polars as pl
import pytest

from judgelab.core.disk import path_digest
from judgelab.core.hashing import digest
from judgelab.labelling.store import LABELS_FILE, read_labels
from judgelab.models.cache import open_cache
from judgelab.rag.app import AppFields
from tests.studies import judgelab, run, shell, write_files, write_lines


@pytest.fixture
def study(here, cases, monkeypatch):
    with tarfile.open(cases / "released_project.tar.xz") as archive:
        archive.extractall(filter="data")
    shell("git init -q -b main && git add -A && git commit -qm released")
    monkeypatch.delenv("JUDGELAB_CACHE")
    monkeypatch.chdir("study")
    assert judgelab("init", ".", "--upgrade").status == 0
    Path("params.yaml").write_text(Path("params.yaml").read_text().replace("calls: null", "calls: 0"))


def tables():
    return {name: pl.read_parquet(f"data/{name}.parquet") for name in ("scores", "labels", "corrected", "audit")}


@pytest.mark.usefixtures("study")
def test_its_study_gives_the_same_results_with_no_call():
    before, labels = tables(), LABELS_FILE.read_bytes()
    metrics = json.loads(Path("reports/metrics.json").read_text())
    assert judgelab("gate", "--baseline", "main", "--junit", "gate.xml").status == 0
    assert "0 calls made" in shell("dvc repro").err
    for name, table in tables().items():
        assert table.select(before[name].columns).equals(before[name]), name
    assert (json.loads(Path("reports/metrics.json").read_text()), LABELS_FILE.read_bytes()) == (metrics, labels)
    assert set(read_labels(LABELS_FILE)["metric", "scale"].rows()) == {
        ("correctness", "pass/fail"),
        ("correctness", None),
        ("helpfulness", "ratings"),
    }
    assert judgelab("label", "--metric", "helpfulness", "--scale", "1-5", "--export", "rated.csv").status == 0
    assert set(pl.read_csv("rated.csv")["human"].drop_nulls()) == {1, 2, 3, 4, 5}
    assert judgelab("sample", "-n", 1).status == 0


@pytest.mark.usefixtures("study")
def test_its_verdicts_are_not_used_for_a_judge_whose_helper_has_changed():
    Path("words.py").write_text("def holds(answer, reference):\n    return False\n")
    os.utime("words.py", (time.time() + 10**8,) * 2)
    assert "budget of 0 calls" in judgelab("run").err


@pytest.mark.usefixtures("study")
def test_its_folder_of_results_is_a_baseline_and_can_be_written_again(monkeypatch):
    monkeypatch.chdir("..")
    shell("rm -rf .git")
    assert judgelab("score", "logs.csv", "judge=lexical", "--out", "after").status == 0
    assert judgelab("gate", "after", "--baseline", "report").status == 0
    assert judgelab("score", "logs.csv", "judge=lexical").status == 0


def test_replies_under_the_absolute_path_of_an_application_are_found_under_the_relative_one(here):
    write_files({"bot.py": "def answer(question):\n    return 'New'\n"})
    write_lines("q.jsonl", [{"question": "Where?"}])
    identity = (f"{here}/bot.py:answer", AppFields().model_dump(), {}, digest("1", [path_digest(Path("bot.py"))]))
    with open_cache("calls") as cache:
        reply = {"answer": "Paid for", "passages": None, "seconds": 1}
        cache.put("application", {digest("app", identity, "Where?", 0): json.dumps(reply).encode()})
    values = {"questions.file": "q.jsonl", "app.target": "bot.py:answer", "app.version": "1"}
    assert run(values, until="generate")["records"]["answer"].to_list() == ["Paid for"]
