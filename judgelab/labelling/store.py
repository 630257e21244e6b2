"""The file of people's labels: one JSON object a line, only ever appended to."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from pydantic import AwareDatetime, Field

from judgelab.backups import protect_labels
from judgelab.hashing import digest
from judgelab.labelling.criteria import Criterion, own_scale
from judgelab.labelling.scales import likely_scale
from judgelab.tables.lines import Line, append_lines, read_lines

LABELS_FILE = Path("data/labels.jsonl")
FEWEST_VERDICTS = 8

LABELS = pl.Schema(
    {
        "record_hash": pl.String(),
        "other_hash": pl.String(),
        "metric": pl.String(),
        "value": pl.Float64(),
        "reason": pl.String(),
        "annotator": pl.String(),
        "scale": pl.String(),
    }
)


class Label(Line):
    """For a pair, 1 says that the record of `record_hash` wins, and 0.5 is a tie. No value is unsure, or withdrawn."""

    record_hash: str
    other_hash: str | None = None
    metric: str
    value: float | None = Field(ge=0, le=1)
    scale: str | None = None  # such as "pass/fail" or "1-5". Release 0.1.0 recorded none
    reason: str = ""
    annotator: str
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    imported: bool = False  # from a sheet, and not given in the page
    sheet: str | None = None  # that file's name
    # What was labelled, so that the line can be read when its record is gone.
    question: str = ""
    answer: str = ""
    other_answer: str | None = None

    @property
    def key(self) -> tuple[object, ...]:
        """Of the labels that share it, the latest stands. A pair is the same whichever way round it was shown."""
        return frozenset((self.record_hash, self.other_hash)), self.metric, self.scale, self.annotator


def question_hash(question: str, references: Iterable[str]) -> str:
    """What the review of a question binds to, as its `record_hash`."""
    return digest(question, sorted(references))


def save_labels(labels: Iterable[Label], path: Path) -> None:
    """They are on the disk when this returns."""
    append_lines(labels, path)
    protect_labels(path)


def read_labels(path: Path, asked: Criterion | None = None) -> pl.DataFrame:
    """LABELS: each annotator's latest label of each thing. `value` is null where that was unsure, or withdrawn."""
    labels = latest_labels(path, asked)
    return pl.DataFrame({name: [getattr(label, name) for label in labels] for name in LABELS}, LABELS)


def latest_labels(path: Path, asked: Criterion | None = None) -> list[Label]:
    return list({label.key: label for label in labels_in_order(path, asked)}.values())


def labels_in_order(path: Path, asked: Criterion | None = None) -> list[Label]:
    """By time rather than by line, since a merge of two copies can put the lines in any order."""
    protect_labels(path)
    labels = sorted(read_lines(path, Label), key=lambda label: label.time)
    single = [label for label in labels if label.other_hash is None]
    for metric in {label.metric for label in single if label.scale is None}:
        scales = [label.scale for label in single if label.metric == metric and label.scale]
        scales += [asked.scale] if asked and asked.metric == metric and asked.scale else []
        _infer_scales([label for label in single if label.metric == metric and label.scale is None], scales)
    return labels


def _infer_scales(labels: list[Label], in_use: list[str]) -> None:
    """For one metric's labels from release 0.1.0. Whoever gave many, all at the two ends, was not rating."""
    given = defaultdict[str, list[float]](list)
    for label in labels:
        given[label.annotator] += [] if label.value is None else [label.value]
    judging = {name for name, values in given.items() if len(values) >= FEWEST_VERDICTS and set(values) == {0, 1}}
    rated = {value for name, values in given.items() if name not in judging for value in values}
    metric = labels[0].metric
    rating_scale = likely_scale(metric, rated, dict.fromkeys(in_use))
    for label in labels:
        label.scale = own_scale(metric) if label.annotator in judging else rating_scale
