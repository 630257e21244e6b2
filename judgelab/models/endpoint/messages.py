"""Chat requests and replies, and their JSON bodies in OpenAI's form and in Anthropic's."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import regex

from judgelab.core.hashing import digest
from judgelab.core.statuses import OK
from judgelab.models.endpoint.parsing import without_thinking
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.tables.cells import whole_characters

Body = dict[str, Any]
Schema = Mapping[str, Any]
# A token of the reply, and the log probability of each likely token in its place.
TokenLogprobs = tuple[str, Mapping[str, float]]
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
SMALLEST_CONTEXT = 256
_NO_PROBABILITY = -9999.0
_FAILED_STOPS = {
    "length": "truncated",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "too_long",
    "content_filter": "filtered",
    "refusal": "refused",
}
# No tokenizer in use joins these pieces. A run of letters is cut where it would be a sentence of an unspaced script.
_PIECE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[\p{L}\p{M}]{1,20}|\d{1,3}")


@dataclass(frozen=True, slots=True)
class Request:
    """`read` turns the reply's text into its value, or raises ValueError to have the model asked again.

    Without `read`, the value is the JSON that `schema` describes, or else the text.
    """

    system: str
    user: str
    schema: Schema | None = None
    trial: int = 0
    read: Callable[[str], Any] | None = None
    logprobs: bool = False
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Reply:
    status: str
    text: str  # for a failure: the cause, then the raw reply
    value: Any = None
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    served_model: str = ""
    fingerprint: str = ""
    notes: tuple[str, ...] = ()  # departures from what was asked, such as "no temperature"
    last_tokens: tuple[TokenLogprobs, ...] = ()  # when logprobs were asked for and the server has them

    @property
    def ok(self) -> bool:
        return self.status == OK


def object_schema(**properties: Schema) -> Schema:
    """An object as strict structured output needs it: every property is required, and no other is allowed."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def choice_schema(*choices: str) -> Schema:
    """An enum of strings. Scales are written this way too, since not every server knows `minimum` and `maximum`."""
    return {"type": "string", "enum": list(choices)}


def estimate_tokens(text: str) -> int:
    """About four bytes per token."""
    return len(text.encode(errors="replace")) // 4 + 1


def was_cut(prompt: str, reported_tokens: int) -> bool:
    """Whether the server counted fewer tokens than the prompt has words, and so dropped some of it."""
    if not SMALLEST_CONTEXT <= reported_tokens < len(prompt) / 2:
        return False
    return reported_tokens < len(_PIECE.findall(prompt))


def chat_body(request: Request, settings: EndpointSettings, refused: Collection[str]) -> tuple[Body, tuple[str, ...]]:
    """The request without the parameters that this server has refused, and the notes that say so."""
    system, schema = whole_characters(request.system), request.schema
    if schema and ("response_format" in refused or "output_config" in refused):
        system += f"\n\nReply with one JSON object that fits this schema: {json.dumps(schema)}"
    body: Body = {
        "model": settings.model,
        "temperature": settings.temperature,
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": settings.max_tokens,
        "messages": [{"role": "user", "content": whole_characters(request.user)}],
    }
    if settings.api == "anthropic":
        if system:
            body["system"] = system
        if schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    else:
        body["seed"] = int(digest(request.user, request.trial, request.seed)[:7], 16)
        if system:
            body["messages"].insert(0, {"role": "system", "content": system})
        if schema:
            described = {"name": "reply", "schema": schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
    notes = tuple(note for name, note in NOTES.items() if name in body and name in refused)
    return {name: value for name, value in body.items() if name.removeprefix("top_") not in refused}, notes


def read_chat(body: Body, settings: EndpointSettings) -> Reply:
    """The reply, with the status that its stop reason implies."""
    tokens: list[Body] = []
    if settings.api == "anthropic":
        text, stop = body["content"], body.get("stop_reason")
    else:
        choice = body["choices"][0]
        message = choice.get("message") or {}
        text = message.get("refusal") or message.get("content") or ""
        stop = "refusal" if message.get("refusal") else choice.get("finish_reason")
        tokens = (choice.get("logprobs") or {}).get("content") or []
    if not isinstance(text, str):
        text = "".join(block["text"] for block in text if block["type"] == "text")
    status, usage = _FAILED_STOPS.get(stop or "", OK), body.get("usage") or {}
    input_parts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return Reply(
        status,
        whole_characters(without_thinking(text) if status == OK else text),
        input_tokens=int(usage.get("prompt_tokens") or sum(usage.get(name) or 0 for name in input_parts)),
        output_tokens=int(usage.get("completion_tokens") or usage.get("output_tokens") or 0),
        served_model=str(body.get("model") or ""),
        fingerprint=str(body.get("system_fingerprint") or ""),
        last_tokens=tuple(map(_token, tokens[-TOKENS_KEPT:])),
    )


def _token(entry: Body) -> TokenLogprobs:
    others = [other for other in entry.get("top_logprobs") or [] if other["logprob"] is not None]
    return entry["token"], {other["token"]: other["logprob"] for other in others if other["logprob"] > _NO_PROBABILITY}
