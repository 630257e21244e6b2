import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import judgelab
from judgelab.core.errors import InputError, RunStopped
from judgelab.graders.base import Record, as_records, record_hash
from judgelab.graders.llm.rubric import load_rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.aspects import Aspect, Coverage, best_set, coverage_of
from judgelab.induction.feedback import choose_metrics, induce_from_feedback, read_feedback
from judgelab.induction.remarks import ground, sign_of
from judgelab.labelling.store import LABELS_FILE, Label
from judgelab.tables.files import append_lines
from judgelab.tables.records import read_records
from judgelab.worlds.orrin.agent import simulate_runs
from judgelab.worlds.orrin.corpus import build_questions
from judgelab.worlds.orrin.settings import AGENTS, AgentKnobs
from tests.mock_endpoint import MockEndpoint
from tests.mock_model import blocks

pytestmark = pytest.mark.usefixtures("here")


def kitchen(
    rows=120, shouts="DELICIOUS, folks!", said=("Far too loud.", "I hate the shouting."), calm="Nice and calm."
):
    return pl.DataFrame(
        {
            "question": f"How long do I bake dish {row}?",
            "answer": f"Bake it for {row} minutes. {shouts if row % 3 == 0 else 'Then let it rest.'[: 17 * (row % 2)]}",
            "comment": said[row % 2] if row % 3 == 0 else calm,
        }
        for row in range(rows)
    )


def rates(table, result, **judge):
    names = [metric["name"] for metric in result["metrics"]]
    scores = judgelab.score(table, judge={"backend": "lexical", "metrics": names} | judge)
    return scores.group_by("metric", "system").agg(pl.col("score").mean())


def test_orrins_metrics_cover_the_feedback_and_show_how_the_versions_differ():
    questions = build_questions(7)
    runs = pl.concat(simulate_runs(questions, AgentKnobs(**AGENTS[name]), 7, 2, name) for name in AGENTS)
    table = runs.select(pl.exclude("^true_.*$"))
    result = induce_from_feedback(table, "feedback")
    assert result["matched"] >= result["coverage"] >= 0.85 > result["by_chance"] + 0.2
    found = rates(table, result).pivot("system", index="metric").select("brisk", "warm").to_numpy()
    for habit in AGENTS["brisk"]["habits"]:
        planted = runs.group_by("system").agg(pl.col("true_behaviours").list.contains(habit).mean()).sort("system")
        shares = planted["true_behaviours"].to_numpy()
        assert min(np.abs(found - each).max(1).min() for each in (shares, 1 - shares)) < 0.07, habit


def test_remarks_with_no_word_in_common_join_by_their_behaviour():
    (metric,) = induce_from_feedback(kitchen(), "comment")["metrics"]
    rubric = load_rubric(Path(metric["file"]))
    assert all(remark in rubric.criterion for remark in ("Far too loud.", "I hate the shouting.", "Nice and calm."))
    assert rubric.cues.verdict == "fail" and "folks" in rubric.cues.says[0]
    assert {(example.verdict, "folks" in example.answer) for example in rubric.examples} == {
        ("fail", True),
        ("pass", False),
    }


def test_chinese_feedback():
    result = induce_from_feedback(
        kitchen(shouts="快来买会员！", said=("广告太多。", "不要推销。"), calm="很好。"), "comment"
    )
    assert result["coverage"] == 1


def test_a_second_run_leaves_edited_files_alone():
    (first,) = induce_from_feedback(kitchen(), "comment")["metrics"]
    Path(first["file"]).write_text("mine")
    (second,) = induce_from_feedback(kitchen(), "comment")["metrics"]
    assert second["name"] == f"{first['name']}_2" and Path(first["file"]).read_text() == "mine"


def test_held_out_questions_have_no_part_in_the_metrics():
    table = pl.concat([kitchen(), kitchen().with_columns(pl.col("answer") + " Enjoy.")])
    proposal, held_out = choose_metrics(read_feedback(table, "comment", {}), JudgeSettings())
    questions = {aspect.record.question for aspect in held_out}
    assert (len(questions), len(held_out)) == (24, 48)
    assert questions.isdisjoint(example.question for rubric in proposal.rubrics for example in rubric.examples)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (kitchen().with_columns(pl.col("comment").shuffle(0)), "No behaviour stands out"),
        (kitchen().with_columns(comment=pl.lit("...")), "No behaviour stands out"),
        (kitchen().with_columns(comment=pl.format("x{}", pl.int_range(120))), "No behaviour stands out"),
        (kitchen().with_columns(answer=pl.lit("")), "0 different answers"),
        (kitchen(4), "4 different answers"),
        (kitchen().rename({"comment": "comments"}), "Did you mean 'comments'"),
        (None, "--feedback reason"),
    ],
)
def test_nothing_is_written_from_feedback_that_tells_nothing(table, message):
    with pytest.raises(InputError, match=message):
        induce_from_feedback(table, "comment")
    assert not Path("conf").exists()


def test_a_study_reads_the_reasons_of_its_labels():
    records = read_records(kitchen())
    labels = [
        Label(record_hash=record_hash(record), metric="tone", value=None, reason=reason, annotator="ann")
        for record, reason in zip(as_records(records), records["comment"], strict=True)
    ]
    append_lines(labels, LABELS_FILE)
    records.drop("comment").reverse().write_parquet("data/records.parquet")
    assert induce_from_feedback(None, "reason")["coverage"] == 1


@pytest.mark.parametrize(
    ("remark", "sign"),
    [
        ("Very helpful.", 1),
        ("It isn't helpful.", -1),
        ("No mistakes.", 1),
        ("Clearly wrong.", -1),
        ("It has a list.", 0),
    ],
)
def test_signs(remark, sign):
    assert sign_of(remark) == sign


def test_clauses_are_aspects_unless_they_repeat_the_subject():
    aspects = ground({Record("What is the reconnection fee?", ""): "On the reconnection fee. Polite, but too slow."})
    assert [(aspect.feedback, aspect.sign) for aspect in aspects] == [("Polite", 1), ("too slow.", -1)]


def test_coverage_needs_the_sign_of_the_verdict():
    cases = [(1, "a"), (-1, "a"), (-1, "b"), (1, None)]
    aspects = [Aspect(Record("", ""), "", sign, metric=metric) for sign, metric in cases]
    result = coverage_of(aspects, {"a": np.array([1, 1, -1, 1]), "b": np.array([1, 1, np.nan, 1])})
    assert result == Coverage(0.25, 0.75, 0.25, 0.5, {"a": 1, "b": 0})


def test_the_least_redundant_set_near_the_best_is_chosen():
    results = [(0.80, 0.0), (0.895, 0.1), (0.90, 0.3)]
    assert best_set([Coverage(coverage, 1, 0, redundancy, {}) for coverage, redundancy in results]) == 1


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
        return json.dumps({key: {"metric": "calm" if "calm: " in user else "no metric"} for key in keys})
    verdict = "fail" if "folks" in blocks(user, "answer")[0] else "pass"
    return json.dumps({"reason": "", "verdict": "not_applicable" if "Idle" in call.system else verdict})


def test_a_model_grounds_clusters_judges_and_matches():
    with MockEndpoint(script=model) as mock:
        judge = {"backend": "llm", "model": "mock", "base_url": mock.url}
        result = induce_from_feedback(kitchen(30), "comment", judge=judge)
        assert rates(kitchen(30), result, **judge)["score"].item() == pytest.approx(2 / 3)
    assert (result["coverage"], result["redundancy"], result["judge"]) == (1, 0, "mock")
    (path,) = Path("conf/rubrics").iterdir()
    assert path.name == "calm.yaml"
    assert [example.verdict for example in load_rubric(path).examples] == ["pass", "pass", "fail", "fail"]


def test_a_model_that_gives_nothing_readable_stops_the_run():
    with MockEndpoint(script=lambda _: "Sorry.") as mock, pytest.raises(RunStopped):
        induce_from_feedback(kitchen(10), "comment", judge={"backend": "llm", "model": "mock", "base_url": mock.url})


def test_feedbackqa(public_data):
    result = induce_from_feedback(public_data / "ratings/feedbackqa.parquet", "feedback")
    assert {"relevant", "detailed"} <= {metric["name"] for metric in result["metrics"]}
    assert result["matched"] > result["coverage"] > result["by_chance"]
