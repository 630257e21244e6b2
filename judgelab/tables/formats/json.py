"""JSON and JSON Lines files."""

import json
from collections.abc import Iterator
from pathlib import Path

from judgelab.core.errors import InputError
from judgelab.tables.files import DEEP_NESTING, open_text
from judgelab.tables.objects import Numbered, object_batches
from judgelab.tables.registry import TableFormat
from judgelab.tables.table import Table

_DECODER = json.JSONDecoder(strict=False)
_BLOCK = 2**20  # characters
_skip_space = json.decoder.WHITESPACE.match  # type: ignore[attr-defined]


def json_values(path: Path) -> Iterator[Numbered]:
    """Each top-level value, with the line on which it starts: one for JSON, and one a line for JSON Lines."""
    line = 1
    with open_text(path) as file:
        while text := file.read(_BLOCK) + file.readline():
            previous = end = 0
            while (start := _skip_space(text, end).end()) < len(text):
                line += text.count("\n", previous, start)
                try:
                    value, end = _DECODER.raw_decode(text, previous := start)
                except (ValueError, RecursionError) as error:
                    if not (rest := file.read()):
                        raise _invalid(path, line, start, error) from None
                    text += rest  # the value may simply continue past this block
                else:
                    yield line, value
            line += text.count("\n", previous)


def _invalid(path: Path, line: int, start: int, error: Exception) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        further = error.doc.count("\n", start, error.pos)
        within = f" The value starts on line {line}." if further else ""
        return InputError(f"{path}, line {line + further}: not valid JSON ({error.msg}: column {error.colno}).{within}")
    cause = DEEP_NESTING if isinstance(error, RecursionError) else "a number has too many digits. Put it in quotes"
    return InputError(f"{path}, line {line}: {cause}.")


def read_json(path: Path) -> Iterator[Table]:
    return object_batches(str(path), json_values(path), "line")


FORMATS = [TableFormat([".json", ".jsonl", ".ndjson"], read_json)]
