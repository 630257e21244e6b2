"""Calling a function of the user's, plain or async, so that a call which hangs can be left behind."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, NamedTuple, Self

from judgelab.errors import calls_abandoned
from judgelab.models.endpoint.retry import Retry

CANCEL_SECONDS = 1.0


class Outcome(NamedTuple):
    value: Any = None
    error: BaseException | None = None


Job = tuple[Future[Outcome], tuple[Any, ...]]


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

    async def call(self, arguments: tuple[Any, ...]) -> Outcome:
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

    async def _in_thread(self, arguments: tuple[Any, ...]) -> Outcome:
        if not self._idle:
            self._idle.append(SimpleQueue())
            threading.Thread(target=self._work, args=(self._idle[-1],), daemon=True).start()
        jobs, future = self._idle.pop(), Future[Outcome]()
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
                    future.set_result(Outcome(self._function(*arguments)))
                except BaseException as error:  # noqa: BLE001  (the user's code may raise anything)
                    future.set_result(Outcome(error=error))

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


async def _await(reply: Awaitable[Any]) -> Outcome:
    try:
        return Outcome(await reply)
    except BaseException as error:  # noqa: BLE001  (if we cancelled it, nobody waits for the outcome)
        return Outcome(error=error)


async def _responds(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether the loop still runs, and is not blocked by a call."""
    ran = threading.Event()
    if not loop.is_closed():
        loop.call_soon_threadsafe(ran.set)
    return await asyncio.to_thread(ran.wait, CANCEL_SECONDS)
