import json
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.graders.base import Record
from judgelab.graders.grounding import calibration as methods
from judgelab.graders.settings import GroundingSettings
from judgelab.models import nli

DEFAULT = GroundingSettings()
TOWNS = (
    "Eskholm\nIt was founded in 1655. The current mayor is Ida Brenn. Its main export is amber.",
    "Norvik\nIt was founded in 1790. The current mayor is Olav Rusk. Its main export is wool.",
)
REPORT = "Ida Brenn's company said that its revenue rose by 12% to $4,200 in 2021 after it opened three new stores."
CHINESE = ("临川镇的镇长是林晚。临川镇建于1850年。", "青山镇建于1790年。")

CASES = [
    (True, "When was Eskholm founded?", "It was founded in 1655.", TOWNS),
    (False, "When was Eskholm founded?", "It was founded in 1790.", TOWNS),
    (False, "When was Eskholm founded?", "1790", TOWNS),
    (False, "When was Eskholm founded?", "Eskholm was not founded in 1655.", TOWNS),
    (False, "When was Eskholm founded?", "Eskholm was founded in 1655. Eskholm also has a zoo.", TOWNS),
    (True, "Was Eskholm founded in 1655?", "Yes.", TOWNS),
    (False, "Was Eskholm founded in 1700?", "Yes.", TOWNS),
    (True, "Who is the mayor of Eskholm?", "The mayor is **Ida Brenn** [1].", TOWNS),
    (False, "Who is the mayor of Eskholm?", "Ida Rusk", TOWNS),
    (True, "What does Eskholm export?", "amber", TOWNS),
    (False, "What does Eskholm export?", "The main export of Eskholm is wool.", TOWNS),
    (True, "When were they founded?", "Eskholm was founded in 1655 and Norvik in 1790.", TOWNS),
    (
        False,
        "When?",
        "Port Esk was founded in 1790.",
        ("Port Esk was founded in 1655. Esk Falls was founded in 1790.",),
    ),
    (True, "In what country is Normandy?", "France", ("The Normans gave their name to a region in France.",)),
    (False, "When did Tamara marry a lawyer?", "turbine", ("In 1916 Tamara married a lawyer.",)),
    (True, "What is the fee?", "The fee is $1,500,000.", ("The fee is $1.5 million.",)),
    (True, "What happened?", REPORT, (REPORT,)),
    (True, "What happened?", REPORT.replace("4,200", "4200").replace("three", "3"), (REPORT,)),
    (False, "What happened?", REPORT.replace("12%", "15%"), (REPORT,)),
    (False, "What happened?", REPORT.replace("Ida Brenn", "Olav Rusk"), (REPORT,)),
    (True, "临川镇的镇长是谁？", "林晚是临川镇的镇长。", CHINESE),
    (False, "临川镇的镇长是谁？", "临川镇的镇长是王强。", CHINESE),
    (False, "临川镇建于哪一年？", "临川镇建于1790年。", CHINESE),
]


@pytest.fixture(params=["lexical", "local"])
def grader(request):
    if request.param == "local":
        pytest.importorskip("torch")
    return partial(methods.grade, request.param)


@pytest.fixture
def pairs_read(monkeypatch):
    """In place of a model: notes what it is asked, and entails a claim only where the premise says "dragon"."""
    read = []

    def entailment(model, pairs):
        read.extend((model, *pair) for pair in pairs)
        return np.array([0.99 if "dragon" in premise else 0.01 for premise, _ in pairs])

    monkeypatch.setattr(nli, "entailment", entailment)
    return read


def test_edge_cases(grader, cases):
    rows = [json.loads(line) for line in (cases / "records_edge.jsonl").read_text(encoding="utf-8").splitlines()]
    verdicts = grader([Record(row["question"], row["answer"], tuple(row["contexts"])) for row in rows], DEFAULT)
    passed = {row["question_id"]: v.score >= 0.5 for row, v in zip(rows, verdicts, strict=True) if v.status == "ok"}
    assert passed == {
        "blank-context": False,
        "bare-name-wrong": False,
        "bare-name-right": True,
        "borrowed-value": False,
        "pleasantry": True,
        "stays-text": False,
    }


def test_plain_cases(grader):
    verdicts = grader([Record(*case[1:]) for case in CASES], DEFAULT)
    assert [case for case, verdict in zip(CASES, verdicts, strict=True) if (verdict.score >= 0.5) != case[0]] == []


def test_the_model_sees_what_words_cannot():
    pytest.importorskip("torch")
    records = [
        Record("What happened?", REPORT.replace("rose", "fell"), (REPORT,)),
        Record("What happened?", "My favourite stores sell kites.", (REPORT,)),
        Record("Is there a harbour?", "No.", ("There is a harbour. No ferry calls.",)),
        Record("临川镇是什么时候建立的？", "临川镇建于1655年。", ("Linchuan Town was founded in 1655.",)),
    ]
    assert [verdict.score >= 0.5 for verdict in methods.grade("local", records, DEFAULT)] == [False, False, False, True]


def test_overlap_passes_a_borrowed_value():
    record = Record(
        "When?", "Eskholm was founded in 1790.", ("Eskholm was founded in 1655.", "Esk was founded in 1790.")
    )
    assert methods.grade("overlap", [record], DEFAULT)[0].score == pytest.approx(2 / 3)
    assert methods.grade("overlap", [record], GroundingSettings(over_evidence="noisy_or"))[0].score == pytest.approx(
        8 / 9
    )


def test_each_claim_has_offsets_and_evidence():
    answer = "Norvik exports wool. Norvik has a zoo."
    supported, invented = methods.grade("lexical", [Record("What does Norvik export?", answer, TOWNS)], DEFAULT)[
        0
    ].parts
    assert supported.score > 0.5 > invented.score
    assert answer[invented.start : invented.end] == "Norvik has a zoo."
    assert supported.evidence.startswith("Norvik") and "Its main export is wool." in supported.evidence


@pytest.mark.parametrize("method", ["overlap", "lexical", "nli", "local"])
@pytest.mark.parametrize("contexts", [(), ("", " \n")])
def test_without_a_context_nothing_is_supported(method, contexts, pairs_read):
    assert methods.grade(method, [Record("Who?", "Ida Brenn is the mayor.", contexts)], DEFAULT)[0].score == 0
    assert pairs_read == []


@pytest.mark.parametrize("method", ["nli", "local"])
@pytest.mark.parametrize("stop", [". ", " "])
def test_the_end_of_a_long_context_is_read(method, stop, pairs_read):
    context = f"Low hills shelter the quiet lanes{stop}" * 500 + "A dragon guards the harbour of Eskholm."
    (verdict,) = methods.grade(method, [Record("What?", "The harbour of Eskholm is guarded.", (context,))], DEFAULT)
    assert verdict.score > 0.5 and "dragon" in verdict.parts[0].evidence
    assert max(len(premise) for _, premise, _ in pairs_read) < 1500


def test_a_copied_sentence_needs_no_model(pairs_read):
    assert methods.grade("local", [Record("What happened?", REPORT, (REPORT,))], DEFAULT)[0].score == 1
    assert pairs_read == []


@pytest.mark.parametrize("method", ["nli", "local"])
def test_an_english_model_reads_only_english(method, pairs_read):
    records = [
        Record("Who?", "Ida Brenn leads Eskholm.", TOWNS),
        Record("谁？", "林晚领导临川镇。", CHINESE),
        Record("Who?", "Lin Wan leads Linchuan.", CHINESE),
    ]
    verdicts = methods.grade(method, records, DEFAULT)
    assert ["mDeBERTa" in verdict.method for verdict in verdicts] == [False, True, True]
    assert all((premise + claim).isascii() for model, premise, claim in pairs_read if model == nli.ENGLISH)


def test_a_named_model_is_used(pairs_read):
    (verdict,) = methods.grade(
        "local", [Record("Who?", "Ida leads Eskholm.", TOWNS)], GroundingSettings(model="our/model@v2")
    )
    assert verdict.method == "local: our/model"
    assert {model for model, _, _ in pairs_read} == {"our/model@v2"}


PIECES = st.lists(st.sampled_from([*".?:\n 1镇是。é", "It ", "not ", "Esk ", "is ", "1655", "the "])).map("".join)


@given(PIECES, PIECES | st.text(), st.lists(PIECES | st.text(), max_size=3), st.sampled_from(["max", "noisy_or"]))
def test_any_text_gets_a_verdict(question, answer, contexts, over_evidence):
    for grader in (partial(methods.grade, method) for method in ("overlap", "lexical")):
        (verdict,) = grader([Record(question, answer, tuple(contexts))], GroundingSettings(over_evidence=over_evidence))
        assert verdict.status == "no_claims" or 0 <= verdict.score <= 1
