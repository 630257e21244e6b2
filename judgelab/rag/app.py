"""The user's own application, as a Python function or an HTTP endpoint, in place of retrieval and generation."""

import asyncio
import inspect
import json
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

from judgelab.errors import InputError, RunStopped
from judgelab.hashing import digest
from judgelab.models.cache import ResultCache, open_cache
from judgelab.models.endpoint.loop import run_blocking
from judgelab.models.endpoint.pool import Pool
from judgelab.models.endpoint.retry import Failure, Retry, http_failure, network_failure
from judgelab.models.endpoint.spend import current_meter
from judgelab.rag.answers import Answer, Passage, Prompt
from judgelab.rag.app_reply import read_app_reply, request_body
from judgelab.rag.settings import AppSettings
from judgelab.study import load_function

Send = Callable[[str], Awaitable[Any]]

LABEL = "application"
HTTP_CONCURRENCY = 8
# In a dry run the judge's calls are counted on a reply of a usual size.
_STAND_IN_SENTENCE = "This sentence stands in for one that the application would write."


def call_app(prompts: Sequence[Prompt], settings: AppSettings, version: str) -> list[Answer]:
    """Each reply is saved as it arrives, under `version`, so that a killed run repeats only the calls in flight."""
    identity = (settings.target, settings.fields.model_dump(), settings.headers_env, version)
    keys = [digest("app", identity, prompt.question, prompt.trial) for prompt in prompts]
    with open_cache("calls") as cache:
        answers = {key: _answer(json.loads(reply)) for key, reply in cache.get(keys).items()}
    missing = {key: prompt.question for key, prompt in zip(keys, prompts, strict=True) if key not in answers}
    meter = current_meter()
    meter.reuse(LABEL, len(keys) - len(missing))
    if meter.dry_run:
        meter.by_label[LABEL].paid_calls += sum(map(meter.plan, missing))
        answers |= {key: _stand_in(key) for key in missing}
    elif missing:
        function = None if settings.is_http else load_function(str(settings.target))
        answers |= run_blocking(_call_all(missing, function, settings, spare=len(answers)))
        meter.by_label[LABEL].paid_calls += len(missing)
    found = [answers[key] for key in keys]
    if all(answer.status != "ok" for answer in found):
        raise RunStopped(f"The application failed on every question. The first error: {found[0].error}")
    return found


async def _call_all(
    questions: dict[str, str], function: Callable[[str], Any] | None, settings: AppSettings, spare: int
) -> dict[str, Answer]:
    # A function may not be safe in threads, so by default it gets one.
    concurrency = settings.concurrency or (1 if function else HTTP_CONCURRENCY)
    pool = Pool("The application", concurrency, settings.retries, spare)
    async with _calling(function, concurrency, settings) if function else _posting(settings) as send:
        with open_cache("calls") as cache:
            answers = await pool.map(
                lambda key: _call_one(key, questions[key], send, pool, cache, settings), list(questions), LABEL
            )
    return dict(zip(questions, answers, strict=True))


async def _call_one(key: str, text: str, send: Send, pool: Pool, cache: ResultCache, settings: AppSettings) -> Answer:
    async def timed() -> dict[str, Any]:
        started = time.perf_counter()
        reply = await send(text)
        try:
            return {**read_app_reply(reply, settings.fields), "seconds": time.perf_counter() - started}
        except ValueError as error:
            raise Failure("unreadable", str(error)) from None

    try:
        reply = await pool.call(timed)
    except Failure as failure:
        return Answer(None, failure.status, _without_secrets(failure.detail, settings)[:500])
    cache.put(LABEL, {key: json.dumps(reply).encode()})
    return _answer(reply)


@asynccontextmanager
async def _calling(function: Callable[[str], Any], concurrency: int, settings: AppSettings) -> AsyncIterator[Send]:
    async def send(question: str) -> Any:
        try:
            reply = await asyncio.get_running_loop().run_in_executor(threads, function, question)
            return await asyncio.wait_for(reply, settings.timeout) if inspect.isawaitable(reply) else reply
        except (TimeoutError, ConnectionError) as error:
            raise Retry("server_error", f"{type(error).__name__}: {error}") from None
        except (Exception, SystemExit) as error:  # noqa: BLE001  (the user's code may raise anything)
            raise Failure("server_error", f"{type(error).__name__}: {error}") from None

    with ThreadPoolExecutor(concurrency) as threads:
        yield send


@asynccontextmanager
async def _posting(settings: AppSettings) -> AsyncIterator[Send]:
    import aiohttp

    async def send(question: str) -> Any:
        body = request_body(question, settings.fields)
        try:
            # A redirect could hand the headers to another host.
            async with session.post(str(settings.target), json=body, allow_redirects=False) as response:
                text = await response.text(errors="replace")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise network_failure(error) from None
        if response.status in (401, 403, 404, 405) or 300 <= response.status < 400:
            raise RunStopped(f"The application answered HTTP {response.status}. Check app.target and app.headers_env.")
        if not response.ok:
            raise http_failure(response.status, response.headers, f"HTTP {response.status}: {text}")
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise Retry("unreadable", f"The reply is not JSON: {text}") from None

    # No cookies are kept, so that every trial starts from a clean state.
    async with aiohttp.ClientSession(
        headers=_headers(settings),
        timeout=aiohttp.ClientTimeout(settings.timeout),
        cookie_jar=aiohttp.DummyCookieJar(),
        connector=aiohttp.TCPConnector(limit=0),
    ) as session:
        yield send


def _headers(settings: AppSettings) -> dict[str, str]:
    for header, variable in settings.headers_env.items():
        if not os.environ.get(variable, "").strip():
            raise InputError(f"app.headers_env.{header} names an environment variable that is not set.")
    return {header: os.environ[variable].strip() for header, variable in settings.headers_env.items()}


def _without_secrets(text: str, settings: AppSettings) -> str:
    """An error may echo a header, or a key that the function took from the environment."""
    marks = ("KEY", "TOKEN", "SECRET", "PASSWORD")
    for name, value in os.environ.items():
        if name in settings.headers_env.values() or any(mark in name.upper() for mark in marks):
            for secret in (word for word in value.split() if len(word) > len("Bearer")):
                text = text.replace(secret, "[hidden]")
    return text


def _answer(reply: dict[str, Any]) -> Answer:
    passages = None if reply["passages"] is None else tuple(Passage(**passage) for passage in reply["passages"])
    return Answer(reply["answer"], passages=passages, seconds=reply["seconds"])


def _stand_in(key: str) -> Answer:
    context = Passage(" ".join([key, *[_STAND_IN_SENTENCE] * 9]))
    return Answer(" ".join([key, *[_STAND_IN_SENTENCE] * 3]), passages=(context,) * 3)
