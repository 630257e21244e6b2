"""Calls to the user's own code, as a Python function or an HTTP endpoint: pooled, retried and cached."""

import asyncio
import inspect
import json
import os
import re
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import Field, field_validator

from judgelab.core.errors import InputError, RunStopped, calls_abandoned
from judgelab.core.redaction import reply_cleaner, without_secrets
from judgelab.core.repository import absolute
from judgelab.core.settings import Settings
from judgelab.core.statuses import DRY_RUN
from judgelab.core.user_code import load_function, source_files
from judgelab.models.cache import PaidCalls, open_cache
from judgelab.models.endpoint.pool import Pool, run_blocking
from judgelab.models.endpoint.retry import CallError, Retry, http_failure, network_failure
from judgelab.models.endpoint.settings import VariableName
from judgelab.models.endpoint.spend import current_meter

CANCEL_SECONDS = 1.0
HTTP_CONCURRENCY = 8
Result = dict[str, Any] | CallError


class TargetSettings(Settings):
    OPERATIONAL: ClassVar[frozenset[str]] = frozenset({"concurrency", "timeout", "retries"})

    target: str | None = None  # file.py:function, module:function, or a URL
    version: str | None = None
    headers_env: dict[str, VariableName] = Field(default_factory=dict)
    concurrency: int | None = Field(None, ge=1)
    timeout: float = Field(120.0, gt=0)
    retries: int = Field(4, ge=0)

    @field_validator("target")
    @classmethod
    def _no_password(cls, target: str | None) -> str | None:
        if target and re.search(r"://[^/]*@|[?&][\w-]*(?:key|token|secret|password|sig)\w*=", target, re.IGNORECASE):
            raise ValueError("must hold no password or key. Name the variable that holds it in headers_env")
        return target

    @property
    def is_http(self) -> bool:
        return (self.target or "").startswith(("http://", "https://"))

    def source_files(self) -> list[Path]:
        """A function's file, and the project's modules that it imports."""
        return source_files(self.target) if self.target and not self.is_http else []


class CallResult(NamedTuple):
    value: Any = None
    error: BaseException | None = None


Job = tuple[Future[CallResult], tuple[Any, ...]]


class FunctionCaller:
    """Plain calls run in daemon threads, and async ones in an event loop of their own, which they may block."""

    def __init__(self, function: Callable[..., Any], timeout: float) -> None:
        self._function, self._timeout = function, timeout
        self._idle: list[SimpleQueue[Job | None]] = []
        self._loop: asyncio.AbstractEventLoop | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for jobs in self._idle:
            jobs.put(None)
        self._stop_loop()

    async def call(self, arguments: tuple[Any, ...]) -> CallResult:
        loop = None
        try:
            async with asyncio.timeout(self._timeout):
                outcome = await self._in_thread(arguments)
                if inspect.isawaitable(outcome.value):
                    loop = self._loop = self._loop or _start_loop()
                    outcome = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_await(outcome.value), loop))
                return outcome
        except asyncio.CancelledError:
            calls_abandoned.set()
            raise
        except TimeoutError:
            calls_abandoned.set()
            was_cancelled = loop is not None and await _responds(loop)
            if loop is self._loop and not was_cancelled:
                self._stop_loop()
            # A call that is still running is not made again beside itself.
            raise Retry(
                "timeout", f"No reply in {self._timeout:g} s. Raise `timeout`.", last=not was_cancelled
            ) from None

    async def _in_thread(self, arguments: tuple[Any, ...]) -> CallResult:
        if not self._idle:
            self._idle.append(SimpleQueue())
            threading.Thread(target=self._work, args=(self._idle[-1],), daemon=True).start()
        jobs, future = self._idle.pop(), Future[CallResult]()
        jobs.put((future, arguments))
        try:
            outcome = await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            jobs.put(None)
            raise
        self._idle.append(jobs)
        return outcome

    def _work(self, jobs: SimpleQueue[Job | None]) -> None:
        for future, arguments in iter(jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(CallResult(self._function(*arguments)))
                except BaseException as error:  # noqa: BLE001  (the user's code may raise anything)
                    future.set_result(CallResult(error=error))

    def _stop_loop(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)
        self._loop = None


def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop):
            loop.run_forever()

    threading.Thread(target=serve, daemon=True).start()
    return loop


async def _await(reply: Awaitable[Any]) -> CallResult:
    try:
        return CallResult(await reply)
    except BaseException as error:  # noqa: BLE001  (if we cancelled it, nobody waits for the outcome)
        return CallResult(error=error)


async def _responds(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether the loop still runs, and is not blocked by a call."""
    ran = threading.Event()
    if not loop.is_closed():
        loop.call_soon_threadsafe(ran.set)
    return await asyncio.to_thread(ran.wait, CANCEL_SECONDS)


class Call(NamedTuple):
    key: str  # calls with one key are made once
    arguments: tuple[Any, ...]  # for a function
    body: Mapping[str, Any]  # for an endpoint


class Target(NamedTuple):
    label: str  # such as "application"
    section: str  # where its settings lie in params.yaml
    settings: TargetSettings
    read: Callable[[Any], dict[str, Any]]  # a reply as plain values, or ValueError
    cached: bool = True


Send = Callable[[Call], Awaitable[Any]]
MakeCalls = Callable[[str, Sequence[Path]], list[Call]]  # from the target's name and its source files


def call_target(make_calls: MakeCalls, target: Target) -> list[Result]:
    """For each call, what `read` gave with the `seconds` that it took, or why there is nothing.

    Each reply is saved as it arrives, so that a killed run repeats only the calls in flight.
    """
    settings = target.settings
    sources = settings.source_files()
    calls, stored = make_calls(str(settings.target), sources), {}
    if target.cached:
        with open_cache("calls") as cache:
            stored = cache.get([call.key for call in calls])
            if isinstance(cache, PaidCalls) and sources and any(call.key not in stored for call in calls):
                stored |= _from_release_0_1(cache, calls, make_calls, str(settings.target), sources)
    cleaned = reply_cleaner(settings.headers_env)  # release 0.1.0 stored replies as they came
    results: dict[str, Result] = {key: cleaned(json.loads(reply)) for key, reply in stored.items()}
    missing = {call.key: call for call in calls if call.key not in results}
    meter = current_meter()
    meter.reuse(target.label, len(calls) - len(missing))
    if meter.dry_run:
        meter.by_label[target.label].paid_calls += sum(map(meter.plan, missing))
        results |= dict.fromkeys(missing, CallError(DRY_RUN, "Not sent: this is a dry run."))
    elif missing:
        function = None if settings.is_http else load_function(str(settings.target))
        fresh = run_blocking(_call_all(list(missing.values()), function, target, spare=len(results)))
        results |= zip(missing, fresh, strict=True)
    return [results[call.key] for call in calls]


def _from_release_0_1(
    cache: PaidCalls, calls: list[Call], make_calls: MakeCalls, name: str, sources: Sequence[Path]
) -> dict[str, bytes]:
    """Its keys covered only the function's own file, often by an absolute path.

    Such a reply moves to today's key if no imported module has been written since.
    """
    place, _, function = name.rpartition(":")
    names = {name, f"{absolute(place).as_posix()}:{function}" if place.endswith(".py") else name}
    names -= {name} if len(sources) == 1 else set()  # that key has not changed
    edited = max((file.stat().st_mtime for file in sources[1:]), default=0)
    pairs = (pair for old_name in names for pair in zip(make_calls(old_name, sources[:1]), calls, strict=True))
    return cache.rename({old.key: new.key for old, new in pairs}, written_after=edited)


async def _call_all(calls: list[Call], function: Callable[..., Any] | None, target: Target, spare: int) -> list[Result]:
    settings, meter, cleaned = target.settings, current_meter(), reply_cleaner(target.settings.headers_env)
    # A function may not be safe in threads, so by default it gets one.
    concurrency = settings.concurrency or (1 if function else HTTP_CONCURRENCY)
    pool = Pool(f"The {target.label}", concurrency, settings.retries, spare)

    async def attempt(call: Call) -> dict[str, Any]:
        """One that fails counts against the budget too, since the user's code may have spent before it failed."""
        meter.count(target.label)
        started = time.perf_counter()
        reply = await send(call)
        seconds = time.perf_counter() - started
        try:
            return {**cleaned(target.read(reply)), "seconds": seconds}
        except ValueError as error:
            raise CallError("unreadable", _hidden(str(error), settings)) from None

    async def call_one(call: Call) -> Result:
        try:
            reply = await pool.call(lambda: attempt(call))
        except CallError as failure:
            return CallError(failure.status, failure.detail[:500])
        if target.cached:
            cache.put(target.label, {call.key: json.dumps(reply).encode()})
        return reply

    async with _calling(function, settings) if function else _posting(target) as send:
        with open_cache("calls") as cache:
            return await pool.map(call_one, calls, target.label)


@asynccontextmanager
async def _calling(function: Callable[..., Any], settings: TargetSettings) -> AsyncIterator[Send]:
    async def send(call: Call) -> Any:
        reply, error = await caller.call(call.arguments)
        if error is None:
            return reply
        failure = Retry if isinstance(error, TimeoutError | ConnectionError) else CallError
        raise failure("server_error", _hidden(f"{type(error).__name__}: {error}", settings))

    async with FunctionCaller(function, settings.timeout) as caller:
        yield send


@asynccontextmanager
async def _posting(target: Target) -> AsyncIterator[Send]:
    import aiohttp

    settings = target.settings

    async def send(call: Call) -> Any:
        try:
            # A redirect could hand the headers to another host.
            async with session.post(str(settings.target), json=call.body, allow_redirects=False) as response:
                text = await response.text(errors="replace")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise network_failure(error) from None
        if response.status in (401, 403, 404, 405) or 300 <= response.status < 400:
            advice = f"Check {target.section}.target and {target.section}.headers_env."
            raise RunStopped(f"The {target.label} answered HTTP {response.status}. {advice}")
        if not response.ok:
            raise http_failure(response.status, response.headers, _hidden(f"HTTP {response.status}: {text}", settings))
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise Retry("unreadable", _hidden(f"The reply is not JSON: {text}", settings)) from None

    # No cookies are kept, so that every trial starts from a clean state.
    async with aiohttp.ClientSession(
        headers=_headers(target),
        timeout=aiohttp.ClientTimeout(settings.timeout),
        cookie_jar=aiohttp.DummyCookieJar(),
        connector=aiohttp.TCPConnector(limit=0),
    ) as session:
        yield send


def _headers(target: Target) -> dict[str, str]:
    for header, variable in target.settings.headers_env.items():
        if not os.environ.get(variable, "").strip():
            raise InputError(f"{target.section}.headers_env.{header} names an environment variable that is not set.")
    return {header: os.environ[variable].strip() for header, variable in target.settings.headers_env.items()}


def _hidden(text: str, settings: TargetSettings) -> str:
    """An error may echo a header, or a key that the function took from the environment."""
    return without_secrets(text, settings.headers_env)
