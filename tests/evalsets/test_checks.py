import polars as pl
import pytest

from judgelab.core.errors import InputError
from judgelab.evalsets import checks
from judgelab.evalsets.checks import CHECKS, cannot_stand_alone, check_questions
from judgelab.evalsets.corpus import newer_editions, similar_titles
from judgelab.labelling.store import LABELS_FILE, Label, drop_rejected, question_hash, rejected_questions, save_labels
from judgelab.tables.schemas import DOCUMENTS, QUESTIONS, conform
from judgelab.worlds.varn.corpus import build_corpus
from judgelab.worlds.varn.questions import build_questions

DOCS, FACTS = build_corpus(40, 0)
VARN = build_questions(FACTS, comparisons=False)


def finding(questions, check, documents=DOCS):
    return check_questions(questions, documents).filter(check=check).row(0, named=True)


def table(**columns):
    return conform(pl.DataFrame(columns), QUESTIONS)


def test_a_sound_set_has_no_warning():
    found = check_questions(VARN, DOCS)
    assert found.schema == CHECKS
    assert not found["warning"].any()
    assert found.filter(check="coverage")["count", "total"].row(0) == (40, 44)


def test_the_margin_is_wilsons():
    assert finding(VARN.head(100), "size")["margin"] == pytest.approx(0.0962, abs=1e-4)
    assert finding(VARN.head(30), "size")["warning"]


def test_a_small_set_is_not_blamed_for_its_size_but_a_crowded_one_is():
    assert not finding(VARN.filter("answerable").gather_every(50), "coverage")["warning"]
    assert finding(VARN.head(60), "coverage")["warning"]


def test_splits_by_wording_share_facts():
    by_wording = VARN.with_columns(split=pl.when(pl.col("question_id").str.ends_with("/2")).then(pl.lit("held_out")))
    found = finding(by_wording.with_columns(pl.col("split").fill_null("dev")), "shared_facts")
    assert (found["count"], found["total"], found["warning"]) == (240, 240, True)


def test_duplicates_are_found_in_a_sample_of_a_large_set(monkeypatch):
    monkeypatch.setattr(checks, "MOST_COMPARED", 200)
    shouted = VARN.with_columns(pl.col("question").str.to_uppercase(), pl.col("question_id") + "b")
    found = finding(pl.concat([VARN, shouted]), "duplicates", None)
    assert found["total"] == 200
    assert found["count"] >= 90


def test_later_turns_of_a_conversation_may_lean_and_repeat():
    turns = table(question=["And its mayor?"] * 3).with_columns(history=pl.Series([["user: a"], ["user: b"], []]))
    assert finding(turns, "not_standalone", None)["count"] == 1
    assert finding(turns, "duplicates", None)["count"] == 0
    assert check_questions(QUESTIONS.to_frame(), DOCUMENTS.to_frame()).is_empty()


@pytest.mark.parametrize(
    ("question", "leans"),
    [
        ("What is the population of the town?", True),
        ("When did he die?", True),
        ("According to the passage, who is Ida Brenn?", True),
        ("Who signed this treaty?", True),
        ("文中提到了哪条河？", True),
        ("他出生在哪里？", True),
        ("When did Tesla sell his patents?", False),
        ("What is the refund policy?", False),
        ("How long does it take to get a refund?", False),
        ("Is it safe to restart the server?", False),
        ("How do I delete a paragraph from the text box?", False),
        ("临川镇的镇长是谁？", False),
    ],
)
def test_standing_alone(question, leans):
    assert pl.select(cannot_stand_alone(pl.lit(question))).item() == leans


def test_which_documents_are_outdated():
    policy = "Refunds take {} days after the parcel arrives."
    rows = [
        ("old", "refunds_2021", "March 3, 2021", policy.format(30)),
        ("new", "Refunds 2024", "June 1, 2024", policy.format(14)),
        ("undated", "Refunds", None, policy.format(7)),
        ("may", "Meeting notes", "2024-05-01", "We chose a blue logo."),
        ("june", "Meeting notes", "2024-06-01", "The budget was cut."),
        ("eleven", "Apollo 11", "2020-01-01", "It flew to the Moon."),
        ("twelve", "Apollo 12", "2021-01-01", "It flew to the Moon."),
    ]
    assert newer_editions(pl.DataFrame(rows, DOCUMENTS, orient="row")) == {"old": "new"}
    assert newer_editions(DOCS) == {f"{key}-2009": key for key in FACTS.filter("archived")["doc_id"]}
    assert similar_titles(["Port Esk", "Esk Falls", "Norvik", "临川镇", "临江镇"]) == {
        *("Port Esk", "Esk Falls", "临川镇", "临江镇")
    }


def test_a_question_is_dropped_when_most_reviewers_reject_it(here):
    questions = table(question=["a?", "b?", "c?", "d?"], references=[["x"]] * 4)
    votes = [("a?", 0), ("b?", 0), ("b?", 1), ("c?", None), ("edited?", 0)]
    rows = [{"record_hash": question_hash(text, ["x"]), "metric": "question", "value": value} for text, value in votes]
    rows.append({**rows[3], "metric": "correctness", "value": 0})
    save_labels([Label(**row, annotator=str(at)) for at, row in enumerate(rows)], LABELS_FILE)
    rejected = rejected_questions(LABELS_FILE)
    assert drop_rejected(questions, rejected)["question"].to_list() == ["b?", "c?", "d?"]
    with pytest.raises(InputError, match="every question"):
        drop_rejected(questions.head(1), rejected)
