import json
from pathlib import Path

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from judgelab.analysis.outcomes import outcomes_of
from judgelab.cli.questions import search
from judgelab.core.errors import InputError
from judgelab.evalsets.search import FINDINGS, SEARCH_LOG, read_findings
from judgelab.evalsets.suites import regression_suite
from tests.studies import run, write_lines

app = typer.Typer()
app.command()(search)

APP = """
def answer(question):
    with open("calls.txt", "a") as calls:
        print(question, file=calls)
    if "refund" in question:
        raise ValueError("no refunds")
    return "Paris" if "parcel" in question else "Oslo"
"""


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def varn(here):
    Path("params.yaml").write_text("world: {towns: 12}\nquestions: {limit: 5}\nvariants: {b: {retrieve.k: 1}, a: {}}")


def test_it_finds_what_a_whole_run_finds_and_keeps_the_failures(varn, cache):
    assert read_findings().schema == FINDINGS
    whole, *regions = json.loads(command("--budget", 70, "--variant", "b", "--json"))
    asked = pl.read_ndjson(SEARCH_LOG, infer_schema_length=None)
    assert {entry.name for entry in (cache / "store").iterdir()} == {"world", "questions", "index"}

    outputs = run({"world.towns": 12, "retrieve.k": 1}, until="judge")
    outcomes = outcomes_of(outputs["scores"], outputs["records"]).filter(metric="correctness")
    both = asked.join(outcomes, on="question_id").join(outputs["questions"], on="question_id")
    assert len(both) == whole["asked"] == 70
    assert (both["error"] == 1 - both["value"]).all()
    assert set(both["split"]) == {"dev"}
    assert whole["questions"] == len(outputs["questions"].filter(split="dev"))
    assert whole["lo"] < whole["error_rate"] < whole["hi"]
    assert {region["error_rate"] for region in regions} == {None}
    assert {case.question_id for case in regression_suite()} == set(asked.filter(error=1)["question_id"])


def test_a_second_search_is_the_same_and_adds_nothing(varn):
    assert command("--budget", 20).startswith("a: ")
    first = SEARCH_LOG.read_bytes()
    assert "Added 0 questions" in command("--budget", 20)
    assert SEARCH_LOG.read_bytes() == first


def test_an_application_is_asked_only_what_is_picked_and_only_once(here):
    Path("app.py").write_text(APP)
    topics = ("parcel", "invoice", "password", "refund")
    rows = [{"question": f"Where is {topic} {n}?", "references": ["Oslo"]} for topic in topics for n in range(40)]
    write_lines("questions.jsonl", rows)
    Path("params.yaml").write_text("questions: {file: questions.jsonl}\napp: {target: 'app.py:answer', retries: 0}")
    whole, worst, *_ = json.loads(command("judge.backend=lexical", "--budget", 60, "--json"))
    calls = Path("calls.txt").read_text().splitlines()
    assert len(calls) == len(set(calls)) == 60
    assert (worst["topic"], worst["failed_answer"]) == ("parcel", "Paris")
    assert worst["failures"] == worst["questions"] == whole["failures"]
    assert whole["unscored"] == sum("refund" in call for call in calls) > 0


def test_what_cannot_be_searched_is_explained(varn):
    with pytest.raises(InputError, match="no variant 'c'"):
        command("--variant", "c")
    write_lines("logs.jsonl", [{"question": "q", "answer": "a"}])
    with pytest.raises(InputError, match="logged answers"):
        command("world.records=logs.jsonl")
    assert not SEARCH_LOG.exists()
