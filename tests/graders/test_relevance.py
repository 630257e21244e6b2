from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.judge import Judge
from judgelab.graders.metrics import answer_relevance, context_relevance
from judgelab.graders.settings import JudgeSettings, RelevanceSettings
from judgelab.models import cross_encoder

SETTINGS = RelevanceSettings()
MAYOR = "Who is the mayor of Eskholm?"
GOLD = "The mayor of Eskholm is Ida Brenn."
OTHERS = ("Eskholm lies on the river Tarn.", "The mayor of Varnby is Olav Holm.", "Cats purr.", "It rained in 1655.")
MILL = "The mill makes flour from local rye. Its roof is covered in green copper."

contexts_by_words = partial(context_relevance.grade_contexts, "words")
answer_by_words = partial(answer_relevance.grade_answers, "words")


def passes(grade, question, answer, contexts=(), history=()):
    return grade([Record(question, answer, contexts, history=history)], SETTINGS)[0].score >= PASS_MARK


@pytest.mark.parametrize("k", [3, 5])
def test_one_gold_context_gives_one_over_k(k):
    (verdict,) = contexts_by_words([Record(MAYOR, "", (GOLD, *OTHERS[: k - 1]))], SETTINGS)
    assert verdict.score == 1 / k
    assert [part.text for part in verdict.parts if part.score >= PASS_MARK] == [GOLD]


def test_records_keep_their_own_contexts():
    records = [Record(MAYOR, "", contexts) for contexts in [(GOLD, OTHERS[0]), (), OTHERS, (GOLD,)]]
    verdicts = Judge(JudgeSettings(backend="lexical")).grade("context_relevance", records)
    assert [verdict.score for verdict in verdicts] == [0.5, 0, 0, 1]


@pytest.mark.parametrize(
    ("question", "contexts", "relevant", "not_relevant"),
    [
        (
            MAYOR,
            (),
            ["Ida Brenn", "It is Ida Brenn.", "Ida Brenn leads Eskholm.", GOLD],
            [*OTHERS[::3], "1655", "Yes."],
        ),
        (MAYOR, (GOLD, *OTHERS), ["Ida Brenn"], [OTHERS[0], "1655", MAYOR, "Eskholm", "", "Cats purr."]),
        (MAYOR, (), [], ["Bananas are yellow.", "I like pizza.", "The weather is nice today."]),
        ("When was Eskholm founded?", (), ["1655", "In May."], ["Ida Brenn", "Eskholm has 1,200 people."]),
        ("How many people live in Eskholm?", (), ["1,200", "twelve hundred people"], ["Ida Brenn"]),
        ("What does the mill make?", (MILL,), ["flour"], ["green copper"]),
        ("Is Eskholm on the Tarn?", (), ["Yes.", "No, it is not."], ["Ida Brenn"]),
        ("Which is older, Eskholm or Varnby?", (), ["Varnby"], []),
        (
            "谁是北京的市长？",
            ("北京的市长是张伟。北京建于1045年。",),
            ["张伟", "北京的市长是张伟。"],
            ["1045年", "今天天气很好。"],
        ),
    ],
)
def test_answers_by_words(question, contexts, relevant, not_relevant):
    answers = relevant + not_relevant
    assert [each for each in answers if passes(answer_by_words, question, each, contexts)] == relevant


def test_history_informs_a_follow_up():
    history = ("user: Who is the mayor of Varnby?", "assistant: Olav Holm.")
    question, context = "And before him?", ("Before Olav Holm, the mayor of Varnby was Ida Brenn.",)
    assert passes(contexts_by_words, question, "", context, history)
    assert not passes(contexts_by_words, question, "", context)


def test_history_does_not_make_the_last_question_s_context_relevant():
    history = (f"user: {MAYOR}", "assistant: Ida Brenn.")
    for question in ("When was Varnby founded?", "When was it founded?"):
        assert not passes(contexts_by_words, question, "", (GOLD,), history)
        assert not passes(answer_by_words, question, GOLD, (), history)


@pytest.mark.parametrize("named", ["auto", "cross-encoder/ms-marco-MiniLM-L6-v2"])
def test_text_that_the_english_model_cannot_read_goes_to_the_multilingual_one(monkeypatch, named):
    def logits(model, pairs):
        return np.full(len(pairs), 9.0 if model == cross_encoder.MULTILINGUAL else -9.0)

    monkeypatch.setattr(cross_encoder, "relevance_logits", logits)
    records = [Record(MAYOR, "", (GOLD,)), Record(MAYOR, "", ("市长是张伟。",)), Record("谁是市长？", "", (GOLD,))]
    verdicts = context_relevance.grade_contexts("cross_encoder", records, RelevanceSettings(cross_encoder=named))
    assert [verdict.score for verdict in verdicts] == [0, 1, 1]
    assert ["mmarco" in verdict.method for verdict in verdicts] == [False, True, True]


@given(st.text(), st.text(), st.lists(st.text(), min_size=1, max_size=2), st.lists(st.text(), max_size=2))
def test_any_text_scores_from_0_to_1(question, answer, contexts, history):
    record = Record(question, answer, tuple(contexts), history=tuple(history))
    for grade in (contexts_by_words, answer_by_words):
        assert 0 <= grade([record], SETTINGS)[0].score <= 1
