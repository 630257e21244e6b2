"""The command that collects labels from people."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from judgelab.cli.options import Columns, column_map
from judgelab.errors import InputError
from judgelab.progress import say
from judgelab.wording import listed

if TYPE_CHECKING:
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
    from judgelab.labelling.criteria import criterion_of
    from judgelab.labelling.importing import LABEL_COLUMNS
    from judgelab.labelling.settings import LabelsSettings
    from judgelab.labelling.sources import only_unscored, open_questions, open_records, primary_metric
    from judgelab.labelling.store import QUESTION_METRIC
    from judgelab.labelling.task import Task
    from judgelab.pipeline.commands import study_or_default

    if unscored and (pairs or questions):
        raise InputError("--unscored goes with neither --pairs nor --questions.")
    if (pairs and (scale or questions)) or (questions and metric):
        raise InputError("--pairs goes with neither --scale nor --questions, and --questions takes no --metric.")
    questions = questions or metric == QUESTION_METRIC
    columns = column_map(column)
    of_records = {ours: theirs for ours, theirs in columns.items() if ours not in LABEL_COLUMNS}
    files = LabelsSettings() if table else study_or_default().labels
    labels, sample = labels or Path(files.file), None if table else Path(files.sample)
    source = open_questions(table, of_records) if questions else open_records(table, of_records, sample)
    task = Task(source, criterion_of(QUESTION_METRIC if questions else metric or primary_metric(source), scale, pairs))
    if unscored:
        task = Task(only_unscored(source, task.criterion.metric), task.criterion)
    annotator = (annotator or "").strip() or None
    if import_:
        _import(task, import_, labels, annotator, columns)
    if sheet:
        _write_sheet(task, sheet, annotator)
    if export:
        _export(task, export, labels, scale)
    if not (import_ or sheet or export):
        _serve(task, labels, port, annotator)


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

    if path.exists():
        raise InputError(f"{path} exists, and may hold someone's labels. Give the sheet another name.")
    sheet = blank_sheet(task, annotator)
    write_table(sheet, path)
    print(f"Wrote {sheet.height:,} rows to {path}. When they are labelled, run this with --import for --sheet.")


def _import(task: "Task", path: Path, labels: Path, annotator: str | None, columns: dict[str, str]) -> None:
    from judgelab.labelling.importing import import_labels

    added, known, unmatched = import_labels(task, path, labels, annotator, columns)
    if unmatched:
        message = (
            f"{path}, {listed(unmatched, MOST_ROWS_NAMED)}: left out, as no single record of "
            f"{task.source.path} matches. The answers may have changed since the sheet was made, "
            "or it was made with another --metric, --scale, --pairs or --questions."
        )
        if not added + known:
            raise InputError(message)
        say(message)
    print(f"Labels for {task.criterion.metric}: {added:,} added to {labels}, {known:,} there already.")


def _export(task: "Task", path: Path, labels: Path, scale: str | None) -> None:
    from judgelab.labelling.criteria import scale_ends
    from judgelab.labelling.exporting import labelled_table
    from judgelab.labelling.store import read_labels
    from judgelab.tables.reader import open_table
    from judgelab.tables.sheets import write_table

    filled = "winner" if task.criterion.is_pairwise else "human"
    if path.exists() and (path.samefile(task.source.path) or filled not in open_table(path)):
        raise InputError(f"{path} is not an earlier export, and would be overwritten. Give --export another name.")
    table = labelled_table(task, read_labels(labels), scale_ends(scale or "0-1"))
    count = table[filled].count()
    if not count:
        raise InputError(
            f"{labels} has no {task.criterion.metric} labels for {task.source.path}. "
            "For a sheet that people can fill in, use --sheet."
        )
    write_table(table, path)
    print(f"Wrote {table.height:,} rows to {path}, {count:,} of them labelled.")
