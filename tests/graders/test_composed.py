from pathlib import Path

import pytest

from judgelab.core.errors import InputError
from judgelab.graders.base import Record
from judgelab.graders.judge import Judge
from judgelab.graders.registry import get_metric
from judgelab.graders.settings import JudgeSettings
from tests.mock_endpoint import MockEndpoint

pytestmark = pytest.mark.usefixtures("here")
LEXICAL = JudgeSettings(backend="lexical")
SUM = """
fitted_with: lexical
intercept: 0.5
terms:
  - {metric: exact_match, weight: 0.2, mean: 0.5, sd: 0.5}
  - {column: latency, weight: -0.1, mean: 2, sd: 2}
"""
RUBRIC = "version: 1\ncriterion: It is careful.\nshow: [steps, answer]\nmay_not_apply: true\n"
RUN = Record("Why?", "So sorry, Ann.", steps=("look({}) gave error: down", "look({}) gave error: down"))


def grade(text, *records, settings=LEXICAL, name="own"):
    Path("conf/rubrics").mkdir(parents=True, exist_ok=True)
    Path(f"conf/rubrics/{name}.yaml").write_text(text)
    return Judge(settings).grade(name, records)


def timed(latency, references=("Tarn",)):
    return Record("Which river?", "Tarn", references=references, columns=(("latency", latency),))


def test_the_sum_is_cut_to_the_unit_range_and_never_guesses():
    untimed = Record("Which river?", "Tarn", references=("Tarn",))
    verdicts = grade(SUM, timed(4), timed(100), timed(-100), timed(float("inf")), untimed, timed(4, ()))
    assert [verdict.score for verdict in verdicts] == [pytest.approx(0.6), 0, 1, None, None, None]
    assert [verdict.status for verdict in verdicts[3:]] == ["missing_column", "missing_column", "no_reference"]


def test_contexts_that_were_not_logged_are_not_taken_for_bad_ones():
    assert grade("intercept: 0\nterms: [{metric: context_relevance, weight: 1}]", timed(4))[0].status == "no_contexts"


def test_another_judge_is_named(capsys):
    assert "another" not in grade(SUM, timed(4))[0].method
    assert "another judge (lexical)" in grade(SUM, timed(4), settings=JudgeSettings(backend="local"))[0].method
    assert "fitted with the judge lexical, not local" in capsys.readouterr().err


def test_one_sum_may_build_on_another_but_not_on_itself():
    grade(SUM, name="inner")
    grade("intercept: 0\nterms: [{metric: inner, weight: 1}]")
    assert get_metric("own").columns() == {"latency"}
    assert [file.stem for file in get_metric("own").files(LEXICAL)] == ["own", "inner"]
    grade("intercept: 0\nterms: [{metric: own}]", name="inner")
    with pytest.raises(InputError, match="circle"):
        get_metric("own").files(LEXICAL)


@pytest.mark.parametrize(
    ("cue", "score"),
    [
        ("says: [thanks, SORRY ann]", 1),
        ("says: sorr", 0),
        ("calls: look", 1),
        ("calls: loo", 0),
        ("shows: repeated_call", 1),
        ("shows: failed_call", 1),
        ("shows: abstains", 0),
        ("shows: matches_reference", None),
        ("longer_than: 2", 1),
        ("longer_than: 3", 0),
        ("takes_up: 0", 0),
    ],
)
def test_cues(cue, score):
    (verdict,) = grade(f"{RUBRIC}cues: {{{cue}, verdict: pass, otherwise: fail}}", RUN)
    assert (verdict.score, verdict.status) == (score, "not_applicable" if score is None else "ok")


def test_a_model_is_shown_the_steps_in_place_of_the_cues_and_may_find_no_bearing():
    with MockEndpoint(script=lambda _: '{"reason": "No need.", "verdict": "not_applicable"}') as mock:
        text = RUBRIC + "cues: {calls: look, verdict: pass, otherwise: fail}"
        (verdict,) = grade(text, RUN, settings=mock.settings(JudgeSettings, backend="llm"))
    assert (verdict.score, verdict.status) == (None, "not_applicable")
    assert RUN.steps[0] in mock.calls[0].user


def test_a_check_can_read_the_steps():
    assert grade("checks: [{forbid: error}]", RUN)[0].score == 1
    assert grade("checks: [{forbid: error, within: steps}]", RUN)[0].score == 0
