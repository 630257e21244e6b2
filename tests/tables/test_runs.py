import json

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgelab.core.errors import InputError
from judgelab.tables.messages import Step, read_steps
from judgelab.tables.records import read_records

ASKED = {"role": "user", "content": "Weather in Oslo and Bern?"}
ANSWERED = {"role": "assistant", "content": "Oslo has rain."}
OSLO, BERN = '{"city": "Oslo"}', '{"city": "Bern"}'
STEPS = [
    Step("user", ASKED["content"]),
    Step("call", tool="weather", arguments=OSLO, result="rain"),
    Step("call", tool="weather", arguments=BERN, error="Error: timed out"),
    Step("assistant", ANSWERED["content"]),
]
SHAPES = {
    "openai": [
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [
                {"id": key, "type": "function", "function": {"name": "weather", "arguments": city}}
                for key, city in (("a", OSLO), ("b", BERN))
            ],
        },
        {"role": "tool", "tool_call_id": "b", "content": "Error: timed out"},
        {"role": "tool", "tool_call_id": "a", "content": "rain"},
    ],
    "responses": [
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "a", "name": "weather", "arguments": OSLO},
        {"type": "function_call", "call_id": "b", "name": "weather", "arguments": BERN},
        {"type": "function_call_output", "call_id": "a", "output": "rain"},
        {"type": "function_call_output", "call_id": "b", "output": "Error: timed out"},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Two cities."},
                {"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Oslo"}},
                {"type": "tool_use", "id": "b", "name": "weather", "input": {"city": "Bern"}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "rain"}]},
                {"type": "tool_result", "tool_use_id": "b", "content": "Error: timed out", "is_error": True},
            ],
        },
    ],
}
RUN = [ASKED, *SHAPES["openai"], ANSWERED]


def read(tmp_path, rows, **options):
    path = tmp_path / "runs.json"
    path.write_text(json.dumps(rows))
    return read_records(path, **options)


def steps_of(records):
    return [Step(**step) for step in records["steps"][0]]


def assert_is_the_run(records):
    assert records.select("question", "answer", "contexts").rows() == [(ASKED["content"], "Oslo has rain.", ["rain"])]
    assert steps_of(records) == STEPS


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("column", ["messages", "Trajectory"])
def test_every_shape_gives_the_same_record(tmp_path, shape, column):
    assert_is_the_run(read(tmp_path, [{column: [ASKED, *SHAPES[shape], ANSWERED]}]))


@pytest.mark.parametrize("container", ["csv", "parquet"])
def test_messages_saved_by_pandas(tmp_path, container):
    path = tmp_path / f"runs.{container}"
    getattr(pd.DataFrame({"log": [RUN]}), f"to_{container}")(path)
    assert_is_the_run(read_records(path, {"messages": "log"}))


def test_our_own_records_read_back_the_same(tmp_path):
    records = read(tmp_path, [{"messages": RUN, "tools": ["weather"], "expected_calls": ["weather"]}])
    assert read_records(records).equals(records)
    assert read_records(records.drop("messages")).equals(records.drop("messages"))


def test_earlier_turns_are_history_and_a_system_prompt_names_no_system(tmp_path):
    earlier = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    records = read(tmp_path, [{"system": "You are a forecaster.", "messages": [*earlier, ASKED, ANSWERED]}])
    assert records.select("system", "history", "contexts").row(0) == ("system", ["user: Hello", "assistant: Hi"], None)


def test_a_run_that_stops_at_a_call_has_no_answer_unless_a_column_gives_one(tmp_path):
    rows = [{"messages": [ASKED, ANSWERED, SHAPES["openai"][0]], "answer": answer} for answer in (None, "Rain.")]
    assert read(tmp_path, rows).select("answer", "status").rows() == [(None, "no_answer"), ("Rain.", "ok")]


def test_columns_that_only_share_our_names_are_kept_aside(tmp_path):
    records = read(tmp_path, [{"question": "q", "answer": "a", "trace": "4bf9", "steps": 3, "tools": "saw"}])
    assert records.select("steps", "tools", "trace", "source_steps", "source_tools").row(0) == (
        [],
        [],
        "4bf9",
        3,
        "saw",
    )


@pytest.mark.parametrize(
    "tools",
    ["weather, map", ["weather", "map"], [{"type": "function", "function": {"name": "weather"}}, {"name": "map"}]],
)
def test_tools_and_expected_calls(tmp_path, tools):
    expected = [{"name": "weather", "arguments": {"city": "Oslo"}}, "map"]
    records = read(tmp_path, [{"messages": RUN, "tools": tools, "expected_calls": expected}])
    assert records.select("tools", "expected_calls").row(0) == (
        ["weather", "map"],
        [{"name": "weather", "arguments": OSLO}, {"name": "map", "arguments": None}],
    )


@pytest.mark.parametrize(
    ("output", "failed"),
    [('{"error": "no"}', True), ("KeyError: 'x'", True), ('{"error": null}', False), ("Error 404 means lost.", False)],
)
def test_an_error_is_told_from_a_result(output, failed):
    (step,) = read_steps([{"role": "tool", "content": output}])
    assert (step.result, step.error) == ((None, output) if failed else (output, None))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"messages": [ASKED, {"role": "robot", "content": "x"}]}, "item 2: messages: message 2 is not a chat message"),
        ({"messages": '[{"role": "user", "cont'}, "item 2: messages: it starts as a list but is cut short"),
        ({"messages": RUN, "expected_calls": [{"city": "Oslo"}]}, "item 2: expected_calls: each item must be"),
        ({"messages": [ANSWERED]}, "item 2: question is blank"),
    ],
)
def test_a_bad_run_names_its_row(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, [{"messages": RUN}, row])


KEYS = st.sampled_from("role content type text tool_calls function name id input tool_call_id function_call".split())  # noqa: SIM905
LEAVES = st.sampled_from(
    ["user", "assistant", "tool", "tool_use", "tool_result", "function_call", "\ud83d", "", 1, None]
)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=8)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(["user", "assistant", "tool"]), st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_message_is_read_or_refused(role, fields):
    try:
        records = read_records(pl.DataFrame({"messages": [json.dumps([ASKED, {"role": role, **fields}])]}))
    except InputError as error:
        assert "row 0" in str(error)
    else:
        assert steps_of(records)[0] == STEPS[0]


def tool_span(city, **more):
    return {"openinference.span.kind": "TOOL", "tool.name": "weather", "input.value": city, **more}


AGENT = {"input.value": ASKED["content"], "output.value": ANSWERED["content"]}


def test_tool_spans_are_steps_in_the_order_of_their_start(tmp_path):
    child = {"trace_id": "t", "parent_id": "1"}
    spans = [
        {
            **child,
            "start_time": 3,
            "status_code": "ERROR",
            "status_message": STEPS[2].error,
            "attributes": tool_span(BERN),
        },
        {**child, "start_time": 2, "attributes": tool_span(OSLO, **{"output.value": "rain"})},
        {"trace_id": "t", "start_time": 1, "attributes": AGENT},
    ]
    assert_is_the_run(read(tmp_path, spans))


def test_otlp_spans_show_errors_the_tools_offered_and_calls_that_never_ran(tmp_path):
    def span(attributes, **fields):
        pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
        return {"traceId": "t", "attributes": pairs, **fields}

    call = "llm.output_messages.0.message.tool_calls.{}.tool_call.function.name"
    model = {
        call.format(0): "weather",
        call.format(1): "almanac",
        "llm.tools.0.tool.json_schema": '{"name": "weather"}',
    }
    failed = span(tool_span(BERN), parentSpanId="1", status={"code": 2, "message": "down"})
    spans = [span(AGENT), span(model, parentSpanId="1"), failed]
    records = read(tmp_path, {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    assert [(step.tool, step.error) for step in steps_of(records)[1:-1]] == [("almanac", None), ("weather", "down")]
    assert records["tools"].to_list() == [["weather"]]
