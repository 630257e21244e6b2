"""Calls to the user's own application or judge, as a Python function or an HTTP endpoint."""

import asyncio
import inspect
import json
import os
import re
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import Any, ClassVar, NamedTuple

from pydantic import Field, field_validator

from judgelab.core.errors import InputError, RunStopped, calls_abandoned
from judgelab.core.paths import absolute
from judgelab.core.redaction import reply_cleaner, without_secrets
from judgelab.core.settings import Settings
from judgelab.core.statuses import DRY_RUN
from judgelab.core.user_code import load_function, source_files
from judgelab.models.calls import NOT_SENT, Pool, Service, start_event_loop
from judgelab.models.endpoint.retry import DETAIL_CHARS, CallError, Retry, http_failure, network_failure
from judgelab.models.endpoint.settings import VariableName
from judgelab.models.endpoint.spend import Usage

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


class Call(NamedTuple):
    key: str  # calls with one key are made once
    arguments: tuple[Any, ...]  # for a function
    body: Mapping[str, Any]  # for an endpoint


Send = Callable[[Call], Awaitable[Any]]
MakeCalls = Callable[[str, Sequence[Path]], list[Call]]  # from the target's name and its source files


class Target(Service[Call, Result]):
    """`section` is where its settings lie in params.yaml. `read` gives a reply as plain values, or a ValueError."""

    def __init__(
        self, label: str, section: str, settings: TargetSettings, read: Callable[[Any], Any], cached: bool = True
    ) -> None:
        # A function may not be thread-safe, so by default it gets one thread.
        concurrency = settings.concurrency or (HTTP_CONCURRENCY if settings.is_http else 1)
        super().__init__(label, label, Pool(f"The {label}", concurrency, settings.retries), cached)
        self.section, self.settings, self.read = section, settings, read
        self._redact_reply = reply_cleaner(settings.headers_env)

    def encode(self, result: Result) -> bytes | None:
        return None if isinstance(result, CallError) else json.dumps(result).encode()

    def decode(self, stored: bytes, item: Call) -> Result:
        return dict(self._redact_reply(json.loads(stored)))  # release 0.1.0 stored replies as they came

    def connect(self) -> AbstractAsyncContextManager[Send]:
        return self._http_session() if self.settings.is_http else FunctionCaller(self.settings)

    async def fetch(self, batch: list[Call]) -> list[Result]:
        try:
            return [await self.pool.call(lambda: self._attempt(*batch))]
        except CallError as failure:
            return [CallError(failure.status, failure.detail)]

    async def _attempt(self, call: Call) -> dict[str, Any]:
        # A call that fails is not refunded, since the user's code may have spent before it failed.
        with self.meter.reserving():
            self.meter.add(self.label, Usage(paid_calls=1))
        started = time.perf_counter()
        try:
            reply = await self.connection(call)
            seconds = time.perf_counter() - started
            return {**self._redact_reply(self.read(reply)), "seconds": seconds}
        except (CallError, ValueError) as error:
            failure = error if isinstance(error, CallError) else CallError("unreadable", str(error))
            # An error may echo a header, or a key that the function took from the environment.
            failure.detail = without_secrets(failure.detail, self.settings.headers_env)[:DETAIL_CHARS]
            raise failure from None

    @asynccontextmanager
    async def _http_session(self) -> AsyncIterator[Send]:
        import aiohttp

        async def send(call: Call) -> Any:
            try:
                # A redirect could hand the headers to another host.
                async with session.post(str(self.settings.target), json=call.body, allow_redirects=False) as response:
                    text = await response.text(errors="replace")
            except (aiohttp.ClientError, TimeoutError) as error:
                raise network_failure(error) from None
            if response.status in (401, 403, 404, 405) or 300 <= response.status < 400:
                advice = f"Check {self.section}.target and {self.section}.headers_env."
                raise RunStopped(f"The {self.label} answered HTTP {response.status}. {advice}")
            if not response.ok:
                raise http_failure(response.status, response.headers, f"HTTP {response.status}: {text}")
            try:
                return json.loads(text)
            except (ValueError, RecursionError):
                raise Retry("unreadable", f"The reply is not JSON: {text}") from None

        headers = {name: os.environ.get(variable, "").strip() for name, variable in self.settings.headers_env.items()}
        if unset := [name for name, value in headers.items() if not value]:
            raise InputError(f"{self.section}.headers_env.{unset[0]} names an environment variable that is not set.")
        async with aiohttp.ClientSession(
            headers=headers,
            timeout=aiohttp.ClientTimeout(self.settings.timeout),
            cookie_jar=aiohttp.DummyCookieJar(),  # so that every trial starts from a clean state
            connector=aiohttp.TCPConnector(limit=0),
        ) as session:
            yield send


def call_target(make_calls: MakeCalls, target: Target) -> list[Result]:
    """For each call, what `read` gave with the `seconds` that it took, or why there is nothing."""
    name, sources = str(target.settings.target), target.settings.source_files()
    calls = make_calls(name, sources)
    keys = [call.key for call in calls]
    if target.cache and sources and not all(map(target.cache.has, keys)):
        # The keys of release 0.1.0 covered only the function's own file, often by an absolute path.
        # Such a reply moves to today's key if no imported module has been written since.
        place, _, function = name.rpartition(":")
        edited = max((file.stat().st_mtime for file in sources[1:]), default=0)
        for old_name in {name, f"{absolute(place).as_posix()}:{function}" if place.endswith(".py") else name}:
            for old, key in zip(make_calls(old_name, sources[:1]), keys, strict=True):
                target.cache.rename(old.key, key, written_after=edited)
    results, _ = target.results(keys, calls)
    return [results.get(key) or CallError(DRY_RUN, NOT_SENT) for key in keys]


class FunctionCaller:
    """Plain calls run in daemon threads, and async ones in an event loop of their own, which they may block."""

    def __init__(self, settings: TargetSettings) -> None:
        self._function, self._timeout = load_function(str(settings.target)), settings.timeout
        self._jobs: SimpleQueue[tuple[Future[Any], Call] | None] = SimpleQueue()
        self._idle_threads = 0
        self._loop: asyncio.AbstractEventLoop | None = None

    async def __aenter__(self) -> Send:
        return self._send

    async def __aexit__(self, *_: object) -> None:
        self._jobs.put(None)
        self._stop_loop()

    async def _send(self, call: Call) -> Any:
        loop = None
        try:
            async with asyncio.timeout(self._timeout):
                reply = await self._in_thread(call)
                if inspect.isawaitable(reply):
                    loop = self._loop = self._loop or start_event_loop()[0]
                    reply = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_await(reply), loop))
        except asyncio.CancelledError:
            calls_abandoned.set()
            raise
        except TimeoutError:
            calls_abandoned.set()
            still_running = loop is None or not await _responds(loop)
            if still_running and loop is self._loop:
                self._stop_loop()
            # A call is not retried while it is still running.
            raise Retry("timeout", f"No reply in {self._timeout:g} s. Raise `timeout`.", last=still_running) from None
        if isinstance(reply, CallError):
            raise reply
        return reply

    async def _in_thread(self, call: Call) -> Any:
        if self._idle_threads:
            self._idle_threads -= 1
        else:
            threading.Thread(target=self._work, daemon=True).start()
        self._jobs.put((future := Future[Any](), call))
        reply = await asyncio.wrap_future(future)
        self._idle_threads += 1
        return reply

    def _work(self) -> None:
        for future, call in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._function(*call.arguments))
                except BaseException as error:  # noqa: BLE001  (the user's code may raise anything)
                    future.set_result(_failure(error))
        self._jobs.put(None)  # ends the next thread

    def _stop_loop(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)
        self._loop = None


async def _await(reply: Awaitable[Any]) -> Any:
    try:
        return await reply
    except BaseException as error:  # noqa: BLE001  (if we cancelled it, nobody waits for the outcome)
        return _failure(error)


def _failure(error: BaseException) -> CallError:
    kind = Retry if isinstance(error, TimeoutError | ConnectionError) else CallError
    return kind("server_error", f"{type(error).__name__}: {error}")


async def _responds(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether the loop still runs, and is not blocked by a call."""
    ran = threading.Event()
    if not loop.is_closed():
        loop.call_soon_threadsafe(ran.set)
    return await asyncio.to_thread(ran.wait, CANCEL_SECONDS)
