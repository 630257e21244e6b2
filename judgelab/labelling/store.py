"""The file of people's labels: one JSON object a line, only ever appended to."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from pydantic import AwareDatetime, Field

from judgelab.hashing import digest
from judgelab.tables.lines import Line, read_lines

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


class Label(Line):
    """For a pair, 1 says that the record of `record_hash` wins, and 0.5 is a tie. No value is unsure, or withdrawn."""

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


def read_labels(path: Path) -> pl.DataFrame:
    """LABELS: each annotator's latest label of each thing. `value` is null where that was unsure, or withdrawn."""
    labels = latest_labels(path)
    return pl.DataFrame({name: [getattr(label, name) for label in labels] for name in LABELS}, LABELS)


def latest_labels(path: Path) -> list[Label]:
    return list({label.key: label for label in labels_in_order(path)}.values())


def labels_in_order(path: Path) -> list[Label]:
    """By time rather than by line, since a merge of two copies can put the lines in any order."""
    return sorted(read_lines(path, Label), key=lambda label: label.time)
