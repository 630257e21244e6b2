"""Chat messages with tool calls, in OpenAI's and Anthropic's shapes, as the steps of a run."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

import polars as pl

from judgelab.tables import cells, lists
from judgelab.tables.lists import content_text
from judgelab.tables.objects import Object
from judgelab.tables.schemas import CALLS, RUNS, STEPS, TEXTS
from judgelab.tables.table import Aliases, Table

Role = Literal["system", "user", "assistant", "call"]
_KINDS: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
# OpenAI's messages have no mark for a failed call, so applications say it in the result.
_ERROR = re.compile(r"\s*(\w*(error|exception)[:(]|error (executing|calling|invoking) |traceback \(most)", re.I)
RUN_NAMES: Aliases = {
    "messages": [],
    "tools": ["available_tools"],
    "expected_calls": ["expected_tool_calls", "reference_tool_calls"],
}
_LISTS_MESSAGES = r"""(?s)^\s*\[\s*\{.*['"]role['"]"""
_PROSE = r"(\S+\s+){7}|\s\S+[.!]\s*$|^\["


class Step(NamedTuple):
    """A message's text, or a call with what came of it: a result, an error, or neither."""

    kind: Role
    text: str | None = None
    tool: str | None = None
    arguments: str | None = None  # as JSON, or as the model wrote them if they are not JSON
    result: str | None = None
    error: str | None = None


class _Outcome(NamedTuple):
    result: str | None
    error: str | None


Events = Iterator[tuple[str | None, Step | _Outcome]]  # each with the id of its call, if it has one


def read_steps(messages: list[Any]) -> list[Step]:
    """Raises ValueError, which names the message that cannot be read."""
    steps: list[Step] = []
    waiting: dict[str | None, list[int]] = {}  # the places of calls with no result yet, by their id
    for number, message in enumerate(messages, start=1):
        try:
            events = list(_events(message))
        except (KeyError, TypeError, AttributeError):
            raise ValueError(f"message {number} is not a chat message in OpenAI's or Anthropic's shape") from None
        for call_id, event in events:
            if isinstance(event, Step):
                if event.kind == "call":
                    waiting.setdefault(call_id, []).append(len(steps))
                steps.append(event)
            elif places := waiting.get(call_id):
                place = places.pop(0)
                steps[place] = steps[place]._replace(result=event.result, error=event.error)
            else:  # a log that was cut short at its start
                steps.append(Step("call", result=event.result, error=event.error))
    return steps


def read_call(call: Any) -> Step:
    """A call, a tool's definition, or a bare name."""
    if isinstance(call, str):
        return Step("call", tool=content_text(call))
    fields = call.get("function") or call
    given = next((fields[key] for key in ("arguments", "input", "args") if fields.get(key) is not None), None)
    text = cells.cell_text(given)
    return Step("call", tool=content_text(fields["name"]), arguments=text and cells.whole_characters(text))


def json_object(text: str | None) -> Object | None:
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _events(message: Object) -> Events:
    role, content = message.get("role"), message.get("content")
    if role is None:
        yield from _response_item(message)
    elif role in ("tool", "function"):
        yield cells.cell_text(message.get("tool_call_id")), _outcome(content, message.get("is_error"))
    else:
        for block in content if isinstance(content, list) else [content]:
            yield from _block(role, block if isinstance(block, dict) else {"text": block})
        for call in filter(None, message.get("tool_calls") or [message.get("function_call")]):
            yield cells.cell_text(call.get("id")), read_call(call)


def _block(role: str, block: Object) -> Events:
    if block.get("type") == "tool_use":
        yield cells.cell_text(block.get("id")), read_call(block)
    elif block.get("type") == "tool_result":
        yield cells.cell_text(block.get("tool_use_id")), _outcome(block.get("content"), block.get("is_error"))
    elif (text := content_text(block.get("text"))) and text.strip():
        yield None, Step(_KINDS[role], text)


def _response_item(item: Object) -> Events:
    """OpenAI's Responses API lists calls and results beside the messages, and also reasoning, which is left out."""
    if item["type"] == "function_call":
        yield cells.cell_text(item.get("call_id")), read_call(item)
    elif item["type"] == "function_call_output":
        yield cells.cell_text(item.get("call_id")), _outcome(item.get("output"), is_error=False)
    elif item["type"] != "reasoning" and not item["type"].endswith("_call"):
        raise KeyError("role")


def _outcome(content: Any, is_error: bool | None) -> _Outcome:
    is_blocks = isinstance(content, list) and any(isinstance(part, dict) and part.get("text") for part in content)
    text = content_text(content if is_blocks else cells.cell_text(content)) or ""
    if is_error or _ERROR.match(text) or (json_object(text) or {}).get("error"):
        return _Outcome(None, text or "The call failed.")
    return _Outcome(text, None)


def with_runs(table: Table) -> Table:
    """Add the columns of RUNS, and fill the question, answer, history and contexts where the table gives none."""
    names = [name for name in ("messages", "trace", "trajectory") if name in table.frame.columns]
    traced = [name for name in names if cells.texts(table.column(name)).str.contains(_LISTS_MESSAGES).any()]
    if traced:
        table = _with_steps(_without_system_prompt(table), _parsed(table, traced[0], read_steps))
    if table.optional("steps").dtype != STEPS:
        return table.set_aside(RUNS)
    tools = [[call.tool for call in calls] for calls in _parsed(table, "tools", _calls)]
    expected = [[(call.tool, call.arguments) for call in calls] for calls in _parsed(table, "expected_calls", _calls)]
    return table.with_columns(_series("tools", tools, TEXTS), _series("expected_calls", expected, CALLS))


def _without_system_prompt(table: Table) -> Table:
    """Beside Anthropic's messages, `system` holds the prompt and not the name of a system."""
    return table.set_aside(["system"]) if cells.texts(table.optional("system")).str.contains(_PROSE).any() else table


def _with_steps(table: Table, runs: list[list[Step]]) -> Table:
    questions, answers, histories = zip(*map(_exchange, runs), strict=True)
    columns = [
        cells.texts(table.optional(name)).fill_null(pl.Series(values, dtype=pl.String))
        for name, values in (("question", questions), ("answer", answers))
    ]
    listed: dict[str, Sequence[Sequence[str]]] = {"history": histories}
    if any(step.kind == "call" for steps in runs for step in steps):
        listed["contexts"] = [[step.result for step in steps if step.result] for steps in runs]
    for name, rows in listed.items():
        given = table.lists(name)
        columns.append(given.zip_with(given.list.len() > 0, lists.list_series(name, rows)))
    if table.optional("steps").dtype != STEPS:
        table = table.set_aside(["steps"])
    return table.with_columns(*columns, _series("steps", runs, STEPS))


def _exchange(steps: list[Step]) -> tuple[str | None, str | None, list[str]]:
    """The user's last turn, the reply that ends the run, and the turns before that of the user."""
    turns = [(kind, "\n".join(step.text or "" for step in same)) for kind, same in groupby(steps, lambda s: s.kind)]
    last = max((place for place, (kind, _) in enumerate(turns) if kind == "user"), default=None)
    answer = turns[-1][1] if turns and turns[-1][0] == "assistant" else None
    history = [f"{kind}: {text}" for kind, text in turns[: last or 0] if kind in ("user", "assistant")]
    return None if last is None else turns[last][1], answer, history


def _parsed(table: Table, name: str, read: Callable[[list[Any]], list[Step]]) -> list[list[Step]]:
    rows = []
    for index, cell in enumerate(cells.texts(table.optional(name))):
        try:
            rows.append(read(_items(cell)))
        except ValueError as error:
            raise table.error(index, f"{name}: {error}") from None
    return rows


def _items(cell: str | None) -> list[Any]:
    """A list; or, as typed in a sheet, one object or names parted by commas."""
    text = (cell or "").strip()
    if text.startswith(("[", "{")):
        return lists.parse_objects(text if text[0] == "[" else f"[{text}]")
    return [name.strip() for name in text.split(",") if name.strip()]


def _calls(items: list[Any]) -> list[Step]:
    try:
        return list(map(read_call, items))
    except (KeyError, AttributeError, TypeError):
        raise ValueError('each item must be a tool\'s name, or like {"name": "search", "arguments": {}}') from None


def _series(name: str, rows: Sequence[Sequence[Any]], dtype: pl.DataType) -> pl.Series:
    import pyarrow as pa  # many times faster than Polars at reading Python's lists

    return pl.Series(name, pa.array(rows, pl.Series(dtype=dtype).to_arrow().type))
