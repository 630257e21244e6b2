"""The file of people's labels: one JSON object a line, only ever appended to."""

import codecs
import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from judgelab.errors import InputError
from judgelab.hashing import digest
from judgelab.progress import say_once

FORMAT = 1
LABELS_FILE = Path("data/labels.jsonl")
QUESTION_METRIC = "question"

LABELS = pl.Schema(
    {
        "record_hash": pl.String(),
        "other_hash": pl.String(),
        "metric": pl.String(),
        "value": pl.Float64(),
        "reason": pl.String(),
        "annotator": pl.String(),
    }
)


class Label(BaseModel):
    """For a pair, 1 says that the record of `record_hash` wins, and 0.5 is a tie. No value is unsure, or withdrawn."""

    format: int = Field(FORMAT, le=FORMAT)
    record_hash: str
    other_hash: str | None = None
    metric: str
    value: float | None = Field(ge=0, le=1)
    reason: str = ""
    annotator: str
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    imported: bool = False  # from a sheet, and not given in the page
    # What was labelled, so that the line can be read when its record is gone.
    question: str = ""
    answer: str = ""
    other_answer: str | None = None

    @property
    def key(self) -> tuple[object, ...]:
        """Of the labels that share it, the latest stands. A pair is the same whichever way round it was shown."""
        return frozenset((self.record_hash, self.other_hash)), self.metric, self.annotator


def question_hash(question: str, references: Iterable[str]) -> str:
    """What the review of a question binds to, as its `record_hash`."""
    return digest(question, sorted(references))


def append_labels(labels: Iterable[Label], path: Path) -> None:
    """The labels are on the disk when this returns. If it raises OSError, it is safe to append them again."""
    lines = b"".join(label.model_dump_json().encode() + b"\n" for label in labels)
    if not lines:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")), path.open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a crash or a full disk cut the last line short
                lines = b"\n" + lines
        file.write(lines)
        file.flush()
        os.fsync(file.fileno())


def read_labels(path: Path) -> pl.DataFrame:
    """LABELS: each annotator's latest label of each thing. `value` is null where that was unsure, or withdrawn."""
    labels = latest_labels(path)
    return pl.DataFrame({name: [getattr(label, name) for label in labels] for name in LABELS}, LABELS)


def latest_labels(path: Path) -> list[Label]:
    return list({label.key: label for label in labels_in_order(path)}.values())


def labels_in_order(path: Path) -> list[Label]:
    """By time rather than by line, since a merge of two copies can put the lines in any order."""
    return sorted(_labels(path), key=lambda label: label.time) if path.exists() else []


def _labels(path: Path) -> Iterator[Label]:
    for number, raw in enumerate(path.read_bytes().removeprefix(codecs.BOM_UTF8).split(b"\n"), start=1):
        if not (line := raw.strip(b"\0\r\t ")):  # a power cut can leave zeros
            continue
        try:
            yield Label.model_validate_json(line)
        except ValidationError as error:
            if "EOF while parsing" not in error.errors()[0]["msg"]:
                raise InputError(f"{path}, line {number}: {_cause(error)}.") from None
            say_once(f"{path}, line {number} was cut short while it was being saved, and is left out.")


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["loc"] == ("format",) and first["type"] == "less_than_equal":
        return f"this label has format {first['input']}, from a newer judgelab. Upgrade judgelab to read it"
    if first["type"] == "json_invalid":
        return "this is not valid JSON. If a merge left its markers here, keep the lines of both sides"
    return ": ".join([*map(str, first["loc"]), first["msg"]])
