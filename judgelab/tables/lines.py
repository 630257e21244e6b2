"""Files that are kept in git, with one JSON object a line."""

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError

from judgelab.disk import append_safely
from judgelab.errors import InputError
from judgelab.progress import say_once

FORMAT = 1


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
