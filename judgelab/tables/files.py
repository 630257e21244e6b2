"""Reading text files with errors that name them, the limits on input, and our own JSON Lines logs."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, Field, ValidationError

from judgelab.core.disk import append_safely
from judgelab.core.errors import InputError
from judgelab.core.progress import say_once

NOT_UTF8 = 'is not UTF-8 text. Save it again as UTF-8 (in Excel, choose "CSV UTF-8", or keep it as .xlsx).'
MAX_CELL = 20_000_000  # bytes: several times the longest prompt that a model takes
MAX_DEPTH = 100
MAX_ROWS = 20_000_000
MAX_COLUMNS = 16_384  # as in Excel
LONG_CELL = f"a cell is longer than the limit of {MAX_CELL // 10**6} MB"
DEEP_NESTING = f"values are nested more than {MAX_DEPTH} deep, which is the limit"
MANY_ROWS = f"there are more than {MAX_ROWS:,} rows, which is the limit; split the file"
MANY_COLUMNS = f"there are more than {MAX_COLUMNS:,} columns, which is the limit"
_CONTAINERS = {list, tuple, dict}
FORMAT = 1


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} {NOT_UTF8}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read().strip()


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if _CONTAINERS.isdisjoint(map(type, level)):
            return False
        inner = (item.values() if type(item) is dict else item for item in level if type(item) in _CONTAINERS)
        level = list(chain.from_iterable(inner))
    return True


class Line(BaseModel):
    format: int = Field(FORMAT, le=FORMAT)


AnyLine = TypeVar("AnyLine", bound=Line)


def read_lines(path: Path, kind: type[AnyLine]) -> list[AnyLine]:
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8) if path.exists() else b""
    lines = []
    for number, raw in enumerate(content.split(b"\n"), start=1):
        if not (line := raw.strip(b"\0\r\t ")):  # a power cut can leave zeros
            continue
        try:
            lines.append(kind.model_validate_json(line))
        except ValidationError as error:
            if "EOF while parsing" not in error.errors()[0]["msg"]:
                raise InputError(f"{path}, line {number}: {_cause(error)}.") from None
            say_once(f"{path}, line {number} was cut short while it was being saved, and is left out.")
    return lines


def as_lines(lines: Iterable[Line]) -> bytes:
    return "".join(f"{line.model_dump_json()}\n" for line in lines).encode()


def append_lines(lines: Iterable[Line], path: Path) -> None:
    """The lines are on the disk when this returns. If it raises OSError, it is safe to append them again."""
    if content := as_lines(lines):
        append_safely(path, content)


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["loc"] == ("format",) and first["type"] == "less_than_equal":
        return f"it has format {first['input']}, from a newer judgelab. Upgrade judgelab to read it"
    if first["type"] == "json_invalid":
        return "this is not valid JSON. If a merge left its markers here, keep the lines of both sides"
    return ": ".join([*map(str, first["loc"]), first["msg"]])
