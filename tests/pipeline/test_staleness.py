"""A result is never older than what made it."""

import sys
from pathlib import Path

import polars as pl
import pytest

import judgelab as package
from judgelab.core.errors import InputError
from judgelab.core.user_code import source_files
from judgelab.testing import assert_passes
from tests.mock_endpoint import MockEndpoint, error
from tests.studies import LEXICAL, LOGS, estimates, judgelab, run, write_files, write_inputs, write_lines

FUNCTIONS = """
import helper

def grade(record, metric):
    return helper.VALUE

def check(record):
    return helper.VALUE

def answer(question):
    return ["No idea.", "The Tarn."][helper.VALUE]

def search(chunks, queries, k):
    return [list(range(len(chunks) * helper.VALUE)) for _ in queries]

def pick(pair):
    return "ba"[helper.VALUE]
"""
APP = """
from pathlib import Path

def answer(question):
    with open("asked.txt", "a") as log:
        log.write("x")
    return Path("prompt.txt").read_text()
"""


@pytest.fixture(autouse=True)
def own_modules(here, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])


@pytest.mark.parametrize(
    ("values", "table", "column"),
    [
        ({"judge.backend": "custom", "judge.custom.target": "mine.py:grade"}, "leaderboard", "estimate"),
        ({"judge.backend": "custom", "judge.custom.target": "mine:grade"}, "leaderboard", "estimate"),
        ({"judge.metrics": ["own"]}, "leaderboard", "estimate"),
        ({"app.target": "mine.py:answer", "app.version": "1"}, "records", "answer"),
        ({"retrieve.method": "mine.py:search"}, "records", "contexts"),
        (
            {"arena": {"pairs": "all", "order": "random", "judge.target": "mine.py:pick"}}
            | {"variants": {"a": {}, "b": {"retrieve.method": "none"}}},
            "battles",
            "score_a",
        ),
    ],
)
def test_editing_an_imported_module_computes_again(values, table, column):
    study = write_inputs() | LEXICAL | values
    write_files({"mine.py": FUNCTIONS, "helper.py": "from deep.inner import VALUE\n"})
    write_files({"conf/rubrics/own.yaml": "checks: [function: mine.py:check]"})
    results = []
    for value in (1, 0, 1):  # within one second, and with the same size
        write_files({"deep/inner.py": f"VALUE = {value}\n"})
        results.append(run(study)[table][column].to_list())
    assert results[0] == results[2] != results[1]


@pytest.mark.parametrize(
    ("code", "used"),
    [
        ("def f():\n    import near", ["app/near.py"]),
        ("import json, numpy, judgelab, missing", []),
        ("from pkg import one", ["pkg/__init__.py", "pkg/one.py", "pkg/two.py"]),
        ("from pkg import *", ["pkg/__init__.py", "pkg/one.py", "pkg/two.py", "pkg/unused.py"]),
        ("import importlib\nimportlib.import_module('pkg.two')", ["pkg/__init__.py", "pkg/two.py"]),
        ("import importlib\nimportlib.import_module(input())", ["app/near.py"]),
        ("import sys\nsys.path.insert(0, 'vendor/lib')\nimport far", ["vendor/lib/far.py"]),
    ],
)
def test_the_sources_of_a_function(here, code, used):
    write_files(dict.fromkeys([".git/HEAD", "app/near.py", "pkg/__init__.py", "pkg/two.py", "pkg/unused.py"], ""))
    write_files({"app/main.py": code, "pkg/one.py": "from . import two", "vendor/lib/far.py": ""})
    assert source_files("app/main.py:f") == [Path("app/main.py"), *(here / name for name in used)]


def test_two_applications_each_get_their_own_module_of_one_name():
    write_inputs()
    write_files(
        {f"{folder}/mine.py": FUNCTIONS for folder in "ab"} | {"a/helper.py": "VALUE=0", "b/helper.py": "VALUE=1"}
    )
    variants = {folder: {"app.target": f"{folder}/mine.py:answer"} for folder in "ab"}
    records = run({"questions.file": "questions.jsonl", "judge.backend": "lexical"}, variants=variants)["records"]
    assert set(records["system", "answer"].rows()) == {("a", "No idea."), ("b", "The Tarn.")}


def test_a_model_that_is_trained_again_in_its_folder_is_run_again():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    tokenizer = transformers.BertTokenizer({name: n for n, name in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]"])})
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    model = transformers.BertForSequenceClassification(transformers.BertConfig(vocab_size=8, num_labels=1, **sizes))
    judge = {"metrics": ["groundedness"], "methods": {"groundedness": "nli"}, "grounding": {"model": "model@2"}}
    for bias in (9, -9):
        torch.nn.init.constant_(model.classifier.bias, bias)
        model.save_pretrained("model@2")
        tokenizer.save_pretrained("model@2")
        assert package.score(LOGS, judge=judge)["score"].mean() == pytest.approx(float(bias > 0), abs=0.01)


def test_a_check_that_raised_is_tried_again():
    code = "import os\ndef check(record):\n    if os.path.exists('down'):\n        raise ConnectionError\n    return 1"
    write_files({"mine.py": code, "conf/rubrics/own.yaml": "checks: [function: mine.py:check]", "down": ""})
    command = ["score", LOGS, "judge=lexical", "judge.metrics=[own]"]
    assert judgelab(*command).status == 3
    Path("down").unlink()
    assert judgelab(*command).status == 0
    assert set(pl.read_parquet("report/scores.parquet")["score"]) == {1}


def test_a_request_that_the_server_rejected_is_tried_again():
    with MockEndpoint(script=lambda call: error(400, "No.") if "mayor" in call.user else None) as mock:
        values = {"world.towns": 2, "generate": {"backend": "llm", "model": "mock", "base_url": mock.url}}
        assert estimates(run(values), "correctness", "unscored")["baseline"] > 0
        mock.script = None
        assert estimates(run(values), "correctness", "unscored")["baseline"] == 0


@pytest.fixture
def stopped():
    """A run of an application with no version, which stopped at the judge. Gives the command that scores it."""
    write_files({"bot.py": APP, "prompt.txt": "Oslo"})
    write_lines("q.jsonl", [{"question": f"Where is {n}?", "reference": "Oslo"} for n in range(6)])
    command = ["run", "--out", "out", "questions.file=q.jsonl", "app.target=bot.py:answer"]
    with MockEndpoint(script=lambda _: error(401, "No.")) as mock:
        done = judgelab(*command, "judge.backend=llm", "judge.model=mock", f"judge.base_url={mock.url}")
    assert (done.status, "--resume" in done.err) == (3, True)
    return [*command, "judge=lexical"]


def test_a_stopped_run_never_gives_the_old_applications_answers(stopped):
    Path("prompt.txt").write_text("Bergen")
    assert judgelab(*stopped).status == 0
    assert set(pl.read_parquet("out/records.parquet")["answer"]) == {"Bergen"}


def test_it_resumes_on_request_whatever_ran_between_and_only_once(stopped):
    assert judgelab("score", LOGS, "judge=lexical").status == judgelab(*stopped, "--dry-run").status == 0
    for calls in (6, 12):
        assert judgelab(*stopped, "--resume").status == 0
        assert len(Path("asked.txt").read_text()) == calls


@pytest.mark.parametrize("fault", ["judge.nosuch=1", "world.records=missing.csv", "metrics.primary=recall"])
def test_gate_and_compare_refuse_a_run_that_failed(fault):
    score = ["score", LOGS, "judge=lexical"]
    assert [judgelab(*score, "--out", out).status for out in ("report", "good")] == [0, 0]
    assert judgelab(*score, fault, "--dry-run") and judgelab("gate").status == 0
    assert judgelab(*score, fault).status == 2
    for command in (["gate"], ["gate", "good", "--baseline", "report"], ["compare"], ["compare", "report:old", "good"]):
        done = judgelab(*command)
        assert (done.status, "failed, was stopped" in done.err) == (2, True)
    assert judgelab(*score).status == judgelab("gate").status == 0
    with pytest.raises(InputError):
        package.score("missing.csv", "report")
    with pytest.raises(InputError, match="failed, was stopped"):
        assert_passes("report")


def test_gate_refuses_a_study_whose_settings_are_broken():
    judgelab("init", ".", "world.towns=2", "variants.a.seed=0")
    assert judgelab("run").status == judgelab("gate").status == 0
    Path("params.yaml").write_text("retrieve: {k: [")
    assert judgelab("gate").status == 2
