"""Which failures of an HTTP call are worth another try, and how long to wait for it."""

import json
import math
import random
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from judgelab.core.errors import RunStopped

FIRST_WAIT_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 20.0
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


class CallError(Exception):
    """A call that failed. `status` is what its row will say."""

    def __init__(self, status: str, detail: str) -> None:
        self.status, self.detail = status, detail

    def __str__(self) -> str:
        return self.detail


class Retry(CallError):
    """A transient failure. `overload`: fewer calls at a time would help. `last`: leave it to the next run."""

    def __init__(
        self, status: str, detail: str, *, wait: float | None = None, overload: bool = False, last: bool = False
    ) -> None:
        super().__init__(status, detail)
        self.wait, self.overload, self.last = wait, overload, last

    def pause(self, attempt: int) -> float:
        """The seconds that the server asked for, or else a doubling wait with jitter."""
        if self.wait is not None:
            return self.wait
        return min(FIRST_WAIT_SECONDS * 2.0 ** min(attempt, 20), LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1)


def http_failure(code: int, headers: Mapping[str, str], detail: str) -> CallError:
    """The failure for an HTTP error. `headers` must ignore case, as those of HTTP libraries do."""
    status = {408: "timeout", 504: "timeout", 429: "rate_limited"}.get(code, "server_error")
    transient = code in (408, 409, 429) or code >= 500
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), transient):
        return Retry(status, detail, wait=_asked_wait(headers), overload=code in (408, 429, 503, 504, 529))
    return CallError(status if transient else "rejected", detail)


def network_failure(error: BaseException) -> Retry:
    """The failure for an exception from aiohttp, or for one that an SDK wrapped around it."""
    import aiohttp

    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    for cause in causes:
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return Retry("unreachable", str(cause))
    if any(isinstance(cause, TimeoutError) for cause in causes):
        return Retry("timeout", "No reply in time. Raise `timeout` or lower `concurrency`.", overload=True)
    return Retry("server_error", f"The connection broke ({type(causes[-1]).__name__}).")


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0.0)
    date = parsedate_tz(headers.get("retry-after"))
    return max(mktime_tz(date) - time.time(), 0.0) if date else None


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
    if code in (400, 403, 413, 422):
        if code == 413 or _TOO_LONG.search(said):
            return CallError("too_long", detail)
        if _FILTERED.search(said):
            return CallError("filtered", detail)
        named = [name for name, words in _OPTIONAL.items() if name in sent and re.search(words, said)]
        if named and _UNSUPPORTED.search(said):
            return ParameterRefused(named[0])
    if code in (401, 403):
        return RunStopped(f"{server} refused the key: check api_key_env. {detail}")
    if code in (404, 405) or code < 400 or (code == 400 and _UNKNOWN_MODEL.search(said)):
        return ModelNotFound(f"{server} was not found: check model, base_url and api. {detail}")
    return http_failure(code, headers, detail)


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
