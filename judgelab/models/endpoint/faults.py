"""What a model server's HTTP error means: drop a parameter, try again, fail the row, or stop the run."""

import json
import re
from collections.abc import Collection, Mapping

from judgelab.errors import RunStopped
from judgelab.models.endpoint.retry import Failure, http_failure

DETAIL_CHARS = 500

_OUT_OF_MONEY = re.compile(r"insufficient_quota|spend_limit_reached|credit balance is too low|billing_hard_limit")
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long|string_above_max_length")
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|invalid_prompt")
_UNKNOWN_MODEL = re.compile(r"model_not_found|(invalid|unknown)[_ ]model|model\b.{0,80}\b(not found|does not exist)")
_UNSUPPORTED = re.compile(r"support|deprecated|unknown|unrecogni|not (allowed|permitted)|forbidden|available|only")
# Parameters that a request can do without, and the words by which an error names each.
_OPTIONAL = {
    "temperature": "temperature",
    "logprobs": "logprobs",
    "seed": "seed",
    "response_format": "response_format|json_schema|structured output",
    "output_config": "output_config|output.format|structured output",
    "max_tokens": "max_completion_tokens",
}


class ModelNotFound(RunStopped):
    pass


class ParameterRefused(Exception):
    def __init__(self, name: str) -> None:
        self.name = name


def interpret(code: int, headers: Mapping[str, str], text: str, sent: Collection[str], server: str) -> Exception:
    """The exception to raise for an error reply. `sent` holds the names of the request's parameters."""
    message, tags = _message_and_tags(text)
    detail = f"HTTP {code}: {message[:DETAIL_CHARS]}"
    said = f"{tags} {message}".casefold()
    if code == 402 or _OUT_OF_MONEY.search(said):
        return RunStopped(f"{server} has no quota or credit left. {detail}")
    if code in (400, 403, 413, 422) and (about_the_request := _about_the_request(code, said, sent, detail)):
        return about_the_request
    if code in (401, 403):
        return RunStopped(f"{server} refused the key: check api_key_env. {detail}")
    if code in (404, 405) or code < 400 or (code == 400 and _UNKNOWN_MODEL.search(said)):
        return ModelNotFound(f"{server} was not found: check model, base_url and api. {detail}")
    return http_failure(code, headers, detail)


def _about_the_request(code: int, said: str, sent: Collection[str], detail: str) -> Exception | None:
    if code == 413 or _TOO_LONG.search(said):
        return Failure("too_long", detail)
    if _FILTERED.search(said):
        return Failure("filtered", detail)
    named = [name for name, words in _OPTIONAL.items() if name in sent and re.search(words, said)]
    return ParameterRefused(named[0]) if named and _UNSUPPORTED.search(said) else None


def _message_and_tags(text: str) -> tuple[str, str]:
    try:
        body = json.loads(text)
    except ValueError:
        body = None
    error = body.get("error", body) if isinstance(body, dict) else None
    if not isinstance(error, dict):
        return " ".join(str(error or text).split()), ""
    tags = {key: value for key, value in error.items() if key != "message"}
    return " ".join(str(error.get("message") or text).split()), json.dumps(tags)
