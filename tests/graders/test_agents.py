import json
from pathlib import Path

import polars as pl
import pytest
from jinja2 import Environment, FileSystemLoader, StrictUndefined

import judgelab.report
from judgelab.graders.agents import classify_failures
from judgelab.tables.records import read_records

PRICE = {"name": "price", "arguments": {"item": "tea", "count": 2}}
RIGHT = ("price", '{"item": "tea", "count": 2}')


def run(calls, answer="It costs 9 dollars.", **columns):
    messages = [{"role": "user", "content": "What do two teas cost?"}]
    for name, arguments, output in calls:
        messages.append({"role": "assistant", "function_call": {"name": name, "arguments": arguments}})
        messages.append({"role": "function", "content": output})
    messages.append({"role": "assistant", "content": answer})
    return read_records(pl.DataFrame({name: [json.dumps(v)] for name, v in {"messages": messages, **columns}.items()}))


@pytest.mark.parametrize(
    ("calls", "with_expectations", "without"),
    [
        ([], "no_call", None),
        ([("cost", "{}", "Error: no such tool")], "unknown_tool", "tool_error"),
        ([("stock", "{}", "4 left")], "wrong_tool", None),
        ([("price", '{"item": "tea", "count": 3}', "9")], "wrong_arguments", None),
        ([("price", '{"item": "te', "Error: bad JSON")], "wrong_arguments", "wrong_arguments"),
        ([(*RIGHT, "Error: down")], "tool_error", "tool_error"),
        ([(*RIGHT, "[]")], "nothing_returned", "nothing_returned"),
        ([(*RIGHT, '{"dollars": 6}')], "ignores_result", "ignores_result"),
        ([(*RIGHT, "Error: down"), (*RIGHT, "9")], None, None),
        ([("stock", "{}", "4 left"), ("price", '{"count": "2", "item": "Tea", "tax": 0}', "9")], None, None),
    ],
)
def test_classes(calls, with_expectations, without):
    told = run(calls, references=["6 dollars"], tools=["price", "stock"], expected_calls=[PRICE])
    assert classify_failures(told).to_list() == [with_expectations]
    assert classify_failures(run(calls, references=["6 dollars"])).to_list() == [without]


def test_an_unknown_tool_is_no_fault_once_the_agent_recovers():
    invented, real = ("cost", "{}", "Error: no such tool"), (*RIGHT, "9")
    assert classify_failures(run([invented], tools=["price"])).to_list() == ["unknown_tool"]
    assert classify_failures(run([invented, real], tools=["price"])).to_list() == [None]


def test_the_first_broken_step_is_the_cause():
    expected = [PRICE, {"name": "price", "arguments": {"item": "cake"}}]
    assert classify_failures(run([(*RIGHT, "Error: down")], expected_calls=expected)).to_list() == ["tool_error"]
    assert classify_failures(run([(*RIGHT, "6")], expected_calls=expected)).to_list() == ["no_call"]


def test_a_result_given_in_other_words_is_not_ignored():
    assert classify_failures(run([(*RIGHT, "6.0")], "Six dollars.", references=["6 dollars"])).to_list() == [None]


def test_a_number_that_repeats_the_question_is_not_the_result():
    records = run([(*RIGHT, "2")], "Two teas cost 9 dollars.", references=["2 dollars"])
    assert classify_failures(records).to_list() == ["ignores_result"]


def test_a_record_with_no_run_has_no_class():
    assert classify_failures(read_records(pl.DataFrame({"question": ["q"], "answer": ["a"]}))).to_list() == [None]


def test_a_run_is_shown_step_by_step_as_text():
    loader = FileSystemLoader(Path(judgelab.report.__file__).parent / "templates")
    show = (
        Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template("trace.html").module.steps
    )
    steps = run([("price", "{}", "<b>6</b>"), ("stock", "{}", "Error: down"), ("tax", "{}", "")])["steps"].to_list()[0]
    page = show(steps)
    pieces = ["1. User", "price({})", "&lt;b&gt;6", "Error: down", "Nothing returned", "5. Assistant"]
    assert sorted(pieces, key=page.index) == pieces
    assert "The first 2 of 5 steps" in show(steps, most=2)
