"""OpenInference spans, as one record for each trace."""

import re
from collections.abc import Iterator
from typing import Any

from judgelab.tables import cells, lists
from judgelab.tables.files import too_deep
from judgelab.tables.messages import json_object
from judgelab.tables.objects import Object, dig
from judgelab.tables.registry import ExportFormat

TRACE_IDS = ("context.trace_id", "trace_id", "traceId", "traceid")
PARENT_IDS = ("parent_id", "parent_span_id", "parentSpanId")
QUESTION_KEYS = ("question", "query", "input", "query_str")
ANSWER_KEYS = ("answer", "result", "response", "output", "content")
SHOWN_DOCUMENTS = ("reranker.output_documents", "retrieval.documents")
SPAN_KINDS = ("openinference.span.kind", "span_kind")
START_TIMES = ("start_time", "startTimeUnixNano", "startTime")
STATUS_CODES = ("status_code", "status.status_code", "status.code")
STATUS_MESSAGES = ("status_message", "status.description", "status.message")
FAILED = ("ERROR", "STATUS_CODE_ERROR", 2)
_ROLES = {"question": "user", "answer": "assistant"}


def _are_spans(items: list[Any]) -> bool:
    """Whether these are spans: as OTLP sends them, or with attributes nested, dotted or in columns of their own."""
    if isinstance(dig(items[0], "resourceSpans"), list):
        return True
    flat = (_flattened(item) for item in items if isinstance(item, dict) and not too_deep(item))
    keys = (key for span in flat if "input.value" in span for key in span)
    return any(key in TRACE_IDS or key.startswith(SHOWN_DOCUMENTS) for key in keys)


def _records(items: list[Any]) -> Iterator[Object]:
    """The question and answer are the root span's; the contexts are what the trace's reranker or retrievers gave."""
    traces: dict[object, list[Object]] = {}
    for position, span in enumerate(_spans(items)):
        traces.setdefault(_first(span, TRACE_IDS) or position, []).append(span)
    for spans in traces.values():
        asking = [span for span in spans if span.get("input.value")]
        if asking:
            yield _record(min(asking, key=lambda span: bool(_first(span, PARENT_IDS))), spans)


def _record(root: Object, spans: list[Object]) -> Object:
    record = {
        "question": _unwrapped(root["input.value"], QUESTION_KEYS),
        "answer": _unwrapped(root.get("output.value"), ANSWER_KEYS),
        "trace_id": _first(root, TRACE_IDS),
        **{key: value for key, value in root.items() if key.startswith(("metadata.", "session.", "user."))},
    }
    if calls := list(_calls(spans)):
        asked, answered = ({"role": role, "content": cells.cell_text(record[name])} for name, role in _ROLES.items())
        record |= {"messages": [asked, *calls, answered], "tools": _offered(spans)}
    for attribute in SHOWN_DOCUMENTS:
        documents = [document for span in spans for document in _listed(span, attribute)]
        if documents:
            # A retriever that wraps another repeats its documents.
            ids = {
                document.get("document.content"): cells.cell_text(document.get("document.id")) for document in documents
            }
            return record | {"contexts": list(ids), "context_doc_ids": list(ids.values()) if all(ids.values()) else []}
    return record


def _calls(spans: list[Object]) -> Iterator[Object]:
    """As chat messages: each tool's span, and each call that a model made to a tool that never ran."""
    spans = sorted(spans, key=lambda span: str(_first(span, START_TIMES)))
    ran = {_tool(span) for span in spans}
    for span in spans:
        if name := _tool(span):
            failed = _first(span, STATUS_CODES) in FAILED
            output = (failed and _first(span, STATUS_MESSAGES)) or span.get("output.value")
            yield from _exchange(name, span.get("input.value"), output, failed)
        for message in _listed(span, "llm.output_messages"):
            for call in _listed(message, "message.tool_calls"):
                if (name := call["tool_call.function.name"]) not in ran:
                    yield from _exchange(name, call.get("tool_call.function.arguments"), None, failed=False)


def _tool(span: Object) -> Any:
    return _first(span, ("tool.name", "name")) if _first(span, SPAN_KINDS) == "TOOL" else None


def _exchange(name: str, arguments: Any, output: Any, failed: bool) -> Iterator[Object]:
    yield {"role": "assistant", "function_call": {"name": name, "arguments": arguments}}
    yield {"role": "function", "content": output, "is_error": failed}


def _offered(spans: list[Object]) -> list[str]:
    tools = (tool for span in spans for tool in _listed(span, "llm.tools"))
    schemas = (json_object(tool.get("tool.json_schema")) for tool in tools)
    return sorted(filter(None, {dig(schema, "function", "name") or dig(schema, "name") for schema in schemas}))


def _spans(items: list[Any]) -> Iterator[Object]:
    for item in items:
        if "resourceSpans" not in item:
            yield _flattened(item)
            continue
        for resource in item["resourceSpans"]:
            for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
                pairs = span.get("attributes", [])
                yield _flattened(span) | {pair["key"]: next(iter(pair["value"].values()), None) for pair in pairs}


def _flattened(fields: Object, prefix: str = "") -> Object:
    flat: Object = {}
    for key, value in fields.items():
        name = (prefix + key).removeprefix("attributes.")
        is_nested = isinstance(value, dict) and name not in ("input.value", "output.value")
        flat |= _flattened(value, f"{name}.") if is_nested else {name: value}
    return flat


def _first(fields: Object, keys: tuple[str, ...]) -> Any:
    return next(filter(None, map(fields.get, keys)), None)


def _listed(span: Object, attribute: str) -> list[Object]:
    listed = span.get(attribute)
    if listed:
        items = lists.parse_objects(listed) if isinstance(listed, str) else listed
        return [_flattened(item) if isinstance(item, dict) else {"document.content": item} for item in items]
    numbered: dict[int, Object] = {}
    for key, value in span.items():
        if value is not None and (match := re.fullmatch(rf"{attribute}\.(\d+)\.(.+)", key)):
            numbered.setdefault(int(match[1]), {})[match[2]] = value
    return [numbered[position] for position in sorted(numbered)]


def _unwrapped(value: Any, keys: tuple[str, ...]) -> Any:
    """A chain logs its arguments and its result as a JSON object, of which one field is the text."""
    fields = json_object(value) if isinstance(value, str) and value.startswith("{") else value
    return (_first(fields, keys) or value) if isinstance(fields, dict) else value


FORMATS = [ExportFormat("OpenInference", _are_spans, _records)]
