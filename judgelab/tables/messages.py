"""Chat messages with tool calls, in OpenAI's and Anthropic's shapes, as the steps of a run."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from judgelab.tables import cells
from judgelab.tables.lists import content_text
from judgelab.tables.objects import Object

Kind = Literal["system", "user", "assistant", "call"]

_KINDS: dict[str, Kind] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
# OpenAI's messages have no mark for a failed call, so applications say it in the result.
_ERROR = re.compile(r"\s*(\w*(error|exception)[:(]|error (executing|calling|invoking) |traceback \(most)", re.I)


class Step(NamedTuple):
    """A message's text, or a call with what came of it: a result, an error, or neither."""

    kind: Kind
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
    text = cells.as_text(given)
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
        yield cells.as_text(message.get("tool_call_id")), _outcome(content, message.get("is_error"))
    else:
        for block in content if isinstance(content, list) else [content]:
            yield from _block(role, block if isinstance(block, dict) else {"text": block})
        for call in filter(None, message.get("tool_calls") or [message.get("function_call")]):
            yield cells.as_text(call.get("id")), read_call(call)


def _block(role: str, block: Object) -> Events:
    if block.get("type") == "tool_use":
        yield cells.as_text(block.get("id")), read_call(block)
    elif block.get("type") == "tool_result":
        yield cells.as_text(block.get("tool_use_id")), _outcome(block.get("content"), block.get("is_error"))
    elif (text := content_text(block.get("text"))) and text.strip():
        yield None, Step(_KINDS[role], text)


def _response_item(item: Object) -> Events:
    """OpenAI's Responses API lists calls and results beside the messages, and also reasoning, which is left out."""
    if item["type"] == "function_call":
        yield cells.as_text(item.get("call_id")), read_call(item)
    elif item["type"] == "function_call_output":
        yield cells.as_text(item.get("call_id")), _outcome(item.get("output"), is_error=False)
    elif item["type"] != "reasoning" and not item["type"].endswith("_call"):
        raise KeyError("role")


def _outcome(content: Any, is_error: bool | None) -> _Outcome:
    is_blocks = isinstance(content, list) and any(isinstance(part, dict) and part.get("text") for part in content)
    text = content_text(content if is_blocks else cells.as_text(content)) or ""
    if is_error or _ERROR.match(text) or (json_object(text) or {}).get("error"):
        return _Outcome(None, text or "The call failed.")
    return _Outcome(text, None)
