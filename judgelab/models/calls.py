"""The one path of every paid call: look in the cache, send what is missing through a pool, and store each result."""

import asyncio
import concurrent.futures
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager, nullcontext, suppress
from itertools import count
from typing import Any, Generic, TypeVar

from judgelab.core.errors import JudgelabError, RunStopped
from judgelab.core.progress import progress
from judgelab.models.cache import PaidCalls
from judgelab.models.endpoint.retry import Retry
from judgelab.models.endpoint.spend import Usage, current_meter

_In = TypeVar("_In")
_Out = TypeVar("_Out")
NOT_SENT = "Not sent: this is a dry run."
# Calls that start together also end together, and then each waits while all the others are read.
STAGGER_SECONDS = 0.002
# An overload lowers the concurrency by one, and this many successes raise it again.
SUCCESSES_PER_SLOT = 8
# Fewer failing calls than this may be the rows' own fault.
CALLS_TO_BLAME_THE_SERVER = 4
MOST_ROWS_SPARED = 100
# How long nothing but failures may come back, in seconds.
PATIENCE_AT_FIRST = 3.0
PATIENCE = 60.0
PATIENCE_WITH_RATE_LIMITS = 300.0
CLEAN_UP_SECONDS = 2.0
WAKE_SECONDS = 0.1


class Service(ABC, Generic[_In, _Out]):
    """Something that is called at a cost: a chat model, an embedding model, or the user's application or judge.

    `label` names the work in progress bars and on the meter, and `model` names its results in the cache.
    """

    batch_size = 1  # items per call
    connection: Any  # what `connect` opened

    def __init__(self, label: str, model: str, pool: "Pool", cached: bool) -> None:
        self.label, self.model, self.pool = label, model, pool
        self.cache = PaidCalls() if cached else None
        self.meter = current_meter()

    @abstractmethod
    def connect(self) -> AbstractAsyncContextManager[Any]:
        """Called in the caller's own thread, and only if there is something to send."""

    @abstractmethod
    async def fetch(self, batch: list[_In]) -> Sequence[_Out]:
        """One result per item. Send through `self.pool.call`, within `self.meter.reserving`."""

    @abstractmethod
    def encode(self, result: _Out) -> bytes | None:
        """None for a failure, which is not cached."""

    @abstractmethod
    def decode(self, stored: bytes, item: _In) -> _Out | None:
        """None if the call must be made again."""

    def estimate(self, batch: list[_In]) -> Usage:
        """What the call would cost, for a dry run."""
        return Usage(paid_calls=1)

    def exclusive(self) -> AbstractContextManager[object]:
        """Held while calls are sent, if processes that share the cache must take turns."""
        return nullcontext()

    def results(self, keys: Sequence[str], items: Sequence[_In]) -> tuple[dict[str, _Out], set[str]]:
        """The result for each key, and the keys that were not cached. In a dry run those have no result."""
        distinct = dict(zip(keys, items, strict=True))
        found, missing = self._look_up(distinct)
        if self.meter.dry_run:
            sent = {key: item for key, item in missing.items() if self.meter.plan(key)}
            for batch in self._batches(sent):
                self.meter.add(self.label, self.estimate(list(batch.values())))
        elif sent := missing:
            with self.exclusive() if self.cache else nullcontext():
                stored_meanwhile, missing = self._look_up(missing)
                found |= stored_meanwhile
                if sent := missing:
                    found |= run_blocking(self._fetch_all(self.connect(), missing, len(distinct)))
        self.meter.add(self.label, Usage(cached_calls=math.ceil((len(keys) - len(sent)) / self.batch_size)))
        return found, set(missing)

    def _look_up(self, items: Mapping[str, _In]) -> tuple[dict[str, _Out], dict[str, _In]]:
        stored = self.cache.get(list(items)) if self.cache else {}
        decoded = {key: self.decode(value, items[key]) for key, value in stored.items()}
        found = {key: result for key, result in decoded.items() if result is not None}
        return found, {key: item for key, item in items.items() if key not in found}

    def _batches(self, items: Mapping[str, _In]) -> list[dict[str, _In]]:
        pairs = list(items.items())
        return [dict(pairs[start : start + self.batch_size]) for start in range(0, len(pairs), self.batch_size)]

    async def _fetch_all(
        self, connection: AbstractAsyncContextManager[Any], items: Mapping[str, _In], rows: int
    ) -> dict[str, _Out]:
        """Each result is stored as it arrives, so that a killed run repeats only the calls in flight."""
        results = {}

        async def fetch_and_store(batch: dict[str, _In]) -> None:
            for key, result in zip(batch, await self.fetch(list(batch.values())), strict=True):
                results[key] = result
                if self.cache and (value := self.encode(result)) is not None:
                    self.cache.put(self.model, {key: value})

        async with connection as self.connection:
            await self.pool.run(fetch_and_store, self._batches(items), self.label, rows // self.batch_size)
        return results


class NotAnswering(RunStopped):
    pass


class Pool:
    """Concurrent calls to one server: retried, slowed when it is overloaded, and stopped when it is dead."""

    def __init__(self, name: str, concurrency: int, retries: int) -> None:
        self.name, self.concurrency, self.retries = name, concurrency, retries
        self.limit = float(concurrency)
        self._slots_taken = 0
        self._slot_freed = asyncio.Condition()
        self._in_flight = 0
        self._last_success: float | None = None
        self._failing: set[object] = set()  # the calls that have failed since the last success
        self._stopped = asyncio.Event()
        self._error: JudgelabError | None = None

    async def run(self, work: Callable[[_In], Awaitable[None]], items: Sequence[_In], label: str, rows: int) -> None:
        """Do `work`, which sends through `call`, for each item. After an error, calls in flight finish first.

        `rows` counts the whole job, cached rows too. A rerun sends only the rows that failed before, which may all
        fail again on a healthy server. So once only a few of `rows` are left, errors do not count as an outage.
        """
        self._started = time.monotonic()
        self._unfinished, self._spared = len(items), min(rows // 20, MOST_ROWS_SPARED)
        queue = iter(items)

        async def worker(delay: float) -> None:
            await asyncio.sleep(delay)
            for item in queue:
                if self._error:
                    return
                try:
                    await work(item)
                except JudgelabError as error:
                    self._error = self._error or error
                    self._stopped.set()
                self._unfinished -= 1
                advance(1)

        with progress(f"{label} ({len(items):,} calls)", len(items)) as advance:
            await asyncio.gather(*(worker(n * STAGGER_SECONDS) for n in range(min(self.concurrency, len(items)))))
        if self._error:
            raise self._error

    async def call(self, send: Callable[[], Awaitable[_Out]]) -> _Out:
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

    async def _send(self, send: Callable[[], Awaitable[_Out]]) -> _Out:
        if self._error:
            raise self._error
        self._in_flight += 1
        try:
            result = await send()
        finally:
            self._in_flight -= 1
        self._last_success = time.monotonic()
        self._failing.clear()
        self.limit = min(self.limit + 1 / SUCCESSES_PER_SLOT, self.concurrency)
        return result

    def _note_failure(self, call: object, failure: Retry, last: bool) -> None:
        self._failing.add(call)
        if (failure.wait or 0) > PATIENCE_WITH_RATE_LIMITS:
            raise RunStopped(f"{self.name} asks for a wait of {failure.wait:.0f} s: {failure.detail}")
        looks_dead = self._looks_dead(failure, last)
        if failure.overload or looks_dead:
            self.limit = max(self.limit - 1, 1)
        if looks_dead and not self._in_flight:  # a call in flight may only be slow
            raise NotAnswering(f"{self.name} is not answering: {failure.detail}")

    def _looks_dead(self, failure: Retry, last: bool) -> bool:
        patience = PATIENCE if self._last_success else PATIENCE_AT_FIRST
        if failure.status == "rate_limited":
            patience = PATIENCE_WITH_RATE_LIMITS
        overdue = time.monotonic() - (self._last_success or self._started) > patience
        if failure.status == "unreachable":
            return overdue or last
        return overdue and len(self._failing) >= CALLS_TO_BLAME_THE_SERVER and self._unfinished > self._spared


def start_event_loop() -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    """A loop in a daemon thread. Once it is stopped, it cancels its tasks, waits for them, and ends the thread."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop):
            loop.run_forever()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    return loop, thread


def run_blocking(coroutine: Coroutine[Any, Any, _Out]) -> _Out:
    """Return its result. It gets a loop of its own, since a notebook already runs one in this thread."""
    loop, thread = start_event_loop()
    future = asyncio.run_coroutine_threadsafe(coroutine, loop)  # the task inherits this thread's context variables
    try:
        # Once Polars is imported, Ctrl-C no longer ends a wait that has no timeout.
        while not concurrent.futures.wait([future], WAKE_SECONDS).done:
            pass
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join(CLEAN_UP_SECONDS)
    return future.result()
