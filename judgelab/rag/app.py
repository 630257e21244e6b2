"""The user's own application, as a Python function or an HTTP endpoint, in place of retrieval and generation."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from judgelab.core.disk import path_digest
from judgelab.core.errors import RunStopped
from judgelab.core.hashing import digest
from judgelab.core.settings import Settings
from judgelab.core.statuses import DRY_RUN, OK
from judgelab.models.endpoint.retry import CallError
from judgelab.models.target import Call, Result, Target, TargetSettings, call_target
from judgelab.rag.generation import Answer, Passage, Prompt
from judgelab.tables.cells import whole_characters

# Where LangChain's and LlamaIndex's objects, and most search APIs, keep these.
_USUAL = {
    "text": ("page_content", "content"),
    "doc_id": ("metadata.doc_id", "document_id", "metadata.source", "source", "id"),
    "date": ("metadata.date",),
}
_PLACEHOLDER = " This sentence stands in for one that the application would write."


class AppFields(Settings):
    question: str = "question"
    answer: str = "answer"
    contexts: str = "contexts"
    text: str = "text"
    doc_id: str = "doc_id"
    date: str = "date"


class AppSettings(TargetSettings):
    fields: AppFields = Field(default_factory=AppFields)


def _request_body(question: str, fields: AppFields) -> dict[str, Any]:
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


def call_app(prompts: Sequence[Prompt], settings: AppSettings, version: str) -> list[Answer]:
    """Replies are cached under `version` and the application's source code."""
    fields = settings.fields

    def make_calls(name: str, sources: Sequence[Path]) -> list[Call]:
        identity = (name, fields.model_dump(), settings.headers_env, digest(version, list(map(path_digest, sources))))
        return [
            Call(digest("app", identity, p.question, p.trial), (p.question,), _request_body(p.question, fields))
            for p in prompts
        ]

    results = call_target(make_calls, Target("application", "app", settings, partial(read_app_reply, fields=fields)))
    answers = [_answer(result, prompt, settings) for prompt, result in zip(prompts, results, strict=True)]
    if all(answer.status != OK for answer in answers):
        raise RunStopped(f"The application failed on every question. The first error: {answers[0].error}")
    return answers


def _answer(reply: Result, prompt: Prompt, settings: AppSettings) -> Answer:
    if not isinstance(reply, CallError):
        passages = None if reply["passages"] is None else tuple(Passage(**passage) for passage in reply["passages"])
        return Answer(reply["answer"], passages=passages, seconds=reply["seconds"])
    if reply.status != DRY_RUN:
        return Answer(None, reply.status, reply.detail)
    # In a dry run the judge's calls are counted on distinct placeholders of a typical size.
    unique = digest(settings.model_dump(), prompt.question, prompt.trial)
    context = Passage(unique + _PLACEHOLDER * 9)
    return Answer(unique + _PLACEHOLDER * 3, passages=(context,) * 3)
