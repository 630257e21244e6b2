"""The command that collects labels from people."""

import shlex
from contextlib import chdir, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from judgelab.cli.options import Columns, column_map
from judgelab.core.errors import InputError
from judgelab.core.paths import DATA, PARAMS, is_study, study_of
from judgelab.core.printing import listed
from judgelab.core.progress import say

if TYPE_CHECKING:
    from judgelab.labelling.store import LabelsSettings
    from judgelab.labelling.task import Task

MOST_ROWS_NAMED = 20


def label(
    table: Annotated[
        Path | None,
        typer.Argument(metavar="TABLE", help="A file of records, or a run's folder. Default: the last run."),
    ] = None,
    metric: Annotated[str | None, typer.Option(help="What to judge. Default: the primary metric.")] = None,
    annotator: Annotated[str | None, typer.Option(metavar="NAME", help="Whose labels these are.")] = None,
    pairs: Annotated[bool, typer.Option("--pairs", help="Compare two systems' answers to one question.")] = False,
    questions: Annotated[bool, typer.Option("--questions", help="Review the questions, not the answers.")] = False,
    unscored: Annotated[
        bool, typer.Option("--unscored", help="Only the answers that the judge gave no score.")
    ] = False,
    scale: Annotated[str | None, typer.Option(metavar="1-5", help="Rate on a scale, not by pass or fail.")] = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where labels are kept. Default: labels.file, data/labels.jsonl."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The page's port on 127.0.0.1.")] = 8765,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a sheet to fill in, with no verdicts or systems.")
    ] = None,
    import_: Annotated[
        Path | None, typer.Option("--import", metavar="FILE", help="Add a filled sheet, or a Label Studio export.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the table with its labels in a column named human.")
    ] = None,
    column: Columns = None,
) -> None:
    """Label answers in a local page, by keyboard, or in a sheet. Annotators see no verdict and no system's name."""
    from judgelab.core.backups import back_up_plan
    from judgelab.labelling.criteria import QUESTION_METRIC, criterion_of
    from judgelab.labelling.importing import LABEL_COLUMNS
    from judgelab.labelling.sources import only_unscored, open_questions, open_records, primary_metric
    from judgelab.labelling.task import Task

    if unscored and (pairs or questions):
        raise InputError("--unscored goes with neither --pairs nor --questions.")
    if (pairs and (scale or questions)) or (questions and metric):
        raise InputError("--pairs goes with neither --scale nor --questions, and --questions takes no --metric.")
    questions = questions or metric == QUESTION_METRIC
    columns = column_map(column)
    of_records = {ours: theirs for ours, theirs in columns.items() if ours not in LABEL_COLUMNS}
    study, files = _study_of(table)
    labels, sample = labels or study / files.file, study / files.sample if _is_last_run(table, study) else None
    _check_outputs(sheet, export, [labels, *filter(None, [table, import_])])
    source = open_questions(table, of_records) if questions else open_records(table, of_records, sample)
    metric = QUESTION_METRIC if questions else metric or primary_metric(source)
    with chdir(study):  # for its rubrics
        task = Task(source, criterion_of(metric, scale, pairs))
    if unscored:
        task = Task(only_unscored(source, task.criterion.metric), task.criterion)
    annotator = (annotator or "").strip() or None
    if source.sample:
        back_up_plan(source.sample)
    if import_:
        _import(task, import_, labels, annotator, columns)
    if sheet:
        _write_sheet(task, sheet, annotator)
    if export:
        _export(task, export, labels, scale)
    if not (import_ or sheet or export):
        _serve(task, labels, port, annotator)


def _study_of(table: Path | None) -> tuple[Path, "LabelsSettings"]:
    """Labels go to the study whose results are labelled. Those of a user's own table go to this folder."""
    from judgelab.labelling.store import LabelsSettings
    from judgelab.pipeline.config import read_params
    from judgelab.tables.parquet import is_ours

    study = Path()
    if table and table.is_dir():
        study = study_of(table if is_ours(table / "records.parquet") else table / DATA)
    elif table and is_ours(table):
        study = study_of(table.parent)
    has_params = is_study(study) if table and study == Path() else (study / PARAMS).is_file()
    return study, read_params(study).labels if has_params else LabelsSettings()


def _is_last_run(table: Path | None, study: Path) -> bool:
    return table is None or table.resolve() in (study.resolve(), (study / DATA).resolve())


def _serve(task: "Task", labels: Path, port: int, annotator: str | None) -> None:
    from judgelab.labelling.server import LabelServer

    with LabelServer(task, labels, port) as server, suppress(KeyboardInterrupt):
        say(f"{len(server.queue):,} to label for {task.criterion.metric}. Each label is saved in {labels} at once.")
        say("Open this address in a browser. Ctrl-C stops the server.")
        print(server.url + (f"?{urlencode({'annotator': annotator})}" if annotator else ""), flush=True)
        server.serve_forever()


def _write_sheet(task: "Task", path: Path, annotator: str | None) -> None:
    from judgelab.labelling.exporting import blank_sheet
    from judgelab.tables.sheets import write_table

    sheet = blank_sheet(task, annotator)
    write_table(sheet, path)
    print(f"Wrote {sheet.height:,} rows to {path}. When they are labelled, run this with --import for --sheet.")


def _import(task: "Task", path: Path, labels: Path, annotator: str | None, columns: dict[str, str]) -> None:
    from judgelab.labelling.importing import import_labels

    added, replaced, known, unmatched = import_labels(task, path, labels, annotator, columns)
    if unmatched:
        message = (
            f"{path}, {listed(unmatched, MOST_ROWS_NAMED)}: left out, as no single record of "
            f"{task.source.path} matches. The answers may have changed since the sheet was made, "
            "or it was made with another --metric, --scale, --pairs or --questions."
        )
        if not (added or known):
            raise InputError(message)
        say(message)
    print(f"Labels for {task.criterion.metric}: {added.total():,} added to {labels}, {known:,} there already.")
    for name, count in added.items():
        print(
            f"  By {name}: {count:,} added"
            + (f", of which {replaced[name]:,} replace theirs." if replaced[name] else ".")
        )


def _check_outputs(sheet: Path | None, export: Path | None, inputs: list[Path]) -> None:
    from judgelab.labelling.exporting import EXPORT_FILE
    from judgelab.tables.sheets import check_table_name, require_new_table

    if sheet:
        require_new_table(sheet, "--sheet")
    if export:
        check_table_name(export)
        EXPORT_FILE.check(export, inputs=inputs)


def _export(task: "Task", path: Path, labels: Path, scale: str | None) -> None:
    from judgelab.labelling.exporting import EXPORT_FILE, labelled_table
    from judgelab.labelling.store import read_labels
    from judgelab.tables.sheets import table_bytes

    table, labelled, annotators = labelled_table(task, read_labels(labels, task.criterion), scale)
    if not labelled:
        raise InputError(
            f"{labels} has no {task.criterion.metric} labels{f' on the scale {scale}' if scale else ''} for "
            f"{task.source.path}. For a sheet that people can fill in, use --sheet."
        )
    EXPORT_FILE.write(path, table_bytes(table, path))
    print(f"Wrote {table.height:,} rows to {path}, {labelled:,} of them labelled.")
    if annotators:
        options = [word for name in annotators for word in ("--human", name)]
        print(f"To see how far the annotators agree: {shlex.join(['judgelab', 'audit', str(path), *options])}")
