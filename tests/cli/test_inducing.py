import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from judgelab.cli.inducing import induce
from judgelab.core.errors import InputError
from tests.induction.test_feedback import kitchen
from tests.induction.test_ratings import rated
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


def test_feedback_needs_no_setting():
    kitchen().write_csv("said.csv")
    assert "Coverage 100%" in run("said.csv", "--feedback", "comment")


def test_both_take_the_table_that_label_exports():
    table = kitchen()
    table.drop("comment").write_csv("answers.csv")
    table.with_columns(label=table["comment"].str.contains("Nice")).rename({"comment": "reason"}).write_csv("sheet.csv")
    for step in (("--import", "sheet.csv", "--annotator", "ann"), ("--export", "labelled.csv")):
        done = judgelab("label", "answers.csv", *step)
        assert done.status == 0, done.err
    assert json.loads(run("labelled.csv", "--feedback", "human_reason", "--json"))["coverage"] == 1
    card = json.loads(run("labelled.csv", "--rating", "human", "--json", "judge.backend=lexical"))
    assert card["n"] == 120 and Path(card["file"]).exists()


@pytest.mark.parametrize("options", [(), ("--rating", "a", "--feedback", "b"), ("--feedback", "b", "--name", "c")])
def test_options_that_do_not_go_together(options):
    with pytest.raises(InputError, match="--rating"):
        run("table.csv", *options)
