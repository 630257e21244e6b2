"""A label keeps its scale, its annotator and its reason, and an export holds one metric on one scale."""

import json
from pathlib import Path

import polars as pl
import pytest

import judgelab as package
from judgelab.labelling.criteria import criterion_of
from judgelab.labelling.store import LABELS_FILE, Label, read_labels
from judgelab.tables.files import append_lines
from tests.studies import LOGS, judgelab, label_all, read_table

RATINGS = pl.int_range(pl.len()) % 5 + 1


def exported(*arguments, name="out.csv"):
    done = judgelab("label", *arguments, "--export", name)
    assert done.status == 0, done.err
    return read_table(name)


def test_a_verdict_and_a_rating_of_one_answer_both_stand(records):
    label_all("ann", records)
    assert (
        "no correctness labels on the scale 1-5"
        in judgelab("label", records, "--scale", "1-5", "--export", "x.csv").err
    )
    assert "replace" not in label_all("ann", records, "--scale", "1-5", label=RATINGS, rows=5).out
    assert exported(records, "--scale", "1-5")["human"].drop_nulls().sort().to_list() == [1, 2, 3, 4, 5]
    assert exported(records)["human"].sort().to_list() == [0] * 6 + [1] * 6


def test_a_run_uses_the_labels_on_the_metrics_own_scale(records):
    label_all("bob", records, "--scale", "1-5", label=RATINGS)
    label_all("ann", records, rows=4)
    done = judgelab("score", records, "judge=lexical")
    assert "Left out: 12 labels on 1-5" in done.err
    assert pl.read_parquet("report/labels.parquet")["annotator"].to_list() == ["ann"] * 4


@pytest.mark.parametrize(
    ("earlier", "options", "is_kept"),
    [
        ([0, 1], ["--scale", "1-5"], False),
        ([2, 5], [], False),
        ([2, 9], ["--scale", "1-5"], False),
        ([2, 5], ["--scale", "1-5"], True),
    ],
)
def test_the_tables_own_labels_are_merged_only_on_one_scale(rows, write_records, earlier, options, is_kept):
    path = write_records([row | {"human": earlier[at % 2]} for at, row in enumerate(rows)])
    label_all("ann", path, *options, label=RATINGS if options else None, rows=4)
    table = exported(path, *options)
    assert table["human"].count() == (12 if is_kept else 4)
    assert is_kept or table["source_human"].to_list() == earlier * 6


def test_each_further_metric_on_an_export_gets_columns_of_its_own(records):
    source = records
    for metric, rows in (("correctness", 12), ("groundedness", 4), ("answer_relevance", 2)):
        label_all("ann", source, "--metric", metric, rows=rows)
        table, source = exported(source, "--metric", metric, name=f"{metric}.csv"), f"{metric}.csv"
    assert table["correctness_human", "groundedness_human", "human"].count().row(0) == (12, 4, 2)
    assert exported(source, "--metric", "answer_relevance").equals(table)


def test_an_export_that_does_not_name_its_metric_is_not_merged(rows, write_records):
    path = write_records([row | {"human": 1, "human_reason": None} for row in rows])
    label_all("ann", path, rows=4)
    assert exported(path)["source_human", "human"].count().row(0) == (12, 4)


def test_a_column_that_the_run_used_for_another_metric_is_not_merged(rows, write_records):
    path = write_records([row | {"human": 1} for row in rows])
    judgelab("score", path, "judge=lexical", "labels.columns.groundedness=human")
    label_all("ann", "report", rows=4)
    assert exported("report")["groundedness_human", "human"].count().row(0) == (12, 4)


def test_an_export_is_not_read_as_another_metric_or_scale(records):
    label_all("ann", records, "--scale", "1-5", label=pl.lit(1))
    exported(records, "--scale", "1-5")
    for command in (
        ["label", records, "--import", "out.csv"],
        ["fit", "out.csv", "judge=lexical"],
        ["score", "out.csv", "judge=lexical", "labels.columns.groundedness=human"],
    ):
        assert "holds labels of correctness (1 to 5)" in judgelab(*command).err


def test_labels_that_record_no_scale_are_told_apart_by_their_values(here):
    given = {"ann": [1, 0] * 5, "bob": [0.25, 1], "cy": [1, 1]}
    rows = ((name, at, value) for name, values in given.items() for at, value in enumerate(values))
    append_lines([Label(record_hash=str(at), metric="m", value=v, annotator=name) for name, at, v in rows], LABELS_FILE)
    scales = dict(read_labels(LABELS_FILE, criterion_of("m", "1-5"))["annotator", "scale"].rows())
    assert scales == {"ann": "pass/fail", "bob": "1-5", "cy": "1-5"}


def test_an_old_sheet_does_not_undo_a_newer_one(records):
    first = sheet(records, ["ann"] * 2)
    judgelab(*first)
    pl.read_csv("s.csv").with_columns(label=pl.lit("fail")).write_csv("corrections.csv")
    judgelab("label", records, "--import", "corrections.csv")
    assert "0 added" in judgelab(*first).out
    assert read_labels(LABELS_FILE)["value"].to_list() == [0, 0]


def test_an_export_keeps_the_texts_that_the_labels_are_bound_to(here):
    Path("logs.csv").write_text('input,response,ground_truth,context,cost\nShare?,50%,0.50," It is 50%. ",1.5\n')
    label_all("ann", "logs.csv")
    assert exported("logs.csv", name="out.parquet").row(0)[:5] == ("Share?", "50%", "0.50", " It is 50%. ", 1.5)


def sheet(records, names, labels="pass", **columns):
    judgelab("label", records, "--sheet", "blank.csv")
    table = pl.read_csv("blank.csv").head(len(names))
    table.with_columns(annotator=pl.Series(names, dtype=pl.String), label=pl.lit(labels), **columns).write_csv("s.csv")
    return ("label", records, "--import", "s.csv")


def test_the_option_wins_over_the_name_in_a_copied_sheet(records):
    judgelab(*sheet(records, ["ann"] * 3))
    done = judgelab(*sheet(records, ["ann"] * 3, "fail"), "--annotator", "Bob")
    assert "By bob: 3 added." in done.out
    assert set(read_labels(LABELS_FILE)["annotator", "value"].rows()) == {("ann", 1), ("bob", 0)}
    assert "By ann: 3 added, of which 3 replace theirs" in judgelab(*sheet(records, ["ann"] * 3, "fail")).out


def test_a_name_in_the_first_row_holds_for_the_sheet(records):
    judgelab(*sheet(records, ["Cy", None, None]))
    assert read_labels(LABELS_FILE)["annotator"].to_list() == ["cy"] * 3


@pytest.mark.parametrize(
    ("options", "message"), [([], "row 4: the annotator is blank"), (["--annotator", "bo"], "ann")]
)
def test_a_row_of_several_peoples_sheet_is_never_guessed(records, options, message):
    done = judgelab(*sheet(records, ["ann", "bo", None]), *options)
    assert (done.status, message in done.err, LABELS_FILE.exists()) == (2, True, False)


def test_a_sheet_erases_no_reason_and_corrects_a_label_from_a_fast_clock(records):
    judgelab(*sheet(records, ["ann"], reason=pl.lit("Checked.")))
    assert "0 added" in judgelab(*sheet(records, ["ann"])).out
    append_lines([Label(**read_labels(LABELS_FILE).row(0, named=True), time="2999-01-01T00:00:00Z")], LABELS_FILE)
    judgelab(*sheet(records, ["ann"], "fail"))
    assert read_labels(LABELS_FILE)["value"].to_list() == [0]


def test_annotators_can_be_compared_with_no_judge_whatever_their_names(records):
    label_all("Reason", records, label=pl.Series(["pass"] * 6 + ["fail"] * 6))
    label_all("bo li", records, label=pl.Series(["pass"] * 4 + ["fail"] * 8))
    command = judgelab("label", records, "--export", "out.csv").out.rpartition("judgelab ")[2].split()
    (row,) = json.loads(judgelab(*command, "--json").out)
    assert (row["n"], row["agreement"], row["kappa"]) == pytest.approx((12, 10 / 12, 2 / 3))
    assert "kappa" in judgelab(*command).out
    assert package.audit(read_labels(LABELS_FILE), human="value")["kappa"][0] == pytest.approx(2 / 3)
    assert "two people" in judgelab("audit", "out.csv", "--human", "human").err


@pytest.fixture
def study(here, monkeypatch):
    variants = ["variants.good.seed=0", "variants.poor.index.header=none"]
    judgelab("init", "study", "world.towns=12", "labels.simulator.count=0", "labels.file=ours.jsonl", *variants)
    monkeypatch.chdir("study")
    assert judgelab("run").status == 0
    return here / "study"


def test_a_study_that_is_named_from_elsewhere_gets_its_own_files(study, here, monkeypatch):
    judgelab("sample", "-n", 20)
    (here / "elsewhere").mkdir()
    monkeypatch.chdir(here / "elsewhere")
    label_all("ann", "../study")
    assert read_labels(study / "ours.jsonl").height <= 20
    label_all("bob", "../study/data/records.parquet", rows=2)
    assert set(read_labels(study / "ours.jsonl")["annotator"]) == {"ann", "bob"}
    assert judgelab("compare", "../study:good", "../study:poor", "--held-out").status == 0
    assert judgelab("gate", "../study", "--graduate").status == 0
    assert (
        list(Path().iterdir()),
        {"held_out.jsonl", "streaks.jsonl"} - {f.name for f in (study / "data").iterdir()},
    ) == ([], set())


@pytest.mark.parametrize("folder", [".", "notes"])
def test_score_finds_the_labels_of_its_report_anywhere_in_a_study(study, monkeypatch, folder):
    (study / folder).mkdir(exist_ok=True)
    monkeypatch.chdir(study / folder)
    judgelab("score", LOGS, "judge=lexical")
    label_all("ann", "report", rows=3)
    judgelab("score", LOGS, "judge=lexical")
    assert pl.read_parquet("report/labels.parquet").height == 3


@pytest.mark.usefixtures("study")
def test_a_studys_export_gives_the_corrected_rates_of_its_report():
    judgelab("sample", "-n", 60)
    label_all("ann")
    judgelab("run")
    exported()
    found = package.estimate("out.csv", judge="judge_correctness", human="human", by="system")
    columns = ("n", "labelled", "estimate", "lo", "hi")
    expected = pl.read_parquet("data/corrected.parquet").select(columns).to_numpy()
    assert found.select(columns).to_numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.usefixtures("study")
def test_labels_of_pairs_are_in_the_report():
    good = pl.read_parquet("data/records.parquet").filter(system="good").select(pl.col("question") + pl.col("answer"))
    is_good = (pl.col("question") + pl.col("answer_a")).is_in(good.to_series().implode())
    label_all("ann", "--pairs", label=pl.when(is_good).then(pl.lit("a")).otherwise(pl.lit("b")), rows=60)
    assert "They prefer good." in judgelab("run").out
    assert "Pairs that people compared" in Path("reports/index.html").read_text()
