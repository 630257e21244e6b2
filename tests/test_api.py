"""The Python API, as an editor shows it and as a notebook uses it."""

import inspect

import pandas as pd
import polars as pl
import pytest

import judgelab
from judgelab.testing import assert_passes

FUNCTIONS = [name for name in dir(judgelab) if name.islower() and not name.startswith("_")]
POLICY = "Returns are free within 30 days."
ROWS = [
    {"question": "How long do I have to return it?", "answer": "Within 30 days.", "contexts": [POLICY]},
    {"question": "Is a return free after 90 days?", "answer": "Returns are free for 90 days.", "contexts": [POLICY]},
    {"question": "Can I return it?", "answer": "Returns are free.", "contexts": [POLICY], "reference": "Yes"},
]


def test_dir_lists_the_whole_api_and_nothing_else():
    assert dir(judgelab) == sorted(judgelab.__all__)
    assert {"score", "audit", "estimate", "sample", "rank", "compare", "gate", "InputError"} <= set(dir(judgelab))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_name_is_a_documented_function_with_a_real_signature(name):
    function = getattr(judgelab, name)
    assert inspect.isfunction(function)
    assert function.__doc__
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert str(parameter.annotation) not in ("typing.Any", "Any", str(parameter.empty))


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"compare", "gate", "selection", "summarise"}))
def test_the_first_argument_has_one_name(name):
    assert next(iter(inspect.signature(getattr(judgelab, name)).parameters)) == "table"


def test_the_assertion_has_the_gates_signature():
    assert inspect.signature(assert_passes) == inspect.signature(judgelab.gate)


def test_score_takes_a_list_of_dicts_and_shows_each_score_beside_its_text(here):
    scores = judgelab.score(ROWS, backend="lexical", metrics=["groundedness"], with_text=True)
    assert scores.select("answer", pl.col("score") >= 0.5).rows() == [
        ("Within 30 days.", True),
        ("Returns are free for 90 days.", False),
        ("Returns are free.", True),
    ]
    assert scores["contexts"].to_list() == [[POLICY]] * 3
    assert scores["references"].to_list() == [[], [], ["Yes"]]
    plain = judgelab.score(ROWS, judge={"backend": "lexical", "metrics": ["groundedness"]})
    assert plain.equals(scores.drop("question", "answer", "contexts", "references"))


def test_score_takes_sections_of_the_config(here):
    judgelab.score(ROWS, "out", backend="lexical", metrics={"primary": "groundedness"}, report={"title": "Returns"})
    assert pl.read_parquet("out/leaderboard.parquet")["metric"].to_list() == ["groundedness"]
    assert "<title>Returns" in (here / "out/index.html").read_text()
    with pytest.raises(judgelab.InputError, match=r"unknown key 'judge\.metric'.*judge\.metrics"):
        judgelab.score(ROWS, judge={"metric": ["groundedness"]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: judgelab.gate(ROWS, min={"groundedness": 0.5}), "named by its folder"),
        (lambda: judgelab.compare(pl.DataFrame(ROWS), pd.DataFrame(ROWS)), "named by its folder"),
        (lambda: judgelab.score(pd.Series(ROWS[0]), backend="lexical"), "not Series"),
        (lambda: judgelab.score(ROWS, ["groundedness"]), "is a folder"),
        (lambda: judgelab.score(ROWS, judge="lexical"), "write backend="),
        (lambda: judgelab.score(ROWS, backend="lexical", judge={"backend": "llm"}), "backend is given twice"),
        (lambda: judgelab.score(ROWS, metrics=["bleu"], judge={"metrics": ["triad"]}), "metrics is given twice"),
        (lambda: judgelab.score(ROWS[:2], backend="lexical", metrics=["correctness"]), "`references`"),
    ],
)
def test_a_wrong_argument_gets_a_clear_error(here, call, message):
    with pytest.raises(judgelab.InputError, match=message):
        call()


def test_a_run_that_stops_on_unscored_rows_names_their_cause(here):
    with pytest.raises(judgelab.RunStopped, match=r"1 of 3 rows .* \(no_answer\)"):
        judgelab.score([*ROWS[:2], ROWS[2] | {"answer": None}], backend="lexical", metrics=["groundedness"])
