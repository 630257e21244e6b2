"""The built-in graders. The mock judges by word overlap, so each score here follows from the record."""

import json
import random
from dataclasses import replace

import pytest

from judgelab.graders.base import Record
from judgelab.graders.judge import Judge
from judgelab.graders.llm.pointwise import shipped_rubric
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.metrics.answer_relevance import by_questions
from judgelab.graders.metrics.context_relevance import by_llm
from judgelab.graders.metrics.groundedness import groundedness
from judgelab.graders.settings import GroundingSettings
from judgelab.models import embedder
from judgelab.models.endpoint.embeddings import embed
from judgelab.models.endpoint.spend import Meter, metering
from tests.mock_endpoint import MockEndpoint
from tests.mock_model import blocks

RIVER = "The river Osk flows through Tarn."
RECORD = Record(
    question="Which river flows through Tarn?",
    answer=f"{RIVER} Tarn exports amber.",
    contexts=(f"Tarn was founded in 1410. {RIVER}", "Bees make honey."),
    references=("Osk",),
    context_dates=("2009-05-01", None),
)


def answer_relevance(records, settings, repeat=0):
    return shipped_rubric("answer_relevance")(records, Judge(settings, repeat))


def grade_correctness(records, settings, repeat=0):
    return shipped_rubric("correctness")(records, Judge(settings, repeat))


GRADERS = (by_llm, groundedness, answer_relevance, grade_correctness)
FILLER = "Bees make honey. " * 100


def claim_verdicts(*verdicts, evidence=""):
    entries = [{"evidence": evidence, "reason": "So.", "verdict": verdict} for verdict in verdicts]
    return json.dumps(dict(enumerate(entries, 1)))


def changed(settings, **values):
    return settings.model_copy(update=values)


def test_context_relevance_is_the_share_of_relevant_chunks(mock, settings):
    (verdict,) = by_llm([RECORD], settings)
    assert (verdict.score, verdict.method, verdict.notes) == (0.5, "llm mock-0001", ())
    assert [(part.text, part.score) for part in verdict.parts] == list(zip(RECORD.contexts, (1, 0), strict=True))
    (call,) = mock.calls
    assert call.schema["required"] == ["1", "2"]
    assert list(call.schema["$defs"]["entry"]["properties"]) == ["reason", "verdict"]
    assert "amber" not in call.user


def test_grades_follow_their_ids_and_2_is_relevant(mock, settings):
    mock.script = lambda call: json.dumps({"2": {"reason": "", "verdict": 2}, "1": {"reason": "", "verdict": 1}})
    (verdict,) = by_llm([RECORD], settings)
    assert (verdict.score, [part.score for part in verdict.parts]) == (0.5, [1 / 3, 2 / 3])


def test_groundedness_gives_each_claim_its_place_and_evidence(mock, settings):
    (verdict,) = groundedness([RECORD], settings)
    said = [(RECORD.answer[part.start : part.end], part.score) for part in verdict.parts]
    assert said == [(RIVER, 1), ("Tarn exports amber.", 0)]
    assert (verdict.score, verdict.parts[0].evidence) == (0, RIVER)
    assert "Tarn exports amber." in verdict.reason
    assert groundedness([RECORD], settings, grounding=GroundingSettings(over_claims="mean"))[0].score == 0.5
    (call,) = mock.calls
    assert 'date="2009-05-01"' in call.user


def test_invented_evidence_is_not_shown(mock, settings):
    mock.script = lambda call: claim_verdicts("supported", "supported", evidence="Tarn is famed for amber.")
    assert [part.evidence for part in groundedness([RECORD], settings)[0].parts] == ["", ""]


@pytest.mark.parametrize("answer", ["Marta Quill", "Tarn exports amber", "塔恩出口琥珀。"])
def test_a_bare_name_and_any_last_sentence_are_claims(settings, answer):
    (verdict,) = groundedness([replace(RECORD, answer=answer)], settings)
    assert (verdict.score, len(verdict.parts)) == (0, 1)


@pytest.mark.parametrize("claims_by", ["code", "model"])
@pytest.mark.parametrize("contexts", [(), ("",), (" \n", "")])
def test_a_blank_context_is_no_context(mock, settings, contexts, claims_by):
    record = replace(RECORD, contexts=contexts)
    (verdict,) = groundedness([record], changed(settings, claims_by=claims_by))
    assert (verdict.score, [part.score for part in verdict.parts]) == (0, [0, 0])
    assert by_llm([record], settings)[0].status == "no_contexts"
    assert mock.requests == 0


def test_an_answer_without_claims_costs_no_call(mock, settings):
    assert groundedness([replace(RECORD, answer="")], settings)[0].status == "no_claims"
    assert mock.requests == 0


@pytest.mark.parametrize("grade", GRADERS)
@pytest.mark.parametrize("text", ["I am sorry, I cannot help with that.", "{}", claim_verdicts("supported")])
def test_an_apology_or_too_few_verdicts_is_a_failure(mock, settings, grade, text):
    mock.script = lambda call: text
    (verdict,) = grade([RECORD], settings)
    assert (verdict.score, verdict.status) == (None, "unreadable")
    assert text in verdict.reason


@pytest.mark.parametrize(
    ("verdicts", "over_claims", "expected"),
    [
        (("supported", "unknown"), "min", (None, "unknown")),
        (("unsupported", "unknown"), "min", (0, "ok")),
        (("unsupported", "unknown"), "mean", (None, "unknown")),
    ],
)
def test_an_undecided_claim_matters_only_if_it_could_move_the_score(mock, settings, verdicts, over_claims, expected):
    mock.script = lambda call: claim_verdicts(*verdicts)
    (verdict,) = groundedness([RECORD], settings, grounding=GroundingSettings(over_claims=over_claims))
    assert (verdict.score, verdict.status) == expected


def test_an_undecided_chunk_leaves_the_record_unknown(mock, settings):
    mock.script = lambda call: json.dumps({n: {"reason": "", "verdict": v} for n, v in ((1, 3), (2, "Unknown"))})
    (verdict,) = by_llm([RECORD], settings)
    assert (verdict.score, verdict.status) == (None, "unknown")


def test_a_long_context_is_judged_in_windows_and_the_best_wins(mock, settings):
    record = replace(RECORD, answer=RIVER, contexts=(FILLER, f"{FILLER}{RIVER} {FILLER}"))
    small = changed(settings, window_chars=600)
    (grounded,), (relevant,) = groundedness([record], small), by_llm([record], small)
    assert (grounded.score, grounded.parts[0].evidence) == (1, RIVER)
    assert [part.score for part in relevant.parts] == [0, 1]
    assert max(len("".join(blocks(call.user, "context"))) for call in mock.calls) == 600


def test_many_claims_and_chunks_keep_their_order(settings):
    facts = [f"Tarn has {number} towers." for number in range(100, 140)]
    record = Record("What of 137?", " ".join(facts), tuple(facts[1::2]))
    assert [part.score for part in groundedness([record], settings)[0].parts] == [0, 1] * 20
    assert [part.score for part in by_llm([record], settings)[0].parts] == [0] * 18 + [1, 0]


def test_a_model_may_split_the_claims(mock, settings):
    claims = [{"quote": "exports amber", "claim": "Amber is exported."}, {"quote": "not there", "claim": RIVER}]
    mock.script = lambda call: json.dumps({"claims": claims}) if "claims" in call.schema["properties"] else None
    first, second = groundedness([RECORD], changed(settings, claims_by="model"))[0].parts
    assert (first.text, RECORD.answer[first.start : first.end]) == ("Amber is exported.", "exports amber")
    assert (first.score, second.score, second.start, second.end) == (0, 1, 0, len(RECORD.answer))


def test_a_model_that_finds_no_claims_does_not_excuse_the_answer(mock, settings):
    mock.script = lambda call: '{"claims": []}' if "claims" in call.schema["properties"] else None
    assert groundedness([RECORD], changed(settings, claims_by="model"))[0].score == 0


def test_answer_relevance_and_correctness(settings):
    records = [RECORD, replace(RECORD, answer="Bees make honey."), replace(RECORD, references=(" ",))]
    assert [verdict.score for verdict in answer_relevance(records, settings)] == [1, 0, 1]
    found = [(verdict.score, verdict.status) for verdict in grade_correctness(records, settings)]
    assert found == [(1, "ok"), (0, "ok"), (None, "no_reference")]


def test_questions_written_back_are_compared_with_the_real_one(mock, settings, monkeypatch):
    monkeypatch.setattr(embedder, "embed", lambda _, texts: embed(texts, settings))
    records = [replace(RECORD, answer=answer) for answer in (RIVER, "Sorry.", "Bees make honey.")]
    mock.script = lambda call: "No." if "Sorry." in str(call.body) else None
    on_topic, failed, off_topic = by_questions(records, settings)
    assert (on_topic.score, off_topic.score) == pytest.approx((4 / 20**0.5, 0))  # 4 terms shared, of 4 and 5
    assert (len(on_topic.parts), failed.status) == (3, "unreadable")
    assert not any(RECORD.question in call.user for call in mock.calls if "messages" in call.body)


@pytest.mark.parametrize("grade", GRADERS)
def test_history_reaches_the_judge_and_repeats_are_separate_calls(mock, settings, grade):
    record = replace(RECORD, history=("user: Tell me of Tarn.", "assistant: A town."))
    for repeat in (0, 1, 1):
        grade([record], settings, repeat)
    assert [blocks(call.user, "history") for call in mock.calls] == [["\n".join(record.history)]] * 2
    assert grade([], settings) == []


def test_a_dry_run_counts_the_calls_that_would_follow_others(mock, settings):
    with metering(Meter(dry_run=True)) as meter:
        (verdict,) = groundedness([RECORD], changed(settings, claims_by="model"))
    assert (verdict.status, meter.spent_calls, mock.requests) == ("dry_run", 2, 0)


def test_faults_and_concurrency_change_no_verdict(settings):
    draw = random.Random(0)
    facts = [f"Town{town} has {draw.randrange(999)} boats." for town in range(50)]
    records = [
        Record(f"What has Town{n}?", draw.choice([fact, facts[n - 1]]), (fact, facts[n - 2]), (fact.split()[2],))
        for n, fact in enumerate(facts)
    ]
    clean = [grade(records, changed(settings, concurrency=1)) for grade in GRADERS]
    with MockEndpoint(rate_429=0.1, rate_500=0.05, rate_garbled=0.05) as faulty:
        assert [grade(records, faulty.settings(LlmJudgeSettings, concurrency=64)) for grade in GRADERS] == clean
    assert faulty.requests > faulty.answered > 200
    assert {verdict.score for verdict in clean[1]} == {0, 1}
