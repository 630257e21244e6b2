"""Errors that reach the user as one message and an exit status, never as a traceback."""

import difflib
import importlib
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType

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
    except (KeyboardInterrupt, OSError) as error:
        print(f"Stopped: {str(error) or 'interrupted'}. What finished is kept for the next run.", file=sys.stderr)
        sys.exit(RunStopped.exit_status)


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
