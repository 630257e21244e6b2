"""The regression suite, and how questions graduate to it."""

import numpy as np
import polars as pl
import pytest

from judgelab.core.errors import InputError
from judgelab.evalsets.suites import SUITE, add_to_regression_suite, graduate, regression_bar, regression_suite
from judgelab.tables.questions import read_questions
from judgelab.tables.schemas import QUESTIONS
from tests.studies import run

pytestmark = pytest.mark.usefixtures("here")


def recorded(answer, **trials):
    rows = [(question, n, value) for question, values in trials.items() for n, value in enumerate(values)]
    table = pl.DataFrame(rows, {"question_id": str, "trial": int, "value": float}, orient="row")
    table = table.with_columns(score="value", question="question_id", answer=pl.lit(answer))
    return graduate(table, table)


def steady():
    return {case.question_id: case.steady for case in regression_suite()}


def test_the_suite_is_a_questions_file():
    questions = run(until="questions")["questions"]
    assert add_to_regression_suite(questions) == len(questions)
    assert add_to_regression_suite(questions) == 0
    kept = [name for name in QUESTIONS if name != "gold_spans"]
    assert read_questions(SUITE)[kept].equals(questions[kept])


def test_five_passes_in_a_row_graduate():
    assert recorded("first", a=[1, 1, 1], b=[1, 1, 1], c=[1, 1, 1], d=[1, 1, 1]) == 0
    assert recorded("second", a=[1, 1], b=[1, 0], c=[1, None], d=[1, 0.5]) == 1
    assert recorded("third", a=[0], b=[1, 1, 1, 1], c=[1]) == 1
    assert steady() == {"a": True, "c": True}


@pytest.mark.parametrize(("a", "b"), [(1, 1), (5, 2), (2, 0.2)])
def test_the_bar_is_just_below_what_the_graduates_truly_pass(a, b):
    rng = np.random.default_rng(0)
    chances = rng.beta(a, b, 1000)
    recorded("any", **{str(n): (rng.random(5) < chance) * 1.0 for n, chance in enumerate(chances)})
    truth = chances[list(map(int, steady()))].mean()
    assert truth - 0.12 < regression_bar() < truth


def test_the_same_results_count_once():
    assert [recorded("same", a=[1, 1, 1]) for _ in range(2)] == [0, None]
    assert not SUITE.exists()


def test_a_known_failure_is_not_steady_until_it_graduates_and_then_stays_so():
    failure = pl.DataFrame({"question_id": ["a"], "question": ["Who?"], "references": [["Ida"]]})
    add_to_regression_suite(failure)
    assert steady() == {"a": False}
    recorded("fixed", a=[1] * 5)
    add_to_regression_suite(failure)
    assert steady() == {"a": True} and read_questions(SUITE)["references"].to_list() == [["Ida"]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("<<<<<<< HEAD", "merge"), ('{"format": 2}', "newer judgelab"), ('{"question": "Who?"}', "question_id")],
)
def test_a_broken_suite_is_named_and_left_alone(line, cause):
    SUITE.parent.mkdir()
    SUITE.write_text(f"\n{line}")
    with pytest.raises(InputError, match=f"regression.jsonl, line 2.*{cause}"):
        recorded("any", a=[1] * 5)
    assert SUITE.read_text() == f"\n{line}"
