from pathlib import Path

import polars as pl
import pytest

from judgelab.graders.agents import FAILURES, classify_failures
from judgelab.graders.base import as_records
from judgelab.graders.code.grader import grade_by_code, load_code_grader
from judgelab.worlds.orrin.agent import simulate_runs
from judgelab.worlds.orrin.corpus import build_questions
from judgelab.worlds.orrin.feedback import REMARKS
from judgelab.worlds.orrin.settings import AGENTS, AgentKnobs


@pytest.fixture(scope="module", params=[0, 1])
def runs(request):
    questions = build_questions(request.param)
    return pl.concat(simulate_runs(questions, AgentKnobs(**AGENTS[name]), request.param, 4, name) for name in AGENTS)


def test_planted_faults_land_in_their_classes(runs):
    assert set(runs["true_fault"]) == {*FAILURES, None}
    assert classify_failures(runs).to_list() == runs["true_fault"].to_list()


def test_the_final_answer_alone_shows_success(runs):
    grader = load_code_grader(Path(__file__).parents[3] / "conf/rubrics/orrin_sound.yaml")
    assert [verdict.score for verdict in grade_by_code(as_records(runs), grader)] == runs["true_success"].to_list()


def test_the_versions_score_alike_and_behave_differently(runs):
    repeats = pl.col("steps").list.eval(pl.element().struct["tool"].drop_nulls().is_duplicated()).list.any()
    rates = runs.group_by("system", maintain_order=True).agg(
        success=pl.col("true_success").mean(),
        repeats=repeats.mean(),
        sympathy=pl.col("answer").str.contains("sorry|apologise").mean(),
    )
    brisk, warm = rates.to_dicts()
    assert brisk["success"] == pytest.approx(warm["success"], abs=0.07)
    assert brisk["repeats"] > warm["repeats"] + 0.25
    assert warm["sympathy"] > brisk["sympathy"] + 0.25


def test_feedback_remarks_in_varied_words_on_what_the_run_did(runs):
    for feedback, behaviours, aspects in runs["feedback", "true_behaviours", "true_aspects"].iter_rows():
        assert aspects
        assert all(aspect["text"] in feedback and aspect["behaviour"] in behaviours for aspect in aspects)
    wordings = runs["true_aspects"].explode().struct.unnest().group_by("behaviour").n_unique()
    assert set(wordings["behaviour"]) == set(REMARKS)
    assert wordings["text"].min() >= 8
