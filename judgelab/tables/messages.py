"""Chat messages with tool calls, in OpenAI's and Anthropic's shapes, as the steps of a run."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

import polars as pl

from judgelab.tables import cells
from judgelab.tables.lists import content_text, list_series, parse_objects
from judgelab.tables.objects import Object
from judgelab.tables.schemas import CALLS, RUNS, STEPS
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
    """A message's text, or a call with its outcome: a result, an error, or neither."""

    kind: Role
    text: str | None = None
    tool: str | None = None
    arguments: str | None = None  # as JSON, or as the model wrote them if they are not JSON
    result: str | None = None
    error: str | None = None


def read_steps(messages: list[Any]) -> list[Step]:
    """Raises ValueError, which names the message that cannot be read."""
    steps: list[Step] = []
    waiting: dict[str | None, list[int]] = {}  # the places of calls with no result yet, by their id
    for number, message in enumerate(messages, start=1):
        try:
            events = [(cells.cell_text(call_id), step) for call_id, step in _events(message)]
        except (KeyError, TypeError, AttributeError):
            raise ValueError(f"message {number} is not a chat message in OpenAI's or Anthropic's shape") from None
        for call_id, step in events:
            is_outcome = step.result is not None or step.error is not None
            if is_outcome and waiting.get(call_id):
                place = waiting[call_id].pop(0)
                steps[place] = steps[place]._replace(result=step.result, error=step.error)
                continue
            if step.kind == "call" and not is_outcome:
                waiting.setdefault(call_id, []).append(len(steps))
            steps.append(step)  # also an outcome with no call, as in a log whose start was cut off
    return steps


def read_call(call: Any) -> Step:
    """A call, a tool's definition, or a bare name."""
    if isinstance(call, str):
        return Step("call", tool=content_text(call))
    fields = call.get("function") or call
    given = next((fields[key] for key in ("arguments", "input", "args") if fields.get(key) is not None), None)
    return Step("call", tool=content_text(fields["name"]), arguments=cells.cell_text(given))


def json_object(text: str | None) -> Object | None:
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _events(message: Object) -> Iterator[tuple[Any, Step]]:
    """The texts, calls and outcomes in one message, each with the id of its call if it has one."""
    role, content = message.get("role"), message.get("content")
    if role in ("tool", "function"):
        yield message.get("tool_call_id"), _outcome(content, message.get("is_error"))
    elif role is not None:
        for block in content if isinstance(content, list) else [content]:
            yield from _block(role, block if isinstance(block, dict) else {"text": block})
        for call in filter(None, message.get("tool_calls") or [message.get("function_call")]):
            yield call.get("id"), read_call(call)
    # OpenAI's Responses API lists calls and results beside the messages, and also reasoning, which is left out.
    elif message["type"] == "function_call":
        yield message.get("call_id"), read_call(message)
    elif message["type"] == "function_call_output":
        yield message.get("call_id"), _outcome(message.get("output"), is_error=False)
    elif message["type"] != "reasoning" and not message["type"].endswith("_call"):
        raise KeyError("role")


def _block(role: str, block: Object) -> Iterator[tuple[Any, Step]]:
    if block.get("type") == "tool_use":
        yield block.get("id"), read_call(block)
    elif block.get("type") == "tool_result":
        yield block.get("tool_use_id"), _outcome(block.get("content"), block.get("is_error"))
    elif (text := content_text(block.get("text"))) and text.strip():
        yield None, Step(_KINDS[role], text)


def _outcome(content: Any, is_error: bool | None) -> Step:
    is_blocks = isinstance(content, list) and any(isinstance(part, dict) and part.get("text") for part in content)
    text = (content_text(content) if is_blocks else cells.cell_text(content)) or ""
    if is_error or _ERROR.match(text) or (json_object(text) or {}).get("error"):
        return Step("call", error=text or "The call failed.")
    return Step("call", result=text)


def with_runs(table: Table) -> Table:
    """Add the columns of RUNS, and fill the question, answer, history and contexts where the table gives none."""
    names = [name for name in ("messages", "trace", "trajectory") if name in table.frame.columns]
    traced = [name for name in names if cells.texts(table.column(name)).str.contains(_LISTS_MESSAGES).any()]
    if traced:
        # Beside Anthropic's messages, `system` holds the prompt and not the name of a system.
        if cells.texts(table.optional("system")).str.contains(_PROSE).any():
            table = table.set_aside(["system"])
        table = _with_steps(table, _parsed(table, traced[0], read_steps))
    if table.optional("steps").dtype != STEPS:
        return table.set_aside(RUNS)
    tools = [[call.tool for call in calls] for calls in _parsed(table, "tools", _calls)]
    expected = [[(call.tool, call.arguments) for call in calls] for calls in _parsed(table, "expected_calls", _calls)]
    return table.with_columns(list_series("tools", tools), list_series("expected_calls", expected, CALLS))


def _with_steps(table: Table, runs: list[list[Step]]) -> Table:
    questions, answers, histories = zip(*map(_exchange, runs), strict=True)
    table = table.with_columns(
        cells.texts(table.optional("question")).fill_null(pl.Series(questions, dtype=pl.String)),
        cells.texts(table.optional("answer")).fill_null(pl.Series(answers, dtype=pl.String)),
        _where_empty(table.lists("history"), histories),
    )
    if any(step.kind == "call" for steps in runs for step in steps):
        results = [[step.result for step in steps if step.result] for steps in runs]
        table = table.with_columns(_where_empty(table.lists("contexts"), results))
    if table.optional("steps").dtype != STEPS:
        table = table.set_aside(["steps"])
    return table.with_columns(list_series("steps", runs, STEPS))


def _where_empty(given: pl.Series, rows: Sequence[Sequence[str]]) -> pl.Series:
    return given.zip_with(given.list.len() > 0, list_series(given.name, rows))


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
    """A list; or, as typed in a sheet, one object or names separated by commas."""
    text = (cell or "").strip()
    if text.startswith(("[", "{")):
        return parse_objects(text if text[0] == "[" else f"[{text}]")
    return [name.strip() for name in text.split(",") if name.strip()]


def _calls(items: list[Any]) -> list[Step]:
    try:
        return list(map(read_call, items))
    except (KeyError, AttributeError, TypeError):
        raise ValueError('each item must be a tool\'s name, or like {"name": "search", "arguments": {}}') from None
