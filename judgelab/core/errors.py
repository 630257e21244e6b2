"""Errors that reach the user as one message and an exit status, never as a traceback."""

import difflib
import importlib
import io
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType

EXIT_SECONDS = 2.0
BROKEN_PIPE_STATUS = 141  # what a shell reports for SIGPIPE
calls_abandoned = threading.Event()  # a call to the user's code may still be running

_WITHOUT = {"local": "\nWith no model at all, use judge=lexical, generate=lexical and retrieve.method=bm25."}


class JudgelabError(Exception):
    exit_status: int


class InputError(JudgelabError):
    """Bad input or config. The message names the file, the row and the cause."""

    exit_status = 2


class RunStopped(JudgelabError):
    """The run cannot go on, or left too many rows unscored. What finished is kept."""

    exit_status = 3


@contextmanager
def clear_errors() -> Iterator[None]:
    """End the process with one message and the right exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal that lacks a character must not fail a run
    try:
        yield
    except JudgelabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except BrokenPipeError:  # the reader has had enough, as in `judgelab compare | head`
        sys.exit(BROKEN_PIPE_STATUS)
    except (KeyboardInterrupt, OSError) as error:
        file = getattr(error, "filename", None)
        cause = f"{file}: {error.strerror}" if file and isinstance(error, OSError) else str(error) or "interrupted"
        print(f"Stopped: {cause}. What finished is kept for the next run.", file=sys.stderr)
        sys.exit(RunStopped.exit_status)


@contextmanager
def whole_process() -> Iterator[None]:
    """`clear_errors` around a whole program. Python would wait for ever for the threads of a call that hangs."""
    try:
        with clear_errors():
            yield
    finally:
        end = sys.exception()
        _flush_output()
        if calls_abandoned.is_set():
            code = end.code if isinstance(end, SystemExit) else end
            timer = threading.Timer(EXIT_SECONDS, os._exit, [code if isinstance(code, int) else int(code is not None)])
            timer.daemon = True
            timer.start()


def _flush_output() -> None:
    """Python reports output that it cannot write as it exits. If the pipe was closed, that is no error."""
    try:
        print(end="", flush=True)
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or lists them all when none is near."""
    choices = sorted(choices)
    nearest = difflib.get_close_matches(word, choices, n=1, cutoff=0.5)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that an optional extra provides."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the {extra!r} extra ({error.name} is not installed). "
            f'In a clone of judgelab, run: pip install ".[{extra}]"' + _WITHOUT.get(extra, "")
        ) from None
