import json
from collections import Counter

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgelab.core.errors import InputError, RunStopped
from judgelab.evalsets.checks import cannot_stand_alone, check_questions
from judgelab.evalsets.tasks import WritingSettings
from judgelab.evalsets.writers import LexicalWriter, LlmWriter
from judgelab.evalsets.writing import REJECTED, WRITTEN, write_questions
from judgelab.models.endpoint.spend import Meter, metering
from judgelab.tables.schemas import DOCUMENTS, conform
from judgelab.worlds.varn.corpus import build_corpus
from judgelab.worlds.varn.reading import read_question
from judgelab.worlds.varn.vocabulary import FACTS, wins_comparison
from judgelab.worlds.varn.writer import SimulatedWriter
from tests import studies
from tests.llama_server import MODEL
from tests.mock_endpoint import MockEndpoint, error
from tests.mock_model import blocks

VARN, VARN_FACTS = build_corpus(40, 0)
TRUTH = {(town, name): value for town, name, value in VARN_FACTS["town", "attribute", "value"].iter_rows()}


def write(documents=VARN, writer=None, seed=0, **values):
    return write_questions(documents, WritingSettings(**values), writer or SimulatedWriter(), seed)


def corpus(**texts):
    return conform(pl.DataFrame({"doc_id": list(texts), "title": list(texts), "text": list(texts.values())}), DOCUMENTS)


def gold_texts(row, documents):
    texts = dict(documents["doc_id", "text"].rows())
    return [texts[span["doc_id"]][span["start"] : span["end"]] for span in row["gold_spans"]]


@pytest.mark.parametrize("seed", range(3))
def test_a_checked_set_is_stratified_and_true(seed):
    questions, rejected = write(seed=seed)
    assert (questions.schema, rejected.schema) == (WRITTEN, REJECTED)
    kinds = {"direct": 70, "paraphrased": 60, "comparison": 20, "confusable": 20, "unanswerable": 30}
    assert Counter(questions["slice"]) == kinds
    assert questions["gold_doc_ids"].explode().drop_nulls().n_unique() == 40
    for row in questions.iter_rows(named=True):
        towns, attribute = read_question(row["question"])
        values = {town: TRUTH.get((town, attribute)) for town in towns}
        if row["slice"] == "unanswerable":
            assert attribute not in FACTS
        elif row["slice"] == "comparison":
            assert row["references"] == [wins_comparison(attribute, values)]
        else:
            assert row["references"] == [values[towns[0]]]
            assert row["references"][0] in gold_texts(row, VARN)[0]
    asked = Counter(read_question(text).attribute for text in questions.filter("answerable")["question"])
    assert min(asked[attribute] for attribute in FACTS) >= 15
    assert {"unsupported", "round_trip"} <= set(rejected["reason"])
    faults = pl.col("check").is_in(["outdated", "not_standalone", "duplicates", "shared_facts"])
    assert check_questions(questions, VARN).filter(faults)["count"].to_list() == [0] * 4


def test_an_unanswerable_question_that_the_corpus_answers_is_rejected():
    questions, rejected = write(kinds=["unanswerable"], count=100)
    assert all(read_question(text).attribute not in FACTS for text in questions["question"])
    assert len(rejected.filter(reason="answerable")) >= 5


def test_confusable_questions_are_about_towns_with_a_namesake():
    with_namesake = set(VARN_FACTS.filter("has_namesake")["doc_id"])
    assert set(write(kinds=["confusable"], count=48).questions["gold_doc_ids"].explode()) == with_namesake


def test_the_seed_alone_decides():
    assert write(count=30).questions.equals(write(count=30).questions)
    assert not write(count=30).questions.equals(write(count=30, seed=1).questions)


@pytest.mark.parametrize("seed", range(3))
def test_the_naive_recipe_keeps_a_fifth_and_all_on_one_attribute(seed):
    questions, rejected = write(recipe="naive", count=400, seed=seed)
    drafts = pl.concat([questions["question"], rejected["question"]]).to_frame()
    assert 0.6 < drafts.select(cannot_stand_alone(pl.col("question")).mean()).item() < 0.75
    assert 0.13 < len(questions) / 400 < 0.25
    assert {read_question(text).attribute for text in questions["question"]} == {"founded"}
    assert questions["question_id"].is_unique().all()
    assert rejected.filter(pl.col("doc_id").str.ends_with("-2009"))["reason"].unique().to_list() == ["round_trip"]
    assert check_questions(questions, VARN).filter(check="position")["warning"].any()


def test_the_naive_set_reverses_a_ranking_that_the_checked_set_keeps():
    variants = {
        "bare": {"index.header": "none", "retrieve.method": "dense", "retrieve.k": 1},
        "whole": {"index.chunk": "document", "retrieve.k": 1},
    }

    def lead_of_bare(**values):
        study = {"world.towns": 40, "generate.backend": "none", "judge.metrics": ["recall"], **values}
        scores = studies.run(study, until="judge", variants=variants)["scores"]
        means = dict(scores.group_by("system").agg(pl.mean("score")).rows())
        return means["bare"] - means["whole"]

    written = {"questions.write.backend": "simulated", "questions.write.count": 400}
    assert lead_of_bare() < -0.1
    assert lead_of_bare(**written) < -0.1
    assert lead_of_bare(**written, **{"questions.write.recipe": "naive"}) > 0.1


def test_the_lexical_writer_takes_no_reference_from_an_outdated_page(capsys):
    questions, _ = write(writer=LexicalWriter())
    assert len(questions) == 200
    assert not questions["gold_doc_ids"].explode().str.ends_with("-2009").any()
    for row in questions.filter(slice="comparison").iter_rows(named=True):
        attribute = "founded" if "founded" in row["question"] else "population"
        values = {town: TRUTH[town, attribute] for town in read_question(row["question"]).towns}
        assert row["references"] == [wins_comparison(attribute, values)]
    for question in questions.filter(slice="unanswerable")["question"]:
        towns, attribute = read_question(question)
        assert not (towns and attribute in FACTS)
    assert "too few of some kinds: unanswerable" in capsys.readouterr().err


def test_chinese_documents_give_chinese_questions():
    documents = corpus(
        临川镇="临川镇建于1850年。镇长是林晚。人口为12,400人。", 白沙镇="白沙镇建于1702年。镇长是周平。人口为8,100人。"
    )
    asked = dict(write(documents, LexicalWriter(), count=20).questions["question", "references"].rows())
    assert asked["临川镇建于哪一年？"] == ["1850年"]
    assert asked["关于白沙镇，镇长是什么？"] == ["周平"]


def test_a_question_draws_on_the_sentence_before():
    documents = corpus(history="Storms wrecked the fishing fleet. The Norvik Bank was founded in 1702.")
    questions, _ = write(documents, LexicalWriter(), kinds=["direct"])
    assert "Regarding fishing fleet, in what year was the Norvik Bank founded?" in questions["question"]


def test_a_question_that_fits_two_untitled_documents_is_rejected():
    documents = corpus(a="The monthly fee is $12.", b="The monthly fee is $30. Refunds take 14 days.")
    questions, rejected = write(documents.with_columns(title=None), LexicalWriter(), kinds=["direct"])
    assert questions["question"].to_list() == ["Refunds take how many days?"]
    assert rejected["reason"].to_list() == ["not_standalone"] * 2


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([*'。，()[]{}"“\n#\0%$', " ", ". ", "in 1850", "Ida Brenn", " was ", "镇长是林晚", "é"]))
)
def test_any_text_gives_grounded_questions_or_a_clear_error(pieces):
    documents = corpus(**{"a (b": "".join(pieces), "{c}": "".join(reversed(pieces))})
    try:
        questions, _ = write(documents, LexicalWriter(), count=10)
    except InputError as refusal:
        assert "questions.file" in str(refusal)
    else:
        assert all(all(gold_texts(row, documents)) for row in questions.iter_rows(named=True))


def able_model(call):
    """The simulated writer's habits, behind an endpoint."""
    if asked := blocks(call.user, "question"):
        towns, attribute = read_question(asked[0])
        value = TRUTH.get((towns[0], attribute), "")
        return json.dumps({"answered": "yes" if value else "no", "answer": value})
    (town, *_), (excerpt, *_) = blocks(call.user, "title"), blocks(call.user, "excerpt")
    if "Leave the answer empty" in call.system:
        return json.dumps({"question": f"What is the altitude of {town}?", "answer": ""})
    attribute = next((name for name in FACTS if TRUTH.get((town, name), "\0") in excerpt), None)
    question = FACTS[attribute].questions[0].format(town=town) if attribute else "What does the passage say?"
    return json.dumps({"question": question, "answer": TRUTH.get((town, attribute), "Hills")})


def test_a_model_writes_the_whole_set_and_is_paid_once():
    with MockEndpoint(script=able_model) as mock:
        first = write(writer=LlmWriter(mock.settings()), count=30, kinds=["direct", "unanswerable"])
        paid = mock.requests
        again = write(writer=LlmWriter(mock.settings()), count=30, kinds=["direct", "unanswerable"])
    assert Counter(first.questions["slice", "writer"].rows()) == {("direct", "mock"): 21, ("unanswerable", "mock"): 9}
    assert set(first.rejected["reason"]) == {"not_standalone"}
    assert again.questions.equals(first.questions)
    assert mock.requests == paid < 80
    assert not any(blocks(call.user, "excerpt") for call in mock.calls if blocks(call.user, "question"))


@pytest.mark.parametrize("reply", ["Sure! Here is a question.", '{"question": "Yes", "answer": "Yes"}'])
def test_a_weak_model_is_set_aside_early_and_openly(reply, capsys):
    with MockEndpoint(script=lambda _: reply) as mock:
        questions, rejected = write(writer=LlmWriter(mock.settings()), count=100)
    assert Counter(questions["writer"]) == {"lexical": 100}
    assert len(rejected.filter(writer="mock")) == 12
    assert "mock passed only 0 of its 12 drafts" in capsys.readouterr().err


def test_a_model_that_fails_after_its_trial_is_topped_up():
    with MockEndpoint(script=lambda call: able_model(call) if mock.requests <= 24 else "No.") as mock:
        questions, _ = write(writer=LlmWriter(mock.settings()), count=20, kinds=["direct"])
    assert len(questions) == 20
    assert set(questions["writer"]) == {"mock", "lexical"}


def test_a_server_that_is_down_does_not_shape_the_set():
    with MockEndpoint(script=lambda _: error(500, "Down.")) as mock, pytest.raises(RunStopped):
        write(writer=LlmWriter(mock.settings(retries=0)), count=4)


def test_a_dry_run_counts_the_calls_and_sends_none():
    with MockEndpoint() as mock, metering(Meter(dry_run=True)) as meter:
        write(writer=LlmWriter(mock.settings()), count=20, kinds=["direct"])
    assert mock.requests == 0
    assert meter.by_label["write questions"].paid_calls >= meter.by_label["check questions"].paid_calls >= 20


def test_a_tiny_real_model_ends_in_a_leaderboard(llama_url, here):
    endpoint = {"generate.model": MODEL, "generate.base_url": llama_url, "generate.max_tokens": 80}
    study = studies.write_inputs() | endpoint | studies.LEXICAL | {"questions.file": None}
    outputs = studies.run(study | {"questions.write": {"backend": "llm", "count": 3, "kinds": ["direct"]}})
    assert len(outputs["questions"]) == 3
    assert MODEL in {*outputs["questions"]["writer"], *outputs["rejected"]["writer"]}
    assert outputs["leaderboard"]["estimate"][0] > 0
