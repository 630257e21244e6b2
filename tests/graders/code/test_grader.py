import pytest

from judgelab.core.errors import InputError
from judgelab.core.paths import TEMPLATE
from judgelab.graders.base import Record
from judgelab.graders.code.grader import grade_by_code, load_code_grader

FUNCTIONS = """
import sys

def short(record):
    return len(record.answer) < 10, f"{len(record.answer)} characters"

def by_answer(record):
    if record.answer == "exit":
        sys.exit()
    return {"half": 0.5, "pass on": None, "text": "yes", "big": 7, "nan": float("nan")}[record.answer]
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FUNCTIONS)

    def load(text):
        (tmp_path / "rubric.yaml").write_text(text, encoding="utf-8")
        return load_code_grader(tmp_path / "rubric.yaml")

    return load


def outcomes(grader, *answers, question="How many?", references=()):
    verdicts = grade_by_code([Record(question, answer, references=references) for answer in answers], grader)
    return [verdict.status if verdict.score is None else verdict.score for verdict in verdicts]


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (
            "number: 42",
            ["42", "Forty-two.", "42.0 [3]", "四十二", "One of them has 42 m²"],
            ["142", "-42", "4.2", "many"],
        ),
        ("number: 0", ["zero"], ["1"]),
        ("number: '1,200'", ["twelve hundred"], ["1.2"]),
        ("number: 0.3, tolerance: 0.1", ["0.4", "0.2"], ["0.41"]),
        ("number: -200, tolerance: 2%", ["-204", "minus 196"], ["-205", "200"]),
        ("number: 42, pick: last", ["6 times 7 is 42"], ["42, or rather 43"]),
        ("number: 42, pick: first", ["42, or rather 43"], ["6 times 7 is 42"]),
        ("number: 42, pick: any", ["41, 42 or 43"], ["41 or 43"]),
        ("require: [30 days, refund]", ["A REFUND in 30\ndays."], ["A refund in 130 days", "refunded in 30 days"]),
        ("require: 5", ["It is 5."], ["2.5", "5.2"]),
        ("require: C++", ["in C++, mostly"], ["in C"]),
        ("require: 退款", ["可以退款吗"], ["可以换货"]),
        ("require_any: [cat, dog]", ["a dog"], ["a category"]),
        ('forbid: "I\'m sorry"', ["Here it is."], ["I’m sorry."]),
        (r"pattern: '^\d{5}$'", ["12345"], ["1234"]),
        ("forbid_pattern: '(?i)secret'", ["open"], ["a Secret"]),
        ("function: 'mine.py:short'", ["brief"], ["far too long an answer"]),
        (
            "json_schema: {required: [a], properties: {a: {$ref: '#/$defs/a'}}, $defs: {a: {type: number}}}",
            ['{"a": 1}', '```json\n{"a": 1.5}\n```\n'],
            ['{"a": "1"}', "{}", '{"a": NaN}', "Sure!", "", "[" * 100_000],
        ),
        ("json_schema: {}", ["null"], ["nothing"]),
    ],
)
def test_each_kind_of_check(load, check, passing, failing):
    grader = load(f"checks: [{{{check}}}]")
    assert outcomes(grader, *passing, *failing) == [1] * len(passing) + [0] * len(failing)


def test_the_expected_number_comes_from_the_references(load):
    grader = load("checks: [{number: reference}]")
    asked = {"question": "How many lived there in 1900?", "references": ("In 1900, 350 people.",)}
    assert outcomes(grader, "In 1900 it had 350.", "In 1900.", "350 or 400", **asked) == [1, 0, "undecided"]
    assert outcomes(grader, "350", references=("a few",)) == ["undecided"]
    assert outcomes(grader, "350") == ["no_reference"]


def test_weights_give_partial_credit(load):
    grader = load("combine: weighted\nchecks: [{require: a, weight: 3}, {require: b, name: has b}]")
    assert outcomes(grader, "a b", "a", "b", "c") == [1, 0.75, 0.25, 0]
    (verdict,) = grade_by_code([Record("?", "a")], grader)
    assert verdict.reason == "has b: lacks 'b'"
    assert [(part.text, part.score) for part in verdict.parts] == [("require", 1), ("has b", 0)]


def test_only_what_code_cannot_settle_is_undecided(load):
    text = "otherwise: correctness\nchecks: [{require: Brenn, if_failed: undecided}, {forbid: idiot}]"
    assert outcomes(load(text), "Brenn", "the mayor", "the idiot") == [1, "undecided", 0]
    assert outcomes(load(f"combine: weighted\n{text}"), "Brenn, idiot", "the idiot") == [0.5, "undecided"]


def test_a_function_that_breaks_costs_only_its_row(load):
    grader = load("checks: [{function: 'mine.py:by_answer'}]")
    assert [check.function for check in grader.checks] == ["mine.py:by_answer"]
    found = outcomes(grader, "other", "exit", "text", "big", "nan", "half", "pass on")
    assert found == [*["function_error"] * 5, 0.5, "undecided"]
    assert "KeyError: 'other'" in grade_by_code([Record("?", "other")], grader)[0].reason


def test_a_key_in_a_function_s_error_is_hidden(load, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "sk-0123456789")
    (verdict,) = grade_by_code([Record("?", "sk-0123456789")], load("checks: [{function: 'mine.py:by_answer'}]"))
    assert verdict.reason.endswith("KeyError: '[hidden]'")


@pytest.mark.parametrize("check", ["pattern: '(a|aa)+$'", "json_schema: {pattern: '(a|aa)+$'}"])
def test_a_pattern_that_runs_away_is_stopped(load, monkeypatch, check):
    monkeypatch.setattr("judgelab.graders.code.grader.PATTERN_SECONDS", 0.05)
    assert outcomes(load(f"checks: [{{{check}}}]"), f'"{"a" * 80}b"') == ["pattern_timeout"]


def test_a_reference_outside_the_schema_is_not_followed(load, tmp_path):
    (tmp_path / "other.json").write_text("{}")
    grader = load(f"checks: [{{json_schema: {{$ref: '{(tmp_path / 'other.json').as_uri()}'}}}}]")
    with pytest.raises(InputError, match="never fetched"):
        outcomes(grader, "1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("checks: [{number: 1, tolerence: 2}]", "Did you mean 'checks.tolerance'"),
        ("checks: [{number: 1}]\notherwize: correctness", "Did you mean 'otherwise'"),
        ("checks: []", "at least 1"),
        ("checks: [{number: 1, require: a}]", "exactly one of"),
        ("checks: [{number: lots}]", "give one number"),
        ("checks: [{number: 1, tolerance: -1}]", "an amount such as"),
        ("checks: [{require: a, tolerance: 1}]", "belong to a `number` check"),
        ("checks: [{require: ' '}]", "at least 1 character"),
        ("checks: [{require: a, weight: 2}]", "combine: weighted"),
        ("checks: [{pattern: '('}]", "not a regular expression"),
        ("checks: [{json_schema: {type: thing}}]", "not a valid schema"),
        ("checks: [{function: 'absent.py:f'}]", "no such file"),
        ("format: 2\nchecks: [{number: 1}]", "format: Input should be 1"),
        ("otherwise: rubric\nchecks: [{number: 1}]", "another metric"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(load, text, message):
    with pytest.raises(InputError, match=f"rubric.yaml.*{message}"):
        load(text)


def test_the_shipped_example():
    grader = load_code_grader(TEMPLATE / "conf" / "rubrics" / "right_number.yaml")
    assert grader.otherwise == "correctness"
    assert outcomes(grader, "About 1,000.", "900", "As an AI, 1004", references=("1004",)) == [1, 0, 0]
