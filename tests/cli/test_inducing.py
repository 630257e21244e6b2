import json
from pathlib import Path

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from judgelab.cli.inducing import induce
from judgelab.core.errors import InputError
from tests.induction.test_feedback import judge_at, kitchen, model
from tests.induction.test_ratings import rated
from tests.mock_endpoint import MockEndpoint
from tests.studies import judgelab

pytestmark = pytest.mark.usefixtures("here")


def run(*arguments):
    app = typer.Typer()
    app.command()(induce)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_the_card_as_json_and_as_text():
    rated().write_ndjson("rated.jsonl")
    card = json.loads(run("rated.jsonl", "--rating", "stars", "--json", "judge.backend=lexical"))
    assert card["learned"] is True and card["tau_lo"] < card["tau"] <= card["tau_hi"]
    text = run("rated.jsonl", "judge.backend=lexical", "--rating", "stars", "--ignore", "noise,bleu")
    assert "latency (column)" in text and "better than chance" in text and "noise" not in text


def test_feedback_asks_for_a_language_model():
    kitchen().write_csv("said.csv")
    with pytest.raises(InputError, match=r"judge.backend=llm"):
        run("said.csv", "--feedback", "comment")


def test_full_coverage_of_two_aspects_is_still_near_chance():
    kitchen(10).write_csv("said.csv")
    with MockEndpoint(script=model) as mock:
        text = run("said.csv", "--feedback", "comment", *(f"judge.{k}={v}" for k, v in judge_at(mock).items()))
    assert "Coverage 100%" in text and "near chance" in text


def test_orrin_brings_a_simulated_model_whose_rubrics_run_in_its_study():
    for step in (("init", ".", "world=orrin_agents"), ("run",)):
        assert judgelab(*step).status == 0
    text = run("data/records.parquet", "--feedback", "feedback")
    assert "These figures are simulated" in text and "near chance" not in text
    done = judgelab("run", "judge.metrics=[correctness,checks_account]")
    assert done.status == 0, done.err
    scores = pl.read_parquet("data/scores.parquet").filter(metric="checks_account")
    assert dict(scores.group_by("system").agg(pl.mean("score")).rows()) == pytest.approx(
        {"brisk": 0.2, "warm": 0.6}, abs=0.07
    )


def test_both_take_the_table_that_label_exports():
    table = kitchen(30)
    table.drop("comment").write_csv("answers.csv")
    table.with_columns(label=table["comment"].str.contains("Nice")).rename({"comment": "reason"}).write_csv("sheet.csv")
    for step in (("--import", "sheet.csv", "--annotator", "ann"), ("--export", "labelled.csv")):
        done = judgelab("label", "answers.csv", *step)
        assert done.status == 0, done.err
    with MockEndpoint(script=model) as mock:
        judge = [f"judge.{key}={value}" for key, value in judge_at(mock).items()]
        text = run("labelled.csv", "--feedback", "human_reason", *judge)
    assert "Coverage 100%" in text and "simulated" not in text
    card = json.loads(run("labelled.csv", "--rating", "human", "--json", "judge.backend=lexical"))
    assert card["n"] == 30 and Path(card["file"]).exists()


@pytest.mark.parametrize("options", [(), ("--rating", "a", "--feedback", "b"), ("--feedback", "b", "--name", "c")])
def test_options_that_do_not_go_together(options):
    with pytest.raises(InputError, match="--rating"):
        run("table.csv", *options)
