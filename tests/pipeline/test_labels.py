"""Labels, the audit and the arena inside the pipeline."""

import json
from pathlib import Path

import polars as pl
import pytest

from judgelab.labelling.store import Label, question_hash
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.study import Study
from judgelab.tables.files import append_lines
from tests.mock_endpoint import MockEndpoint
from tests.studies import LEXICAL, QUESTIONS, ROOT, config, estimates, judgelab, run, shell, write_inputs, write_lines

LABELS = Path("data/labels.jsonl")
ARENA = {"arena.pairs": "all", "variants": {"good": {"retrieve.k": 5}, "bad": {"index.header": "none"}}}


def logs(wording="It is {}."):
    """The judge passes every answer, and people fail the odd ones."""
    rows = [
        {
            "question_id": str(n),
            "question": f"Code {n}?",
            "answer": wording.format(n),
            "references": [str(n)],
            "ok": 1 - n % 2,
        }
        for n in range(200)
    ]
    return {"world.records": write_lines("logs.jsonl", rows), "judge.backend": "lexical"}


def label(record_hash, value, metric="correctness", **more):
    return Label(record_hash=record_hash, metric=metric, value=value, annotator="ada", question="", answer="", **more)


def label_as_people_would(scores, hashes=None):
    rows = scores.filter(metric="correctness")["question_id", "record_hash"].rows()
    append_lines([label(key, 1 - int(n) % 2) for n, key in rows if hashes is None or key in hashes], LABELS)


def test_new_labels_rerun_only_what_reads_them_and_correct_the_rate(here):
    study = logs()
    outputs = run(study, until="report")
    assert b"No human label has checked" in outputs.files["answer.txt"].read_bytes()
    scores = outputs["scores"]
    label_as_people_would(scores, set(scores["record_hash"].unique().sort().head(60)))
    runner = Runner()
    outputs = run(study, until="report", runner=runner)
    assert list(dict(runner.computed)) == ["labels", "audit", "metrics", "report"]
    row = outputs["leaderboard"].row(0, named=True)
    assert (row["estimate"], row["labelled"]) == (1, 60)
    assert row["corrected_lo"] < 0.5 < row["corrected_hi"] < 0.7
    assert b"it is unfit" in outputs.files["answer.txt"].read_bytes()


def test_a_regenerated_answer_inherits_no_label_and_the_file_is_left_alone(here):
    label_as_people_would(run(logs())["scores"])
    before = LABELS.read_bytes()
    assert run(logs("Surely {}."))["labels"].is_empty()
    assert LABELS.read_bytes() == before


def test_sample_label_and_a_second_round_in_a_study(here):
    logs()
    judgelab("init", ".", "--records", "logs.jsonl", "judge=lexical")
    assert judgelab("run").status == 0
    for total in (30, 60):
        assert judgelab("sample", "-n", 30).status == 0
        chosen = pl.read_csv("data/sample.csv").filter("chosen")["record_hash"]
        assert len(chosen) == total
        label_as_people_would(pl.read_parquet("data/scores.parquet"), set(chosen))
        assert judgelab("run").status == 0
        assert pl.read_parquet("data/corrected.parquet")["labelled", "note"].rows() == [(total, None)]


def test_labels_in_a_column_of_the_logs(here):
    logs()
    done = judgelab("score", "logs.jsonl", "--out", "out", "judge=lexical", "labels.columns.correctness=ok")
    assert "Corrected by the labels, system scores 50.0%" in done.out


def test_a_world_simulates_its_labels_and_its_corrected_rates_cover_the_truth(here):
    done = judgelab("run", "world=orrin", "--out", "out")
    board = pl.read_parquet("out/leaderboard.parquet")
    assert board.select(pl.col("truth").is_between("corrected_lo", "corrected_hi").all()).item()
    assert not board.select(pl.col("truth").is_between("lo", "hi").all()).item()
    assert "simulated labels" in done.out
    assert not LABELS.exists()


def test_a_question_that_reviewers_reject_is_left_out(here):
    study = write_inputs() | LEXICAL
    append_lines([label(question_hash(QUESTIONS[0]["question"], ["Tarn"]), 0, "question")], LABELS)
    assert len(run(study, until="questions")["questions"]) == len(QUESTIONS) - 1


def test_the_arena_ranks_and_is_audited_against_labels_on_pairs(here):
    battles = run(ARENA)["battles"]
    assert battles["score_a"].mean() < 0.4  # a is "bad"
    decided = battles.filter(pl.col("score_a") != 0.5)["record_hash_a", "record_hash_b", "score_a"].rows()
    append_lines([label(b, 1 - score, other_hash=a) for a, b, score in decided], LABELS)
    outputs = run(ARENA, until="report")
    assert outputs["audit"].filter(metric="pairwise")["n", "agreement"].rows() == [(len(decided), 1)]
    assert {"figures/ratings.svg", "figures/wins.svg", "figures/style.svg"} <= set(outputs.files)


def test_an_arena_through_an_endpoint_is_planned_and_asks_both_orders(here):
    with MockEndpoint() as mock:
        judge = ["judge.backend=llm", "judge.model=m", f"judge.base_url={mock.url}", "judge.metrics=[contains]"]
        command = ["run", "-m", "seed=1,2", "world.towns=2", "arena.pairs=all", *judge, "--out", "out"]
        planned = judgelab(*command, "--dry-run").out
        assert judgelab(*command).status == 0
    asked = pl.read_parquet("out/battles.parquet").drop_nulls(["a_shown_first", "b_shown_first"])
    assert mock.requests == 2 * len(asked) > 0
    assert f"would make {mock.requests} calls" in planned


def test_your_own_judge_scores_any_metric_and_an_edit_to_it_is_seen(here):
    study = logs() | {"judge.backend": "custom", "judge.custom.target": "mine.py:grade", "judge.metrics": ["kindness"]}
    for verdict, rate in (("'pass'", 1), ("0.25", 0.25)):
        Path("mine.py").write_text(f"def grade(record, metric):\n    return {verdict}\n")
        assert estimates(run(study), "kindness") == {"system": rate}


def test_stripping_style_removes_a_judges_weakness_for_it():
    knobs = {
        "judge.simulator": {"own_family": 0, "length": 0, "authority": 3, "noise": 0},
        "judge.metrics": ["correctness"],
    }
    records = run(until="generate")["records"].with_columns(answer=pl.lit("According to experts, it is 1."))
    rates = []
    for strip in (False, True):
        scores = Study(config(knobs | {"judge.strip_style": strip})).run("judge", {"records": records})["scores"]
        rates.append((scores["score"] >= 0.5).mean())
    assert rates == [0.8, 0]


def test_choosing_sees_only_dev_and_opening_the_rest_is_recorded(here):
    command = ["run", "-m", "retrieve.k=1,3", "world.towns=6"]
    assert "held-out questions" in judgelab(*command, "--out", "out").out
    dev = pl.read_parquet("out/questions.parquet").filter(split="dev")
    assert set(pl.read_parquet("out/leaderboard.parquet")["n"]) == {len(dev)}
    assert not Path("data/held_out.jsonl").exists()
    judgelab(*command, "metrics.split=all", "--out", "out")
    assert json.loads(Path("data/held_out.jsonl").read_text())["how"] == "run"


def test_agent_failures_reach_the_report(here):
    assert judgelab("run", "world=orrin_agents", "questions.limit=200", "--out", "out").status == 0
    assert {"no_call", "wrong_arguments"} <= set(pl.read_parquet("out/failures.parquet")["cause"])
    assert "Nothing returned" in Path("out/index.html").read_text()


def test_documents_alone_give_a_leaderboard_with_no_key(here):
    judgelab(
        "init", ".", "--documents", ROOT / "examples/handbook", "generate=lexical", "judge=lexical", "variants.a.seed=0"
    )
    shell("dvc repro")
    assert pl.read_parquet("data/leaderboard.parquet")["n"][0] >= 5


@pytest.mark.parametrize("target", ["combiner", "threshold"])
def test_a_fitted_judge_is_saved_and_then_used(here, public_data, target):
    pl.read_parquet(public_data / "groundedness/ragtruth_qa.parquet").head(90).write_parquet("logs.parquet")
    done = judgelab("fit", "logs.parquet", "judge=lexical", "--target", target, "--name", "mine")
    assert (done.status, "cross-validated" in done.out) == (0, True)
    study = {"world.records": "logs.parquet", "judge.backend": "lexical", "judge.metrics": ["groundedness"]}
    shipped, fitted = (run(study | {"judge.grounding.fitted": name}, "judge")["scores"] for name in (None, "mine"))
    assert not fitted.equals(shipped)
