"""The bodies of chat requests and replies, in OpenAI's form and in Anthropic's."""

import json
from collections.abc import Collection
from typing import Any

from judgelab.core.hashing import digest
from judgelab.core.statuses import OK
from judgelab.models.endpoint.messages import Reply, Request, TokenLogprobs
from judgelab.models.endpoint.parsing import without_thinking
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.tables.cells import whole_characters

Body = dict[str, Any]

# What a reply's notes say when the server refused a parameter.
NOTES = {
    "temperature": "no temperature",
    "logprobs": "no logprobs",
    "response_format": "no structured output",
    "output_config": "no structured output",
    "seed": "no seed",
}
TOP_LOGPROBS = 5
TOKENS_KEPT = 12  # a verdict comes last, and every token's alternatives would swell the cache
_NO_PROBABILITY = -9999.0
_FAILED_STOPS = {
    "length": "truncated",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "too_long",
    "content_filter": "filtered",
    "refusal": "refused",
}


def chat_body(request: Request, settings: EndpointSettings, refused: Collection[str]) -> Body:
    """The request, without the parameters that this server has refused."""
    system = request.system
    if request.schema and ("response_format" in refused or "output_config" in refused):
        system += f"\n\nReply with one JSON object that fits this schema: {json.dumps(request.schema)}"
    build = _anthropic_body if settings.api == "anthropic" else _openai_body
    body = {"model": settings.model, "temperature": settings.temperature, "max_tokens": settings.max_tokens}
    body |= build(request, whole_characters(system), whole_characters(request.user))
    if "max_tokens" in refused:
        body["max_completion_tokens"] = settings.max_tokens
    return {name: value for name, value in body.items() if name.removeprefix("top_") not in refused}


def read_chat(body: Body, settings: EndpointSettings) -> Reply:
    """The reply, with the status that its stop reason implies."""
    text, stop, tokens = _read_anthropic(body) if settings.api == "anthropic" else _read_openai(body)
    status = _FAILED_STOPS.get(stop, OK)
    usage = body.get("usage") or {}
    read = ("prompt_tokens", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return Reply(
        status,
        whole_characters(without_thinking(text) if status == OK else text),
        input_tokens=int(usage.get(read[0]) or sum(usage.get(name) or 0 for name in read[1:])),
        output_tokens=int(usage.get("completion_tokens") or usage.get("output_tokens") or 0),
        served_model=str(body.get("model") or ""),
        fingerprint=str(body.get("system_fingerprint") or ""),
        last_tokens=tokens,
    )


def _openai_body(request: Request, system: str, user: str) -> Body:
    messages = [{"role": "system", "content": system}] if system else []
    body: Body = {
        "messages": [*messages, {"role": "user", "content": user}],
        "seed": int(digest(request.user, request.trial, request.seed)[:7], 16),
    }
    if request.schema:
        described = {"name": "reply", "schema": request.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    if request.logprobs:
        body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
    return body


def _anthropic_body(request: Request, system: str, user: str) -> Body:
    body: Body = {"messages": [{"role": "user", "content": user}]}
    if system:
        body["system"] = system
    if request.schema:
        body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
    return body


def _read_openai(body: Body) -> tuple[str, str, tuple[TokenLogprobs, ...]]:
    choice = body["choices"][0]
    message = choice.get("message") or {}
    if message.get("refusal"):
        return message["refusal"], "refusal", ()
    tokens = ((choice.get("logprobs") or {}).get("content") or [])[-TOKENS_KEPT:]
    return _text(message.get("content") or ""), choice.get("finish_reason") or "", tuple(map(_token, tokens))


def _read_anthropic(body: Body) -> tuple[str, str, tuple[TokenLogprobs, ...]]:
    return _text(body["content"]), body.get("stop_reason") or "", ()


def _text(content: str | list[Body]) -> str:
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content if block["type"] == "text")


def _token(entry: Body) -> TokenLogprobs:
    others = [other for other in entry.get("top_logprobs") or [] if other["logprob"] is not None]
    return entry["token"], {other["token"]: other["logprob"] for other in others if other["logprob"] > _NO_PROBABILITY}
