import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import judgelab as library
from judgelab.tables.schemas import SCORES
from tests.studies import judgelab, scores_of, write_lines

CLEAN = ["clean.jsonl", "ragas_bom.csv", "ragas_numpy_lists.csv", "deepeval.csv", "spreadsheet.csv"]


def score(path, *more):
    done = judgelab("score", path, "--out", "out", "judge.backend=lexical", *more)
    assert done.status == 0, done.err
    return pl.read_parquet("out/scores.parquet"), done.out


def test_every_dialect_gives_the_scores_of_the_clean_file(here, cases):
    clean, *others = (score(cases / f"records_{name}")[0] for name in CLEAN)
    assert clean.schema == SCORES
    assert scores_of(clean, "contains") == [1, 0, 1]
    assert all(other.equals(clean) for other in others)


@pytest.mark.parametrize("backend", ["lexical", "local"])
def test_the_edge_cases(here, cases, backend):
    if backend == "local":
        pytest.importorskip("torch")
    scores = library.score(cases / "records_edge.jsonl", "out", backend=backend)
    grounded = {row["question_id"]: row for row in scores.filter(metric="groundedness").to_dicts()}
    assert all(grounded[name]["score"] < 0.5 for name in ("blank-context", "bare-name-wrong", "borrowed-value"))
    assert all(grounded[name]["score"] >= 0.5 for name in ("bare-name-right", "pleasantry"))
    assert (grounded["abstains"]["score"], grounded["abstains"]["status"]) == (None, "abstained")
    assert pl.read_parquet("out/summary.parquet").filter(metric="right_abstention")["estimate"][0] == 1
    page = Path("out/index.html").read_text()
    assert "=1+1 ${oc.env:HOME} {answer}" in page
    assert "&lt;script&gt;" in page
    assert "<script>document" not in page
    assert "<mark>Eskholm was founded in 1790.</mark>" in page


def test_metrics_that_the_columns_cannot_support_are_skipped_in_one_line(here):
    scores, said = score(write_lines("logs.jsonl", [{"question": "Who is the mayor?", "answer": "The mayor is Ida."}]))
    assert set(scores["metric"]) == {"answer_relevance", "abstained"}
    (line,) = [line for line in said.splitlines() if line.startswith("Skipped")]
    assert "groundedness (add contexts)" in line


def test_systems_are_compared_and_a_sample_keeps_them_paired(here):
    rows = [
        {"bot": bot, "question": f"Code {n}?", "answer": str(n if bot == "new" else 0), "references": [str(n)]}
        for n in range(1, 41)
        for bot in ("old", "new")
    ]
    scores, said = score(write_lines("logs.jsonl", rows), "--column", "system=bot", "--limit", 30)
    assert "new is best" in said
    assert scores.filter(metric="correctness")["question_id"].value_counts()["count"].to_list() == [2] * 15


def test_a_missing_answer_is_counted_and_too_many_give_status_3(here):
    write_lines("logs.jsonl", [{"question": "A?", "answer": "Ida"}, {"question": "B?", "answer": None}])
    done = judgelab("score", "logs.jsonl", "--out", "out", "judge=lexical")
    assert done.status == 3
    assert json.loads(Path("out/metrics.json").read_text())["systems"]["system"]["unscored"] == 1
    assert "no_answer" in Path("out/index.html").read_text()


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_the_function_takes_frames_and_writes_nothing_unasked(here, frame):
    rows = {"question": ["Who?"], "answer": ["Ida Brenn. She is 40."], "contexts": [["Ida Brenn is the mayor."]]}
    scores = library.score(frame(rows), backend="lexical", judge={"metrics": ["factuality", "factual_f1"]})
    assert scores["score"].to_list() == pytest.approx([0.5, 2 * 0.5 * 0.1 / 0.6], abs=1e-5)
    assert list(here.iterdir()) == []


def test_code_checks_pass_on_only_what_they_cannot_decide(here):
    Path("conf/rubrics").mkdir(parents=True)
    Path("conf/rubrics/mine.yaml").write_text(
        "version: 1\nchecks:\n  - function: check.py:digits\notherwise: correctness"
    )
    Path("check.py").write_text("def digits(record):\n    return True if record.answer.isdigit() else None\n")
    rows = [{"question": "Who?", "answer": answer, "references": ["Ida"]} for answer in ("7", "Ida", "Olav")]
    scores, _ = score(write_lines("logs.jsonl", rows), "judge.metrics=[mine]")
    assert [value >= 0.5 for value in scores["score"]] == [True, True, False]


def test_another_projects_files_at_our_usual_paths_are_left_alone(here, cases):
    theirs = {"data/sample.csv": "a,b\n1,2", "data/labels.jsonl": '{"cat": 1}', "data/search.jsonl": '{"q": 1}'}
    for name, text in (theirs | {"conf/config.yaml": "defaults: [model/big]", "params.yaml": "lr: 1"}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    assert scores_of(score(cases / "records_clean.jsonl")[0], "contains") == [1, 0, 1]
