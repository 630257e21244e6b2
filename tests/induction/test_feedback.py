import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import judgelab
from judgelab.core.errors import InputError, RunStopped
from judgelab.graders.base import Record, Verdict, as_records, record_hash
from judgelab.graders.llm.rubric import Rubric, load_rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.feedback import (
    AspectCoverage,
    best_set,
    choose_rubrics,
    induce_from_feedback,
    measure_coverage,
    read_feedback,
)
from judgelab.induction.model import NO_METRIC, Aspect, LlmFeedbackModel
from judgelab.labelling.store import LABELS_FILE, Label
from judgelab.tables.files import append_lines
from judgelab.tables.records import read_records
from judgelab.worlds.orrin.agent import simulate_runs
from judgelab.worlds.orrin.corpus import build_questions
from judgelab.worlds.orrin.feedback import SimulatedFeedbackModel
from judgelab.worlds.orrin.settings import AGENTS, AgentKnobs
from tests.mock_endpoint import MockEndpoint
from tests.mock_model import blocks

pytestmark = pytest.mark.usefixtures("here")


def kitchen(rows=120):
    endings, said = ("", "Then let it rest."), ("Far too loud.", "I hate the shouting.")
    return pl.DataFrame(
        {
            "question": f"How long do I bake dish {row}?",
            "answer": f"Bake it for {row} minutes. {'DELICIOUS, folks!' if row % 3 == 0 else endings[row % 2]}",
            "comment": said[row % 2] if row % 3 == 0 else "Nice and calm.",
        }
        for row in range(rows)
    )


def model(call):
    """It finds the shouting only when it may have four metrics, and adds an idle one when it may have more."""
    keys, user = list(call.schema["properties"]), call.user
    if keys == ["aspects"]:
        (said,) = blocks(user, "feedback")
        sign = "positive" if "Nice" in said else "negative"
        return json.dumps({"aspects": [{"behaviour": "Its tone.", "feedback": said, "sign": sign}]})
    if keys == ["metrics"]:
        names = {"2": ["../Idle"], "4": ["Calm"]}.get(blocks(user, "count")[0], ["Calm", "Idle"])
        return json.dumps(
            {"metrics": [{"name": n, "definition": f"It is {n}.", "aspects": list(range(999))} for n in names]}
        )
    if keys[0] == "1":
        first = blocks(user, "metric")[0].partition(":")[0]
        return json.dumps({key: {"metric": "no metric" if first == "idle" else first} for key in keys})
    verdict = "fail" if "folks" in blocks(user, "answer")[0] else "pass"
    return json.dumps({"reason": "", "verdict": "not_applicable" if "Idle" in call.system else verdict})


def judge_at(mock):
    return {"backend": "llm", "model": "mock", "base_url": mock.url}


@pytest.fixture
def judge():
    with MockEndpoint(script=model) as mock:
        yield judge_at(mock)


def rates(table, result, **judge):
    names = [metric["name"] for metric in result["metrics"]]
    scores = judgelab.score(table, judge={"backend": "lexical", "metrics": names} | judge)
    return scores.group_by("metric", "system").agg(pl.col("score").mean())


def test_orrins_metrics_cover_the_feedback_and_show_how_the_versions_differ():
    questions = build_questions(7)
    runs = pl.concat(simulate_runs(questions, AgentKnobs(**AGENTS[name]), 7, 2, name) for name in AGENTS)
    table = runs.select(pl.exclude("^true_.*$"))
    result = induce_from_feedback(table, "feedback", model=SimulatedFeedbackModel(7))
    assert result["judge"] == "simulated"
    assert 1 >= result["matched"] > result["coverage"] >= 0.8 > result["by_chance"] + 0.2
    found = rates(table, result).pivot("system", index="metric").select("brisk", "warm").to_numpy()
    for habit in AGENTS["brisk"]["habits"]:
        planted = runs.group_by("system").agg(pl.col("true_behaviours").list.contains(habit).mean()).sort("system")
        shares = planted["true_behaviours"].to_numpy()
        assert min(np.abs(found - each).max(1).min() for each in (shares, 1 - shares)) < 0.07, habit


def test_the_simulated_model_refuses_feedback_from_elsewhere():
    with pytest.raises(InputError, match=r"judge.backend=llm"):
        induce_from_feedback(kitchen(), "comment", model=SimulatedFeedbackModel(0))


@pytest.mark.parametrize("judge", [None, {"backend": "lexical"}, {"backend": "simulated"}, {"backend": "llm"}])
def test_without_a_language_model_it_stops_before_it_reads_the_table(judge):
    with pytest.raises(InputError, match=r"judge.backend=llm, judge.model and judge.base_url"):
        induce_from_feedback("absent.csv", "comment", judge=judge)


def test_a_model_grounds_clusters_judges_and_matches(judge):
    result = induce_from_feedback(kitchen(30), "comment", judge=judge)
    assert rates(kitchen(30), result, **judge)["score"].item() == pytest.approx(2 / 3)
    assert (result["coverage"], result["redundancy"], result["judge"]) == (1, 0, "mock")
    (path,) = Path("conf/rubrics").iterdir()
    assert path.name == "calm.yaml"
    assert [example.verdict for example in load_rubric(path).examples] == ["pass", "pass", "fail", "fail"]


def test_aspects_that_do_not_quote_the_feedback_are_left_out(capsys):
    def inventive(call):
        reply = json.loads(model(call))
        for quote in ("Bake it for minutes.", " ") if "aspects" in reply else ():
            reply["aspects"].append({"behaviour": "Its timing.", "feedback": quote, "sign": "negative"})
        return json.dumps(reply)

    with MockEndpoint(script=inventive) as mock:
        result = induce_from_feedback(kitchen(15), "comment", judge=judge_at(mock))
    assert (result["held_out_aspects"], result["coverage"]) == (3, 1)
    assert "30 of the model's 45 aspects" in capsys.readouterr().err


def test_a_second_run_leaves_edited_files_alone(judge):
    Path("conf/rubrics").mkdir(parents=True)
    Path("conf/rubrics/calm.yaml").write_text("mine")
    result = induce_from_feedback(kitchen(15), "comment", judge=judge)
    assert [metric["name"] for metric in result["metrics"]] == ["calm_2"]
    assert Path("conf/rubrics/calm.yaml").read_text() == "mine"


def test_held_out_questions_have_no_part_in_the_metrics(judge):
    table = pl.concat([kitchen(20), kitchen(20).with_columns(pl.col("answer") + " Enjoy.")])
    llm = LlmFeedbackModel(JudgeSettings(**judge))
    rubrics, held_out = choose_rubrics(read_feedback(table, "comment", {}), llm, seed=0)
    questions = {aspect.record.question for aspect in held_out}
    assert (len(questions), len(held_out)) == (4, 8)
    assert questions.isdisjoint(example.question for rubric in rubrics for example in rubric.examples)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (kitchen(10), "No behaviour stands out"),
        (kitchen().with_columns(answer=pl.lit("")), "0 different answers"),
        (kitchen(4), "4 different answers"),
        (kitchen().rename({"comment": "comments"}), "Did you mean 'comments'"),
        (None, "--feedback reason"),
    ],
)
def test_nothing_is_written_from_feedback_that_tells_nothing(table, message):
    with MockEndpoint(script=lambda _: '{"aspects": []}') as mock, pytest.raises(InputError, match=message):
        induce_from_feedback(table, "comment", judge=judge_at(mock))
    assert not Path("conf").exists()


def test_a_study_reads_the_reasons_of_its_labels(judge):
    records = read_records(kitchen(15))
    labels = [
        Label(record_hash=record_hash(record), metric="tone", value=None, reason=reason, annotator="ann")
        for record, reason in zip(as_records(records), records["comment"], strict=True)
    ]
    append_lines(labels, LABELS_FILE)
    records.drop("comment").reverse().write_parquet("data/records.parquet")
    assert induce_from_feedback(None, "reason", judge=judge)["coverage"] == 1


@pytest.mark.parametrize(("with_chance", "by_chance", "verdicts"), [(True, 0.25, 8), (False, np.nan, 3)])
def test_coverage_needs_the_sign_of_the_verdict(with_chance, by_chance, verdicts):
    aspects = [Aspect(Record(str(row), ""), "", "", sign) for row, sign in enumerate([1, -1, -1, 1])]
    scores, judged = {"a": [1, 1, 0, 1], "b": [1, 1, None, 1], "unmatched": []}, []

    def grade(records, rubric):
        judged.extend(records)
        return [Verdict(scores[rubric.name][int(record.question)]) for record in records]

    stub = SimpleNamespace(match=lambda *_: ["a", "a", "b", NO_METRIC], grade=grade)
    rubrics = [Rubric(name=name, version="1", criterion=name) for name in scores]
    result = measure_coverage(rubrics, aspects, stub, with_chance)
    assert result[:4] == pytest.approx((0.25, 0.75, by_chance, 2 / 3), nan_ok=True)
    assert (result.covered, len(judged)) == ({"a": 1, "b": 0, "unmatched": 0}, verdicts)


def test_the_least_redundant_set_near_the_best_is_chosen():
    results = [(0.80, 0.0), (0.895, 0.1), (0.90, 0.3)]
    assert best_set([AspectCoverage(coverage, 1, 0, redundancy, {}) for coverage, redundancy in results]) == 1


def test_a_model_that_gives_nothing_readable_stops_the_run():
    with MockEndpoint(script=lambda _: "Sorry.") as mock, pytest.raises(RunStopped):
        induce_from_feedback(kitchen(10), "comment", judge=judge_at(mock))


@pytest.mark.parametrize("dish", range(3))
def test_a_few_failed_replies_do_not_end_the_run(dish):
    def erratic(call):
        is_grounding = "aspects" in call.schema["properties"]
        if blocks(call.user, "count") not in ([], ["4"]) or (is_grounding and f"dish {dish}?" in call.user):
            return "Sorry."
        return model(call)

    with MockEndpoint(script=erratic) as mock:
        assert induce_from_feedback(kitchen(15), "comment", judge=judge_at(mock))["coverage"] == 1
