from pathlib import Path

import polars as pl
import pytest

from judgelab.graders.base import as_records
from judgelab.graders.code.grader import grade_by_code, load_code_grader
from judgelab.rag.generation import ABSTENTION, Passage, Prompt
from judgelab.tables.schemas import DOCUMENTS, QUESTIONS
from judgelab.worlds.orrin.corpus import build_corpus, build_questions
from judgelab.worlds.orrin.replies import simulate_answers
from judgelab.worlds.settings import DeskKnobs

RUBRICS = Path(__file__).parents[3] / "conf/rubrics"
TRUTH = pl.col("truth").struct["correctness"]


def graded(records, name):
    verdicts = grade_by_code(as_records(records), load_code_grader(RUBRICS / f"{name}.yaml"))
    return records.select("system", truth=TRUTH, score=pl.Series([verdict.score for verdict in verdicts]))


def test_the_world_has_150_questions_that_its_pages_answer():
    documents, questions = build_corpus(0), build_questions(0)
    assert (documents.schema, questions.schema) == (DOCUMENTS, QUESTIONS)
    assert questions["question"].n_unique() == questions["question_id"].n_unique() == len(questions) == 150
    assert set(questions["slice"]) == {"credit", "capped_credit", "policy"}
    assert set(questions["split"]) == {"dev", "held_out"}
    pages = dict(documents["doc_id", "text"].iter_rows())
    for row in questions.iter_rows(named=True):
        span = row["gold_spans"][0]
        fact = pages[span["doc_id"]][span["start"] : span["end"]]
        if row["slice"] == "policy":
            assert fact.endswith(f" {row['references'][0]}.")
        else:
            rate, hours = int(fact.split()[4]), int(row["question_id"].split("/")[1])
            assert row["references"] == [f"{min(rate * hours, 30)} dollars"]


def test_the_seed_fixes_the_world():
    assert build_corpus(1).equals(build_corpus(1))
    assert not build_corpus(1).equals(build_corpus(2))


def test_the_four_systems_have_their_true_rates(replies):
    rates = pl.concat(map(replies, range(4))).group_by("system").agg(TRUTH.mean())
    assert dict(rates.iter_rows()) == pytest.approx(
        {"alder": 0.53, "birch": 0.62, "cedar": 0.45, "dune": 0.77}, abs=0.05
    )


def test_without_the_right_page_the_assistant_abstains():
    prompt = Prompt("What is the reconnection fee?", (Passage("The reward for referring a friend is 5 dollars."),), 0)
    (answer,) = simulate_answers([prompt], DeskKnobs(), 0)
    assert (answer.text, answer.truth["correctness"], answer.truth["groundedness"]) == (ABSTENTION, 0, None)


@pytest.mark.parametrize("seed", range(3))
def test_the_sound_grader_recovers_the_truth_from_the_text(replies, seed):
    rows = graded(replies(seed), "orrin_sound")
    assert rows["score"].to_list() == rows["truth"].to_list()


def test_the_naive_grader_passes_no_failure_but_dethrones_the_best_system(replies):
    rows = graded(pl.concat(map(replies, range(2))), "orrin_naive")
    assert rows.filter(truth=0)["score"].sum() == 0
    means = rows.group_by("system").mean()
    assert means.sort("truth")["system"][-1] == "dune" != means.sort("score")["system"][-1]
