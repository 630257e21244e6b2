"""Many calls to one server at a time: retried, slowed when it is overloaded, and stopped when it is dead."""

import asyncio
import contextvars
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any, TypeVar

from judgelab.core.errors import JudgelabError, RunStopped
from judgelab.core.progress import progress
from judgelab.models.endpoint.retry import Retry

In = TypeVar("In")
T = TypeVar("T")
# Calls that start together also end together, and then each waits while all the others are read.
STAGGER_SECONDS = 0.002
# An overload takes one slot away, and this many answers give it back.
ANSWERS_A_SLOT = 8
# Fewer failing calls than this may be the rows' own fault.
CALLS_TO_BLAME_THE_SERVER = 4
MOST_ROWS_SPARED = 100
# How long nothing but failures may come back, in seconds.
PATIENCE_AT_FIRST = 3.0
PATIENCE = 60.0
PATIENCE_WITH_RATE_LIMITS = 300.0
CLEAN_UP_SECONDS = 2.0
WAKE_SECONDS = 0.1


class NotAnswering(RunStopped):
    pass


class Pool:
    """`await pool.map(work, items, label)`, where `work` sends through `await pool.call(send)`.

    `rows` counts the whole job, cached rows too. A rerun sends only the rows that failed before, which may all fail
    again on a sound server. So once only a few of `rows` are left, errors that it returns do not count as its death.
    """

    def __init__(self, name: str, concurrency: int, retries: int, rows: int = 0) -> None:
        self.name = name
        self.concurrency = concurrency
        self.retries = retries
        self.spare = min(rows // 20, MOST_ROWS_SPARED)
        self.limit = float(concurrency)
        self._slots_taken = 0
        self._slot_freed = asyncio.Condition()
        self._sending = 0
        self._unfinished = 0
        self._started = time.monotonic()
        self._last_answer: float | None = None
        self._failing: set[object] = set()  # the calls that have failed since the last answer
        self._stopped = asyncio.Event()
        self._error: JudgelabError | None = None

    async def map(self, work: Callable[[In], Awaitable[T]], items: Sequence[In], label: str) -> list[T]:
        """Results in the items' order. After an error of ours, calls in flight finish, and then it is raised."""
        results: dict[int, T] = {}
        queue = enumerate(items)
        self._unfinished = len(items)

        async def worker(delay: float) -> None:
            await asyncio.sleep(delay)
            for index, item in queue:
                if self._error:
                    return
                try:
                    results[index] = await work(item)
                except JudgelabError as error:
                    self._stop(error)
                self._unfinished -= 1
                advance(1)

        with progress(f"{label} ({len(items):,} calls)", len(items)) as advance:
            await asyncio.gather(*(worker(n * STAGGER_SECONDS) for n in range(min(self.concurrency, len(items)))))
        if self._error:
            raise self._error
        return [results[index] for index in range(len(items))]

    async def call(self, send: Callable[[], Awaitable[T]]) -> T:
        """Call `send` until it stops raising Retry. The last Retry is raised when no tries are left."""
        attempts = count()
        while True:
            attempt = next(attempts)
            async with self._slot():
                try:
                    return await self._send(send)
                except Retry as failure:
                    last = failure.last or attempt >= self.retries
                    self._note_failure(attempts, failure, last)
                    if last:
                        raise
                    # The slot is kept meanwhile, so that a wait slows the whole pool.
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._stopped.wait(), failure.pause(attempt))

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[None]:
        async with self._slot_freed:
            await self._slot_freed.wait_for(lambda: self._slots_taken < int(self.limit))
            self._slots_taken += 1
        try:
            yield
        finally:
            self._slots_taken -= 1
            async with self._slot_freed:
                self._slot_freed.notify(int(self.limit) - self._slots_taken)

    async def _send(self, send: Callable[[], Awaitable[T]]) -> T:
        if self._error:
            raise self._error
        self._sending += 1
        try:
            result = await send()
        finally:
            self._sending -= 1
        self._last_answer = time.monotonic()
        self._failing.clear()
        self.limit = min(self.limit + 1 / ANSWERS_A_SLOT, self.concurrency)
        return result

    def _note_failure(self, call: object, failure: Retry, last: bool) -> None:
        self._failing.add(call)
        if (failure.wait or 0) > PATIENCE_WITH_RATE_LIMITS:
            raise RunStopped(f"{self.name} asks for a wait of {failure.wait:.0f} s: {failure.detail}")
        looks_dead = self._looks_dead(failure, last)
        if failure.overload or looks_dead:
            self.limit = max(self.limit - 1, 1)
        # A call that is still out may only be slow.
        if looks_dead and not self._sending:
            raise NotAnswering(f"{self.name} is not answering: {failure.detail}")

    def _looks_dead(self, failure: Retry, last: bool) -> bool:
        patience = PATIENCE if self._last_answer else PATIENCE_AT_FIRST
        if failure.status == "rate_limited":
            patience = PATIENCE_WITH_RATE_LIMITS
        overdue = time.monotonic() - (self._last_answer or self._started) > patience
        if failure.status == "unreachable":
            return overdue or last
        return overdue and len(self._failing) >= CALLS_TO_BLAME_THE_SERVER and self._unfinished > self.spare

    def _stop(self, error: JudgelabError) -> None:
        self._error = self._error or error
        self._stopped.set()


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Return its result. It gets a loop in a thread of its own, since a notebook already runs one in this thread."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(coroutine, context=contextvars.copy_context())
    closed = threading.Event()

    def run() -> None:
        try:
            with runner:
                runner.run(asyncio.wait([task]))
        finally:
            closed.set()

    threading.Thread(target=run, daemon=True).start()
    try:
        # Once Polars is imported, Ctrl-C no longer ends a wait that has no timeout.
        while not closed.wait(WAKE_SECONDS):
            pass
    except KeyboardInterrupt:
        if not task.done():
            loop.call_soon_threadsafe(task.cancel)
        closed.wait(CLEAN_UP_SECONDS)
        raise
    return task.result()
