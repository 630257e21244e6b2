import json

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from judgelab.cli import deciding
from judgelab.core.errors import InputError
from judgelab.pipeline.probing import pair_probes


def run(*arguments):
    app = typer.Typer()
    app.command()(deciding.rank)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def battles(tmp_path):
    path = tmp_path / "battles.csv"
    path.write_text("one,two,winner,length_a,length_b\n" + "ash,birch,a,90,10\nash,birch,b,20,70\n" * 20)
    return path, "--column", "model_a=one", "--column", "model_b=two"


def test_json_is_a_list_of_objects_with_the_coefficients(battles):
    first, _ = json.loads(run(*battles, "--json", "--style", "--elo", 32))
    assert list(first)[:4] == ["system", "rating", "lo", "hi"]
    assert first["elo_sd"] > 0
    assert [value > 1 for name, value in first.items() if name.startswith("coefficient_")] == [True]


def test_the_readable_table_shows_ties_flags_and_coefficients(battles, cases):
    assert "ash: Undefeated" in run(cases / "battles_undefeated.csv")
    shown = run(*battles, "--style")
    assert "is a tie" in shown
    assert "Style coefficients" in shown


@pytest.fixture
def verdicts(tmp_path):
    rows = [f"{n},ash,birch,{row}\n" for n in range(30) for row in ("kin,a,a", "other,a,b")]
    path = tmp_path / "verdicts.csv"
    path.write_text("question_id,model_a,model_b,judge,a_shown_first,b_shown_first\n" + "".join(rows))
    return path


def test_pair_probes_read_recorded_verdicts(verdicts):
    table = pair_probes(verdicts, {}, [], None, 100, "ash=kin")
    assert table.filter(judge="other", probe="favours_first")["estimate"].item() == 1
    assert table.filter(probe="self_preference: ash")["estimate"].item() == 0.5


@pytest.mark.parametrize(("own", "message"), [("ash", "SYSTEM=JUDGE"), ("asj=kin", "'ash'"), ("ash=kim", "'kin'")])
def test_a_wrong_own_option_says_how_to_write_it(verdicts, own, message):
    with pytest.raises(InputError, match=message):
        pair_probes(verdicts, {}, [], None, 100, own)


def test_pair_probes_ask_a_live_judge(cases, tmp_path):
    records, lexical = cases / "records_clean.jsonl", ["judge.backend=lexical"]
    (tmp_path / "mine.py").write_text("def judge(p):\n    return 'ab'[len(p['answer_b']) > len(p['answer_a'])]\n")
    table = pair_probes(records, {}, lexical, f"{tmp_path / 'mine.py'}:judge", 100, None)
    assert table.filter(probe="padding").select("judge", "estimate").row(0) == ("custom", 0.5)
    table = pair_probes(records, {}, lexical, None, 100, None)
    assert table.filter(pl.col("probe") == "consistent").select("judge", "estimate").row(0) == ("lexical", 1)
