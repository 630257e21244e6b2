"""Running a coroutine from ordinary code."""

import asyncio
import contextvars
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

CLEAN_UP_SECONDS = 2.0
WAKE_SECONDS = 0.1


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
