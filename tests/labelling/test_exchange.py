"""Sheets out and in, and the labelled table, through the command."""

import json
from pathlib import Path

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

import judgelab
from judgelab.cli.labelling import label
from judgelab.core.errors import InputError
from judgelab.labelling.store import LABELS_FILE, Label, question_hash, read_labels
from judgelab.tables.battles import read_battles
from judgelab.tables.files import append_lines
from judgelab.tables.sheets import write_table
from tests import studies
from tests.studies import read_table

app = typer.Typer()
app.command()(label)

ADA_PASSES = pl.when(pl.col("answer").str.starts_with("Ada")).then(pl.lit(" Pass")).otherwise(pl.lit("NO"))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def filled(labels, *arguments, name="sheet.xlsx"):
    run(*arguments, "--sheet", name)
    write_table(read_table(name).with_columns(label=labels), Path(name))
    return name


@pytest.mark.parametrize("name", ["sheet.xlsx", "sheet.csv", "sheet.json"])
def test_from_a_blind_sheet_to_a_labelled_table(records, name):
    sheet = filled(ADA_PASSES, records, name=name)
    columns = ["item", "question", "references", "answer", "label", "reason", "annotator", "instructions"]
    assert read_table(sheet).columns == columns
    assert "12 added" in run(records, "--import", sheet, "--export", "out.csv")
    table = read_table("out.csv")
    assert table.select("question_id", "judge", "human").rows()[:2] == [("000", 0.9731, 1), ("000", 0.0269, 0)]
    assert table["human"].to_list() == [1, 0] * 6


def test_importing_again_adds_nothing_and_undoes_nothing(records):
    sheet = filled(ADA_PASSES, records, "--annotator", "Ann")
    run(records, "--import", sheet)
    append_lines([Label(**read_labels(LABELS_FILE).row(0, named=True) | {"value": None})], LABELS_FILE)
    before = LABELS_FILE.read_bytes()
    assert "0 added" in run(records, "--import", sheet)
    assert LABELS_FILE.read_bytes() == before


def test_a_second_unnamed_sheet_cannot_replace_the_first(records):
    run(records, "--import", filled(ADA_PASSES, records))
    second = filled(pl.lit("pass"), records, name="second.csv")
    with pytest.raises(InputError, match="--annotator"):
        run(records, "--import", second)
    run(records, "--import", second, "--annotator", "Bo Li", "--export", "out.csv")
    assert read_table("out.csv").select("human", "human_bo_li").rows()[:2] == [(1, 1), (0.5, 1)]


def test_a_regenerated_answer_inherits_no_label(records, rows, write_records):
    sheet = filled(ADA_PASSES, records)
    row = read_table(sheet)["answer"].index_of(rows[0]["answer"]) + 2
    run(records, "--import", sheet)
    write_records([{**rows[0], "answer": "Someone else."}, *rows[1:]])
    assert f"sheet.xlsx, row {row}: left out" in run(records, "--import", sheet, "--export", "out.csv")
    assert read_table("out.csv")["human"].to_list()[:3] == [None, 0, 1]
    assert read_labels(LABELS_FILE).height == 12


def test_a_sheet_for_another_metric_is_refused(records):
    sheet = filled(ADA_PASSES, records, "--metric", "groundedness")
    with pytest.raises(InputError, match="another --metric"):
        run(records, "--import", sheet)


def test_a_hand_made_sheet_is_matched_by_its_text(records):
    Path("mine.csv").write_text(
        "\ufeffMy review;;;;\r\n\r\nItem;Question;Answer;Human;Notes\r\n"
        "1;Who built mill 0? ;Ada  built mill 0.;Yes;fine\r\n"
        "2;Who built mill 1?;Bo built mill 1.;?;\r\n"
        "3;Who built mill 2?;Bo built mill 2.;;\r\n"
    )
    run(records, "--import", "mine.csv")
    assert read_labels(LABELS_FILE).select("value", "reason").rows() == [(1, "fine"), (None, "")]


def test_curled_quotes_match_but_an_ambiguous_row_does_not(write_records):
    rows = [{"question": "Who's there?", "answer": "Me", "contexts": [context]} for context in "ab"]
    path = write_records(rows)
    Path("bare.csv").write_text("question,answer,label\nWho’s there?,Me,1\n")
    with pytest.raises(InputError, match="row 2: left out"):
        run(path, "--import", "bare.csv")
    Path("full.csv").write_text("question,answer,contexts,label\nWho’s there?,Me,b,1\n")
    run(path, "--import", "full.csv", "--export", "out.csv")
    assert read_table("out.csv")["human"].to_list() == [None, 1]


@pytest.mark.parametrize(
    ("second", "message"), [("maybe", "row 3: label is 'maybe'. Write pass, fail or unsure"), ("0", "row 3: .* row 2")]
)
def test_an_unclear_row_stops_the_whole_import(records, second, message):
    row = "Who built mill 0?,Ada built mill 0."
    Path("mine.csv").write_text(f"question,answer,label\n{row},1\n{row},{second}\n")
    with pytest.raises(InputError, match=message):
        run(records, "--import", "mine.csv")
    assert not LABELS_FILE.exists()


def test_label_studio_gives_peoples_labels_only(records, rows):
    def annotation(choice, **fields):
        return {"result": [{"from_name": "ok", "type": "choices", "value": {"choices": [choice]}}], **fields}

    annotations = [
        annotation("Correct", completed_by={"email": "ann@example.org"}),
        annotation("Incorrect", completed_by=7),
        annotation("Correct", completed_by=8, was_cancelled=True),
    ]
    tasks = [
        {"id": 1, "data": rows[0], "annotations": annotations},
        {"id": 2, "data": rows[1], "annotations": [], "predictions": [annotation("Correct")]},
    ]
    Path("studio.json").write_text(json.dumps(tasks))
    run(records, "--import", "studio.json", "--column", "label=ok")
    assert read_labels(LABELS_FILE).select("annotator", "value").rows() == [("ann@example.org", 1), ("7", 0)]


def test_a_scale_is_stored_from_0_to_1_and_exported_as_typed(records):
    options = (records, "--scale", "1-5")
    with pytest.raises(InputError, match="Write 1, 2, 3, 4, 5 or unsure"):
        run(*options, "--import", filled(pl.lit(6), *options, name="wrong.csv"))
    run(*options, "--import", filled(pl.lit(4), *options), "--export", "out.csv")
    assert set(read_labels(LABELS_FILE)["value"]) == {0.75}
    assert set(read_table("out.csv")["human"]) == {4}


def test_pairs_export_as_battles(records):
    better = pl.when(pl.col("answer_a").str.starts_with("Ada")).then(pl.lit("a")).otherwise(pl.lit("B"))
    run(records, "--pairs", "--import", filled(better, records, "--pairs"), "--export", "battles.csv")
    battles = read_table("battles.csv")
    assert [row[row["winner"]] for row in battles.to_dicts()] == ["secret_alpha"] * 6
    assert read_battles(Path("battles.csv")).height == 6


def test_a_question_set_is_reviewed(records):
    Path("questions.csv").write_text("question,reference\nWho built it?,Ada\n")
    options = ("questions.csv", "--questions")
    run(*options, "--import", filled(pl.lit("fail"), *options))
    labels = read_labels(LABELS_FILE).select("record_hash", "metric", "value")
    assert labels.rows() == [(question_hash("Who built it?", ["Ada"]), "question", 0)]


def test_labels_that_a_table_already_has_are_kept(rows, write_records):
    path = write_records([{**row, "human": "yes", "chosen": row is rows[1]} for row in rows])
    run(path, "--import", filled(ADA_PASSES, path), "--export", "out.csv")
    assert read_table("out.csv")["human"].to_list() == [1, 0] + [1] * 10


def test_nobodys_work_is_overwritten(records):
    sheet = filled(ADA_PASSES, records)
    run(records, "--import", sheet)
    for option, path in [("--sheet", sheet), ("--export", sheet), ("--export", records), ("--export", LABELS_FILE)]:
        before = Path(path).read_bytes()
        with pytest.raises(InputError, match="another name"):
            run(records, option, path)
        assert Path(path).read_bytes() == before


def test_a_study_labels_its_sample_on_its_primary_metric(records):
    with pytest.raises(InputError, match="Run the study first"):
        run()
    scores = judgelab.score(records, "data", backend="lexical", judge={"metrics": ["answer_relevance"]})
    Path("reports").mkdir()
    Path("data/metrics.json").rename("reports/metrics.json")
    scores.select("record_hash", chosen=pl.col("question_id") == "003").write_csv("data/sample.csv")
    run("--import", filled(ADA_PASSES), "--export", "out.parquet")
    assert set(read_labels(LABELS_FILE)["record_hash"]) == set(scores.filter(question_id="003")["record_hash"])
    table = pl.read_parquet("out.parquet").join(scores, on=["system", "question_id"])
    assert table["judge_answer_relevance"].to_list() == pytest.approx(table["score"].to_list(), abs=1e-6)
    assert table["human"].drop_nulls().sort().to_list() == [0, 1]


def test_a_study_keeps_its_labels_where_its_params_say(here):
    (here / "params.yaml").write_text("world: {towns: 2}\nlabels: {file: ours.jsonl}\n")
    assert studies.judgelab("run", "judge.metrics=[correctness]").status == 0
    studies.judgelab("label", "--sheet", "sheet.csv")
    pl.read_csv("sheet.csv").head(3).with_columns(label=pl.lit("pass")).write_csv("filled.csv")
    assert studies.judgelab("label", "--import", "filled.csv").status == 0
    assert len(read_labels(here / "ours.jsonl")) == 3
    assert not LABELS_FILE.exists()
