import json

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from judgelab.cli import estimating
from judgelab.core.errors import InputError

app = typer.Typer()
app.command()(estimating.sample)
app.command()(estimating.estimate)


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def table(tmp_path):
    rows = [f"{row:03},=1+{row},{-(row % 3)}," for row in range(90)]
    (tmp_path / "table.csv").write_text("\n".join(["id,answer,judge,human", *rows]))
    return tmp_path / "table.csv"


def test_estimate_prints_a_table_or_json(cases):
    arguments = ("estimate", cases / "labels_typed.csv", "--judge", "JUDGE", "--human", "human")
    header, row, *legend = invoke(*arguments).stdout.splitlines()
    assert "worth is the number of random labels" in " ".join(legend)
    assert header.split()[:6] == ["group", "n", "labelled", "estimate", "lo", "hi"]
    (result,) = json.loads(invoke(*arguments, "--json").stdout)
    assert row.split()[:4] == ["all", "230", "200", f"{result['estimate']:.3f}"]


def test_notes_are_printed_below_the_table(table):
    assert invoke("estimate", table, "--judge", "judge", "--human", "human").stdout.endswith("\nNo row is labelled.\n")


def test_json_is_the_whole_table_and_nothing_else(table):
    result = invoke("sample", table, "--judge", "judge", "-n", 12, "--width", 0.3, "--json")
    rows = json.loads(result.stdout)
    assert (len(rows), sum(row["chosen"] for row in rows), rows[7]["id"]) == (90, 12, "007")
    assert "needs about 39 labels" in result.stderr


def test_two_rounds_through_sheets_keep_text_as_text(table, tmp_path):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    invoke("sample", table, "--judge", "judge", "-n", 12, "--out", first)
    sheet = pl.read_csv(first, infer_schema=False)
    sheet.with_columns(human=pl.when(chosen="true").then(pl.lit("Yes"))).write_csv(first)
    invoke("sample", first, "--judge", "judge", "--human", "human", "-n", 8, "--out", second)
    sheet = pl.read_csv(second, infer_schema=False)
    assert sheet.row(7)[:2] == ("007", "'=1+7")
    assert ((sheet["chosen"] == "true").sum(), (sheet["human"] == "Yes").sum()) == (20, 12)
    (result,) = json.loads(invoke("estimate", second, "--judge", "judge", "--human", "human", "--json").stdout)
    assert (result["labelled"], result["estimate"], result["judge_only"]) == (12, 1, -1)


def test_no_file_is_overwritten(table):
    before = table.read_bytes()
    with pytest.raises(InputError, match="exists"):
        invoke("sample", table, "--judge", "judge", "-n", 12, "--out", table)
    assert table.read_bytes() == before
