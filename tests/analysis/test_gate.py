"""What passes a gate, what fails it, and how often."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from judgelab import gate
from judgelab.analysis.gate import Hypothesis
from judgelab.analysis.outcomes import by_question
from judgelab.auditing.agreement import audit
from judgelab.evalsets.suites import add_to_regression_suite, regression_suite
from judgelab.tables.parquet import to_parquet, write_whole
from judgelab.testing import assert_passes

EIGHTY = [1] * 160 + [0] * 40


def questions(values):
    return by_question(pl.DataFrame({"value": values}, {"value": float}).with_row_index("question_id"))


def checked(values, sign=1, bar=0, baseline=None, alpha=0.05):
    return Hypothesis("app", "check", "correctness", sign, bar, questions(values), baseline).test(alpha)


def regressed(old, new, alpha=0.05):
    return checked(new, baseline=questions(old), alpha=alpha).result == "fail"


@pytest.mark.parametrize(
    ("options", "result"),
    [
        ("--min correctness=0.7", "pass"),
        ("--min correctness=82%", "unproven"),
        ("--min correctness=0.82 --strict", "fail"),
        ("--min correctness=0.87", "fail"),
        ("--max correctness=0.7", "fail"),
        ("--max correctness=0.9", "pass"),
        ("--baseline better", "fail"),
        ("--baseline better --margin 0.1", "unproven"),
        ("--baseline better --margin 0.15", "pass"),
        ("--baseline data", "unproven"),
    ],
)
def test_results_and_exit_status(write_run, command, options, result):
    write_run("data", {"app": EIGHTY})
    write_run("better", {"app": [1] * 180 + [0] * 20})
    done = command("gate", *options.split(), "--json")
    assert (json.loads(done.out)[0]["result"], done.status) == (result, result == "fail")


@pytest.mark.parametrize(
    "options",
    ["--min correctness", "--min correctness=80", "--min correctness=nan", "--min recall=0.5", "--margin 0.1"],
)
def test_a_bad_option_is_never_a_pass(write_run, command, options):
    write_run("data", {"app": EIGHTY})
    assert command("gate", *options.split()).status == 2


def test_more_wrong_abstentions_are_a_regression(write_run):
    write_run("data", {"few": [0] * 200, "many": EIGHTY}, "wrong_abstention")
    assert gate("few", baseline="many") and not gate("many", baseline="few")


def test_unscored_rows_fail_by_default_on_either_side(write_run):
    write_run("data", {"app": [1] * 90 + [None] * 10})
    write_run("whole", {"app": [1] * 100})
    assert not gate() and not gate("whole", baseline="data") and gate(max_unscored=0.1)
    assert gate(min={"correctness": 0.97}, max_unscored=0.1).failures[0].value == 0.9


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=40), st.floats(0, 1))
def test_losing_a_score_never_turns_a_failure_into_a_pass(rows, bar):
    old, new = [[float(row[side]) for row in rows] for side in (0, 1)]
    lost = [None if row[2] else value for row, value in zip(rows, new, strict=True)]
    assert regressed(old, lost) >= regressed(old, new)
    for sign in (1, -1):
        whole, holed = (checked(side, sign, bar).result for side in (new, lost))
        assert (holed == "fail") >= (whole == "fail")


@pytest.mark.parametrize("n", [5, 20, 150])
def test_a_system_exactly_at_its_bar_fails_within_the_stated_rate(n):
    checks = (checked([1] * k + [0] * (n - k)) for k in range(n + 1))
    highs, bars = np.array([check.hi for check in checks]), np.linspace(0.001, 1, 1000)[:, None]
    assert 0.03 < (binom.pmf(np.arange(n + 1), n, bars) * (highs < bars)).sum(axis=1).max() <= 0.05


@pytest.mark.parametrize("alpha", [0.05, 0.005])
@pytest.mark.parametrize(("n", "flips"), [(10, 10), (30, 13), (600, 5), (600, 40), (600, 141)])
def test_an_unchanged_system_fails_within_the_stated_rate(n, flips, alpha):
    """Between two reruns, each question that flips is as likely to go one way as the other."""
    olds = ([1] * lost + [0] * (flips - lost) for lost in range(flips + 1))
    same = [1] * (n - flips)
    failed = [regressed(old + same, [1 - value for value in old] + same, alpha) for old in olds]
    assert binom.pmf(range(flips + 1), flips, 0.5) @ failed <= alpha


def test_a_ten_point_drop_on_600_questions_fails():
    rng = np.random.default_rng(0)
    chances = rng.beta(3, 1, (200, 1, 600)) * [[1], [0.65 / 0.75]]
    assert np.mean([regressed(*sides) for sides in (rng.random(chances.shape) < chances) * 1.0]) >= 0.95


def test_the_checks_share_the_false_alarms(write_run):
    write_run("data", dict.fromkeys("abcdefgh", EIGHTY))
    assert not gate("a", min={"correctness": 0.855}) and gate(min={"correctness": 0.855})
    assert (
        gate(min={"correctness": 0.855}, false_alarms=0.4).checks[0] == gate("a", min={"correctness": 0.855}).checks[0]
    )


@pytest.mark.parametrize(
    ("labels", "errors", "passes"), [(0, 0, False), (8, 1, False), (200, 70, False), (200, 4, True)]
)
def test_a_judge_must_be_shown_to_be_fit(write_run, labels, errors, passes):
    write_run("data", {"app": EIGHTY})
    if labels:
        human = np.arange(labels) % 2.0
        table = pl.DataFrame({"human": human, "judge": abs(human - (np.arange(labels) < errors))})
        table = audit(table, judge="judge", human="human").with_columns(metric=pl.lit("correctness"), by=pl.lit("all"))
        Path("data/audit.parquet").write_bytes(to_parquet(table))
    assert gate(fit_judge=True).passed == passes


def test_junit_and_the_assertion_say_what_failed(write_run, command):
    write_run("data", {"<a\0&b>": EIGHTY})
    assert command("gate", "--min", "correctness=0.9", "--junit", "out/gate.xml").status == 1
    suite = ElementTree.parse("out/gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite.find("testcase[failure]").attrib == {"classname": "<a &b>", "name": "correctness >= 90.0%"}
    assert assert_passes(min={"correctness": 0.7}).passed
    with pytest.raises(AssertionError, match=r"FAIL .* correctness >= 90.0% +80.0%"):
        assert_passes(min={"correctness": 0.9})


def test_suites_from_graduation_to_regression(write_run, command):
    for seed in range(5):
        assert command("gate", "--suite", "regression").status == 2
        write_run("data", {"app": EIGHTY, "other": [1] * 200}, split="dev", answer=[str(seed)] * 200)
        assert command("gate", "--graduate").status == 0
    assert [int(case.question_id) for case in regression_suite()] == [q for q in range(160) if q % 5 != 4]
    add_to_regression_suite(pl.DataFrame({"question_id": ["199"], "question": ["Question 199?"]}))

    def results(suite):
        return [(check.result, check.value, check.n) for check in gate("app", suite=suite).checks]

    assert results("capability")[0] == ("reported", 0, 32)
    assert results("regression") == [("pass", 1, 128), ("pass", 0, 128), ("pass", 0, 128), ("reported", 0, 1)]
    write_run("data", {"app": [0] * 40 + EIGHTY[40:]})
    assert results("regression")[0] == ("fail", 0.75, 128) and "Question 0?" in str(gate(suite="regression"))
    write_run("data", {"app": EIGHTY[:80]})
    assert results("regression")[2] == ("fail", 0.5, 128)


def test_a_pass_says_what_it_left_unproven_and_what_the_labels_show(write_run):
    write_run("data", {"a": EIGHTY}, corrected=0.55)
    write_whole(
        Path("data/audit.parquet"),
        to_parquet(pl.DataFrame({"metric": ["correctness"], "by": "all", "verdict": "unfit"})),
    )
    result = gate(min={"correctness": 0.82})
    assert result.passed
    assert repr(result).startswith("The gate passed, but left 1 of 2 checks unproven.")
    assert result.table().filter(result="reported")["value"].to_list() == [0.55]
    assert "unfit on `correctness`" in result.notes[-1]
