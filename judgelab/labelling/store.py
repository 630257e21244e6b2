"""The file of people's labels: one JSON object a line, only ever appended to."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from pydantic import AwareDatetime, Field

from judgelab.core.backups import protect_labels
from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.core.progress import say
from judgelab.core.settings import Settings
from judgelab.graders.base import PASS_MARK
from judgelab.labelling.criteria import QUESTION_METRIC, Criterion, likely_scale, own_scale
from judgelab.tables.files import Line, append_lines, read_lines
from judgelab.tables.schemas import LABELS

LABELS_FILE = Path("data/labels.jsonl")
FEWEST_VERDICTS = 8


class LabelsSettings(Settings):
    file: str = "data/labels.jsonl"
    sample: str = "data/sample.csv"
    columns: dict[str, str] = Field(default_factory=dict)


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
    """For one metric's labels from release 0.1.0. Many labels, all 0 or 1, are taken for pass or fail, not ratings."""
    given = defaultdict[str, list[float]](list)
    for label in labels:
        given[label.annotator] += [] if label.value is None else [label.value]
    judging = {name for name, values in given.items() if len(values) >= FEWEST_VERDICTS and set(values) == {0, 1}}
    rated = {value for name, values in given.items() if name not in judging for value in values}
    metric = labels[0].metric
    rating_scale = likely_scale(metric, rated, dict.fromkeys(in_use))
    for label in labels:
        label.scale = own_scale(metric) if label.annotator in judging else rating_scale


def labelled_battles(records: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Each label with `score_a` and the systems. `records` has `record_hash`, and its texts come along."""
    key = ("question_id", "trial")
    side_a = records.select("record_hash", *key, "question", model_a="system", answer_a="answer")
    side_b = records.select(*key, other_hash="record_hash", model_b="system", answer_b="answer")
    battles = labels.drop_nulls(["other_hash", "value"]).join(side_a, on="record_hash")
    return battles.join(side_b, on=["other_hash", *key]).rename({"value": "score_a"}).sort(pl.all())


def rejected_questions(path: Path) -> list[str]:
    """The hashes of the questions that most reviewers rejected. A review lapses when its question is edited."""
    votes = read_labels(path).filter(metric=QUESTION_METRIC).group_by("record_hash").agg(pl.mean("value"))
    return sorted(votes.filter(pl.col("value") < PASS_MARK)["record_hash"])


def drop_rejected(questions: pl.DataFrame, rejected: Collection[str]) -> pl.DataFrame:
    if not rejected or questions.is_empty():
        return questions
    kept = questions.filter([question_hash(*row) not in rejected for row in questions["question", "references"].rows()])
    if kept.is_empty():
        raise InputError("Reviewers rejected every question, so there is nothing to run. Write or name another set.")
    if len(kept) < len(questions):
        say(f"Questions left out because reviewers rejected them: {len(questions) - len(kept):,}.")
    return kept
