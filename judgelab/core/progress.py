"""Notes and progress bars, on standard error so that results can be piped."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

QUIET_SECONDS = 1.0
LOG_EVERY_SECONDS = 15.0

_step: ContextVar[Callable[[float], None] | None] = ContextVar("step", default=None)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@cache
def say_once(message: str) -> None:
    say(message)


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. Work that outlasts a second gets a bar on a terminal, and plain lines in a log."""
    if advance_step := _step.get():
        yield lambda amount: advance_step(amount / (total or 1))
        return

    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, speed_estimate_period=120)
    task = bar.add_task(label, total=total)
    next_shown = time.monotonic() + QUIET_SECONDS

    def advance(amount: float) -> None:
        nonlocal next_shown
        bar.advance(task, amount)
        if time.monotonic() < next_shown:
            return
        if console.is_terminal:
            bar.start()
        elif left := bar.tasks[0].time_remaining:
            say(f"{label}: {bar.tasks[0].percentage:.0f}%, about {left:.0f} s left")
            next_shown = time.monotonic() + LOG_EVERY_SECONDS

    try:
        yield advance
    finally:
        bar.live.stop()


@contextmanager
def step(advance: Callable[[float], None], amount: float) -> Iterator[None]:
    """The block is `amount` of a longer task. Progress within it moves that task's bar, and shows none of its own."""
    left = amount

    def advance_by_share(share: float) -> None:
        nonlocal left
        done = min(share * amount, left)
        left -= done
        advance(done)

    token = _step.set(advance_by_share)
    try:
        yield
    finally:
        _step.reset(token)
    advance(left)
