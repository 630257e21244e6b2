"""The records or questions to label: those of a study, of a folder of results, or of a user's table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from judgelab.core.backups import restore_plan
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.paths import DATA, RECORDS_FILE, last_run
from judgelab.core.progress import say
from judgelab.core.statuses import NO_FAILURE, OK
from judgelab.graders.base import Record, as_records, hashes_of
from judgelab.labelling.criteria import QUESTION_METRIC, on_one_scale
from judgelab.labelling.store import question_hash, read_labels
from judgelab.tables.dialects import ONE_REFERENCE
from judgelab.tables.parquet import is_ours, scan_table
from judgelab.tables.questions import read_questions
from judgelab.tables.reader import open_table
from judgelab.tables.records import read_records
from judgelab.tables.schemas import SCORES


@dataclass(frozen=True)
class RecordSource:
    path: Path
    table: pl.DataFrame  # in our columns, with `record_hash`
    records: dict[str, Record]  # by hash; what has no answer is left out
    chosen: set[str]
    folder: Path | None  # of judgelab's own tables; None for a user's file
    sample: Path | None = None  # the plan that chose among a folder's records

    def scores(self, metric: str) -> pl.DataFrame:
        """The judges' scores of these records; none for a user's file."""
        path = self.folder and self.folder / "scores.parquet"
        return scan_table(path).filter(metric=metric).collect() if path and path.exists() else SCORES.to_frame()

    def beside(self, name: str) -> pl.DataFrame | None:
        """Another table of the same run."""
        path = self.folder and self.folder / f"{name}.parquet"
        return scan_table(path).collect() if path and is_ours(path) else None

    def as_given(self) -> pl.DataFrame:
        """The same rows as `table`, in the user's own columns."""
        if self.folder:
            return self.table.drop("truth", strict=False)
        given = open_table(self.path)
        return pl.DataFrame(
            [raw if self._is_text(raw, typed) else typed for raw, typed in zip(given.frame, given.typed(), strict=True)]
        )

    def _is_text(self, raw: pl.Series, typed: pl.Series) -> bool:
        """Text stays as it was written, even an answer such as 50% that could be read as a number."""
        is_said = any(raw.equals(self.table[name]) for name in ("question", "answer") if name in self.table.columns)
        return raw.dtype == pl.String and (typed.dtype == pl.String or is_said or raw.name in ONE_REFERENCE)


def open_records(place: Path | None, columns: Mapping[str, str] = {}, sample: Path | None = None) -> RecordSource:
    path, folder = _locate(place, "records.parquet")
    table = pl.read_parquet(path, glob=False) if folder else read_records(path, columns)
    records = as_records(table)
    table = table.with_columns(hashes_of(records))
    rows = zip(table["record_hash"], records, table["status"], strict=True)
    answered = {key: record for key, record, status in rows if status == OK}
    sample = folder and (sample or folder / "sample.csv")
    chosen = _sampled(sample, table) if sample else _marked(path, table)
    return RecordSource(path, table, answered, chosen & answered.keys(), folder, sample)


def open_questions(place: Path | None, columns: Mapping[str, str] = {}) -> RecordSource:
    path, folder = _locate(place, "questions.parquet")
    table = pl.read_parquet(path, glob=False) if folder else read_questions(path, columns=columns)
    documents: dict[str, str] = {}
    if folder and (folder / "documents.parquet").exists():
        documents = dict(pl.read_parquet(folder / "documents.parquet", columns=["doc_id", "text"], glob=False).rows())
    records = [
        Record(
            row["question"],
            answer="",
            contexts=_gold_passages(row["gold_spans"] or [{"doc_id": key} for key in row["gold_doc_ids"]], documents),
            references=tuple(row["references"]),
            history=tuple(row.get("history", ())),
            answerable=row["answerable"],
        )
        for row in table.iter_rows(named=True)
    ]
    hashes = [question_hash(record.question, record.references) for record in records]
    table = table.with_columns(pl.Series("record_hash", hashes, pl.String))
    return RecordSource(path, table, dict(zip(hashes, records, strict=True)), _marked(path, table), folder)


def only_unscored(source: RecordSource, metric: str) -> RecordSource:
    failed = source.scores(metric).filter(~pl.col("status").is_in(NO_FAILURE))
    if not (chosen := source.records.keys() & failed["record_hash"]):
        raise InputError(f"No answer in {source.path} was left without a score on {metric} by a judge of ours.")
    return replace(source, chosen=chosen)


def primary_metric(source: RecordSource) -> str:
    """The one that the results beside the records were ranked by, or else correctness."""
    board = source.beside("leaderboard")
    return "correctness" if board is None else str(board["metric"][0])


def _locate(place: Path | None, name: str) -> tuple[Path, Path | None]:
    if place and not place.is_dir():
        return place, None
    for folder in (place, place / DATA) if place else (last_run(),):
        if is_ours(folder / name):
            return folder / name, folder
    raise InputError(
        f"{place or DATA}/{name} does not exist, or is not judgelab's. Run the study first, or name a table to label."
    )


def _gold_passages(spans: list[dict[str, Any]], documents: dict[str, str]) -> tuple[str, ...]:
    known = (span for span in spans if span["doc_id"] in documents)
    return tuple(
        f"{span['doc_id']}\n{documents[span['doc_id']][span.get('start') : span.get('end')]}" for span in known
    )


def _marked(path: Path, table: pl.DataFrame) -> set[str]:
    hashes = table["record_hash"]
    return set(hashes.filter(open_table(path).labels("chosen")) if "chosen" in table.columns else hashes)


def _sampled(path: Path, table: pl.DataFrame) -> set[str]:
    present = set(table["record_hash"])
    restore_plan(path)
    if not path.exists():
        return present
    sample = open_table(path)
    chosen = set(sample.names("record_hash").filter(sample.labels("chosen")))
    if gone := len(chosen - present):
        say(
            f"{gone:,} of the {len(chosen):,} answers chosen in {path} have changed since. Run `judgelab sample` again."
        )
    return chosen


def rated_records(metric: str, labels_file: Path, prefer_own_scale: bool = False) -> pl.DataFrame:
    """With the annotators' median in a column named `human`."""
    labels = _of_single_answers(labels_file).drop_nulls("value")
    if metric not in labels["metric"]:
        raise InputError(f"{labels_file} has no labels of {metric!r}. {did_you_mean(metric, set(labels['metric']))}")
    labels = on_one_scale(labels.filter(metric=metric), prefer_own_scale)
    return _with_records(labels.group_by("record_hash").agg(human=pl.median("value")), labels_file)


def remarked_records(labels_file: Path) -> pl.DataFrame:
    """With all the reasons that were given in a column named `reason`."""
    said = _of_single_answers(labels_file).group_by("record_hash").agg(pl.col("reason").str.join("\n"))
    return _with_records(said, labels_file)


def _of_single_answers(labels_file: Path) -> pl.DataFrame:
    labels = read_labels(labels_file).filter(pl.col("other_hash").is_null(), pl.col("metric") != QUESTION_METRIC)
    if labels.is_empty():
        raise InputError(f"{labels_file} has no labels of single answers. Name a table, or run `judgelab label`.")
    return labels


def _with_records(said: pl.DataFrame, labels_file: Path) -> pl.DataFrame:
    if not RECORDS_FILE.exists():
        raise InputError(f"There is no {RECORDS_FILE} yet. Run `dvc repro`, or name a table.")
    table = scan_table(RECORDS_FILE).drop("truth", *said.columns, strict=False).collect()
    table = table.with_columns(hashes_of(as_records(table))).unique("record_hash", keep="first", maintain_order=True)
    joined = table.join(said, on="record_hash", maintain_order="left")
    if joined.is_empty():
        raise InputError(f"None of the answers in {labels_file} is in {RECORDS_FILE}. Name the table that has them.")
    if gone := said.height - joined.height:
        say(f"{gone:,} labelled answers are not in {RECORDS_FILE}, and are left out.")
    return joined
