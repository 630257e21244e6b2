"""Finding what to label in a run or in a user's table, and finding the records that labels were given to."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from judgelab.analysis.run import Run
from judgelab.core.backups import back_up_plan, restore_plan
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.paths import DATA, RECORDS_FILE, last_run
from judgelab.core.progress import say
from judgelab.core.statuses import NO_FAILURE, OK
from judgelab.graders.base import Record, as_records, hashes_of
from judgelab.labelling.criteria import QUESTION_METRIC, Criterion, on_one_scale
from judgelab.labelling.store import question_hash, read_labels
from judgelab.labelling.task import Task
from judgelab.tables.parquet import scan_table
from judgelab.tables.questions import read_questions
from judgelab.tables.reader import open_table
from judgelab.tables.records import read_records


def find_table(place: Path | None, name: str) -> tuple[Path, Run]:
    """The file to label, and its run: by default the last one. A user's own file has a run with no tables."""
    if place and not place.is_dir():
        return place, Run({})
    for folder in (place, place / DATA) if place else (last_run(),):
        if name in (run := Run.in_folder(folder)):
            return folder / f"{name}.parquet", run
    missing = f"{place or DATA}/{name}.parquet"
    raise InputError(f"{missing} does not exist, or is not judgelab's. Run the study first, or name a table to label.")


def open_task(
    criterion: Criterion, path: Path, run: Run, columns: Mapping[str, str] = {}, sample: Path | None = None
) -> Task:
    """A run's answers are chosen by the plan in `sample`, or else by one in its folder."""
    if criterion.metric == QUESTION_METRIC:
        return _questions_task(criterion, path, run, columns)
    table = run["records"] if run.folder else read_records(path, columns)
    records = as_records(table)
    table = table.with_columns(hashes_of(records))
    rows = zip(table["record_hash"], records, table["status"], strict=True)
    answered = {key: record for key, record, status in rows if status == OK}
    sample = run.folder and (sample or run.folder / "sample.csv")
    chosen = _sampled(sample, table) if sample else _marked(path, table)
    return Task(criterion, path, run, table, answered, chosen & answered.keys(), sample)


def _questions_task(criterion: Criterion, path: Path, run: Run, columns: Mapping[str, str]) -> Task:
    """Each question is shown as a record whose contexts are its gold passages."""
    table = run["questions"] if run.folder else read_questions(path, columns=columns)
    texts = dict(run["documents"]["doc_id", "text"].rows()) if "documents" in run else {}
    records = []
    for row in table.iter_rows(named=True):
        spans = [span.values() for span in row["gold_spans"]] or [(key, None, None) for key in row["gold_doc_ids"]]
        gold = tuple(f"{doc_id}\n{texts[doc_id][start:end]}" for doc_id, start, end in spans if doc_id in texts)
        references, history = tuple(row["references"]), tuple(row.get("history", ()))
        records.append(Record(row["question"], "", gold, references, history, answerable=row["answerable"]))
    hashes = [question_hash(record.question, record.references) for record in records]
    table = table.with_columns(pl.Series("record_hash", hashes, pl.String))
    return Task(criterion, path, run, table, dict(zip(hashes, records, strict=True)), _marked(path, table))


def only_unscored(task: Task) -> Task:
    failed, metric = task.scores.filter(~pl.col("status").is_in(NO_FAILURE)), task.criterion.metric
    if not (chosen := task.records.keys() & failed["record_hash"]):
        raise InputError(f"No answer in {task.path} was left without a score on {metric} by a judge of ours.")
    return replace(task, chosen=chosen)


def _marked(path: Path, table: pl.DataFrame) -> set[str]:
    hashes = table["record_hash"]
    return set(hashes.filter(open_table(path).labels("chosen")) if "chosen" in table.columns else hashes)


def _sampled(path: Path, table: pl.DataFrame) -> set[str]:
    restore_plan(path)
    if not path.exists():
        return set(table["record_hash"])
    sample = open_table(path)
    chosen = set(sample.names("record_hash").filter(sample.labels("chosen")))
    if gone := len(chosen.difference(table["record_hash"])):
        changed = f"{gone:,} of the {len(chosen):,} answers chosen in {path} have changed since"
        say(f"{changed}. Run `judgelab sample` again.")
    back_up_plan(path)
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
