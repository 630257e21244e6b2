"""Reading an application's reply, through the user's mapping of its fields."""

from collections.abc import Mapping, Sequence
from typing import Any

from judgelab.rag.settings import AppFields
from judgelab.tables.cells import whole_characters

# Where LangChain's and LlamaIndex's objects, and most search APIs, keep these.
_USUAL = {
    "text": ("page_content", "content"),
    "doc_id": ("metadata.doc_id", "document_id", "metadata.source", "source", "id"),
    "date": ("metadata.date",),
}


def request_body(question: str, fields: AppFields) -> dict[str, Any]:
    """With `fields.question` set to input.query, this is {"input": {"query": question}}."""
    body: Any = question
    for key in reversed(fields.question.split(".")):
        body = {key: body}
    return dict(body)


def read_app_reply(reply: Any, fields: AppFields) -> dict[str, Any]:
    """The answer and its contexts as plain values. A reply may also be a bare answer, or (answer, contexts)."""
    if isinstance(reply, str):
        answer, contexts = reply, None
    elif isinstance(reply, tuple) and len(reply) == 2 and not hasattr(reply, "_fields"):
        answer, contexts = reply
    else:
        answer, contexts = _at(reply, fields.answer), _at(reply, fields.contexts)
    if not isinstance(answer, str | int | float):
        raise ValueError(f"The reply has no text at {fields.answer!r} ({_shape(reply)}). Set app.fields.answer.")
    if contexts is None:
        return {"answer": _text(answer), "passages": None}
    items = contexts if isinstance(contexts, Sequence) and not isinstance(contexts, str) else [contexts]
    passages = [_passage(item, fields) for item in items]
    return {"answer": _text(answer), "passages": [passage for passage in passages if passage["body"].strip()]}


def _passage(item: Any, fields: AppFields) -> dict[str, Any]:
    if isinstance(item, str):
        return {"body": _text(item)}
    found = {}
    for name, usual in _USUAL.items():
        values = (_at(item, path) for path in (getattr(fields, name), *usual))
        found[name] = next((_text(value) for value in values if value is not None), None)
    if found["text"] is None:
        raise ValueError(f"A context has no text at {fields.text!r} ({_shape(item)}). Set app.fields.text.")
    return {"body": found["text"], "doc_id": found["doc_id"], "date": found["date"]}


def _at(value: Any, path: str) -> Any:
    """Follow a dotted path, such as choices.0.message.content, through mappings, lists and objects."""
    for step in path.split("."):
        if isinstance(value, Mapping):
            value = value.get(step)
        elif isinstance(value, list) and step.isdigit():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = getattr(value, step, None)
    return value


def _text(value: object) -> str:
    return whole_characters(str(value))


def _shape(value: Any) -> str:
    return f"it has: {', '.join(map(str, value))}" if isinstance(value, Mapping) else f"it is a {type(value).__name__}"
