"""Trying an endpoint with a few small, uncached calls, before a run depends on it."""

from typing import NamedTuple

from judgelab.core.errors import RunStopped
from judgelab.models.calls import NotAnswering
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.messages import NOTES, Reply, Request, choice_schema, object_schema
from judgelab.models.endpoint.retry import ModelNotFound
from judgelab.models.endpoint.settings import EndpointSettings

LONG_PROMPT_WORDS = 5000  # more than the 4,096 tokens at which Ollama cuts a prompt by default
# A run needs these. Without the others it goes on, and records what it did without.
ESSENTIAL = ("reachable", "auth", "model")

_QUESTION = "What colour is a ripe banana? Answer in one word."


class Diagnosis(NamedTuple):
    check: str
    ok: bool
    detail: str


def check_endpoint(settings: EndpointSettings) -> list[Diagnosis]:
    """The checks in order, up to the first essential one that fails."""
    settings = settings.model_copy(update={"retries": min(settings.retries, 1)})
    passed = [Diagnosis("reachable", True, str(settings.base_url)), Diagnosis("auth", True, "accepted")]
    try:
        plain = _ask(Request("", _QUESTION, logprobs=True), settings)
    except NotAnswering as error:
        return [Diagnosis("reachable", False, str(error))]
    except ModelNotFound as error:
        return [*passed, Diagnosis("model", False, str(error))]
    except RunStopped as error:
        return [passed[0], Diagnosis("auth", False, str(error))]
    if not plain.input_tokens:
        return [passed[0], Diagnosis("model", False, plain.text)]
    # The prompt says nothing of JSON, so only a server that applies the schema can pass.
    typed = _ask(Request("", _QUESTION, object_schema(colour=choice_schema("yellow", "blue")), read=str), settings)
    enforced = typed.ok and NOTES["response_format"] not in typed.notes and typed.text.startswith("{")
    has_temperature, has_logprobs = NOTES["temperature"] not in plain.notes, bool(plain.last_tokens)
    return [
        *passed,
        Diagnosis("model", True, f"served as {plain.served_model or settings.model}, in {plain.seconds:.1f} s"),
        Diagnosis("JSON schema", enforced, "enforced" if enforced else "not enforced: verdicts are parsed from prose"),
        Diagnosis("temperature", has_temperature, "accepted" if has_temperature else "refused: replies may vary"),
        Diagnosis("logprobs", has_logprobs, "given" if has_logprobs else "none: scores are not weighted"),
        Diagnosis("no silent truncation", *_try_long_prompt(settings)),
    ]


def _ask(request: Request, settings: EndpointSettings) -> Reply:
    return complete([request], settings, "doctor", fresh=True)[0]


def _try_long_prompt(settings: EndpointSettings) -> tuple[bool, str]:
    filler = "one two three four five " * (LONG_PROMPT_WORDS // 5)
    brief = settings.model_copy(update={"max_tokens": min(settings.max_tokens, 256)})
    reply = _ask(Request("", f"{filler}\n\n{_QUESTION}"), brief)
    if reply.status == "too_long" and reply.input_tokens:
        return False, reply.text
    if reply.status == "too_long":
        return True, f"{LONG_PROMPT_WORDS:,} words are too many, and the server says so"
    if not reply.input_tokens:
        return False, f"could not be tried: {reply.text}"
    return True, f"{reply.input_tokens:,} tokens were read"
