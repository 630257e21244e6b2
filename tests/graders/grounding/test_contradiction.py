import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.graders.base import Record
from judgelab.graders.metrics import context_agreement as contradiction
from judgelab.graders.settings import GroundingSettings

DEFAULT = GroundingSettings()
POPULATION = "What is the population of Eskholm?"
ARCHIVE = "In 2009 Eskholm had a population of 3,100. In 2009 the mayor of Eskholm was Olav Rusk."

CASES = [
    (0, POPULATION, "Eskholm\nThe population is 4,200.", ARCHIVE),
    (0, POPULATION, "The population is 4,200.", ARCHIVE),
    (1, POPULATION, "Norvik\nThe population is 4,200.", ARCHIVE),
    (1, POPULATION, "Norvik has a population of 4,200.", ARCHIVE),
    (1, POPULATION, "Eskholm\nThe population is 3100. The mayor is Ida Brenn.", ARCHIVE),
    (0, "Who is the mayor of Eskholm?", "Eskholm\nThe current mayor is Ida Brenn, elected last year.", ARCHIVE),
    (1, "How old is Port Esk?", "Port Esk is 300 years old.", "Esk Falls is 200 years old."),
    (1, "Was Eskholm or Norvik founded first?", "Eskholm was founded in 1655.", "Norvik was founded in 1790."),
    (0, "What is the refund window?", "The refund window is 30 days.", "The refund window is 14 days."),
    (1, "what does the pro plan cost?", "The basic plan costs $10.", "The pro plan costs $20."),
    (0, "临川镇的人口是多少？", "临川镇的人口是4200。", "2009年临川镇人口为3100。"),
    (1, "临川镇的人口是多少？", "临川镇的人口是4200。", "青山镇的人口是3100。"),
]


@pytest.mark.parametrize("method", ["lexical", "local"])
def test_cases(method):
    if method == "local":
        pytest.importorskip("torch")
    verdicts = getattr(contradiction, method)([Record(case[1], "", case[2:]) for case in CASES], DEFAULT)
    assert [case for case, verdict in zip(CASES, verdicts, strict=True) if verdict.score != case[0]] == []


def test_the_model_finds_a_conflict_without_a_value():
    pytest.importorskip("torch")
    contexts = ("The museum is open on Sundays.", "The museum is closed on Sundays.")
    assert contradiction.local([Record("Is the museum open on Sundays?", "", contexts)], DEFAULT)[0].score == 0


def test_the_reason_names_both_sentences_and_their_dates():
    contexts = ("Eskholm\nThe population is 4,200.", ARCHIVE)
    record = Record("How many live in Eskholm?", "3,100", contexts, context_dates=("2026-01-01", "2009-01-01"))
    assert contradiction.lexical([record], DEFAULT)[0].reason == (
        'The sources disagree: "The population is 4,200." (2026-01-01) '
        'against "In 2009 Eskholm had a population of 3,100." (2009-01-01).'
    )


def test_no_contexts_has_no_score():
    assert contradiction.lexical([Record(POPULATION, "", ("",))], DEFAULT)[0].status == "no_contexts"


@given(st.text(), st.sampled_from([text for case in CASES for text in case[2:]]) | st.text())
def test_a_source_agrees_with_itself(question, context):
    assert contradiction.lexical([Record(question, "", (context, context))], DEFAULT)[0].score != 0


@pytest.mark.parametrize(
    ("question", "wording", "old", "new"),
    [
        ("Who is the CEO of Acme?", "The CEO of Acme is {}.", "Ida Brenn", "Olav Holm"),
        ("Who is the prime minister of Varn?", "{} is the prime minister of Varn.", "Ida Brenn", "Olav Holm"),
        ("Where is Acme headquartered?", "Acme is headquartered in {}.", "Port Eskholm", "Norvik"),
        ("Can staff work from home?", "Staff {} work from home.", "may", "may not"),
    ],
)
def test_plain_conflicts_are_found_without_a_model(question, wording, old, new):
    records = [
        Record(question, wording.format(old), (wording.format(old), wording.format(each))) for each in (new, old)
    ]
    assert [verdict.score for verdict in contradiction.lexical(records, DEFAULT)] == [0, 1]
