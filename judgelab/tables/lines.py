"""Files that are kept in git, with one JSON object a line."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError

from judgelab.errors import InputError
from judgelab.tables.files import open_text

FORMAT = 1


class Line(BaseModel):
    format: int = Field(FORMAT, le=FORMAT)


AnyLine = TypeVar("AnyLine", bound=Line)


def read_lines(path: Path, kind: type[AnyLine]) -> list[AnyLine]:
    if not path.exists():
        return []
    with open_text(path) as file:
        return [_parsed(line, kind, f"{path}, line {number}") for number, line in enumerate(file, 1) if line.strip()]


def as_lines(lines: Iterable[Line]) -> bytes:
    return "".join(f"{line.model_dump_json(exclude_none=True)}\n" for line in lines).encode()


def _parsed(line: str, kind: type[AnyLine], place: str) -> AnyLine:
    try:
        return kind.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
    if first["type"] == "json_invalid":
        raise InputError(f"{place} is not valid JSON. If a merge left its markers here, keep the lines of both sides.")
    if first["loc"] == ("format",):
        raise InputError(f"{place} has format {first['input']}, from a newer judgelab. Upgrade judgelab to read it.")
    raise InputError(f"{': '.join([place, *map(str, first['loc']), first['msg']])}.")
