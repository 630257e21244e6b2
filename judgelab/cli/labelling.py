"""The command that collects labels from people."""

from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judgelab.cli.options import Columns, column_map
from judgelab.core.errors import InputError
from judgelab.core.paths import DATA, PARAMS, is_study, study_of

if TYPE_CHECKING:
    from judgelab.analysis.run import Run

DEFAULT_METRIC = "correctness"  # for a table, which has no leaderboard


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
    from judgelab.labelling import criteria, exporting, importing, server, sources
    from judgelab.tables.sheets import check_table_name, require_new_table

    if unscored and (pairs or questions):
        raise InputError("--unscored goes with neither --pairs nor --questions.")
    if (pairs and (scale or questions)) or (questions and metric):
        raise InputError("--pairs goes with neither --scale nor --questions, and --questions takes no --metric.")
    metric = criteria.QUESTION_METRIC if questions else metric
    annotator, columns = (annotator or "").strip() or None, column_map(column)
    path, run = sources.find_table(table, "questions" if metric == criteria.QUESTION_METRIC else "records")
    study, labels_file, sample = _study_files(table, run)
    labels = labels or labels_file
    if sheet:
        require_new_table(sheet, "--sheet")
    if export:
        check_table_name(export)
        exporting.EXPORT_FILE.check(export, inputs=filter(None, [labels, table, import_]))
    with chdir(study):  # for its rubrics
        metric = metric or (run.primary if "leaderboard" in run else DEFAULT_METRIC)
        criterion = criteria.criterion_of(metric, scale, pairs)
    of_records = {ours: theirs for ours, theirs in columns.items() if ours not in importing.LABEL_COLUMNS}
    task = sources.open_task(criterion, path, run, of_records, sample)
    if unscored:
        task = sources.only_unscored(task)
    if import_:
        print(importing.import_labels(task, labels, import_, annotator, columns))
    if sheet:
        print(exporting.write_sheet(task, sheet, annotator))
    if export:
        print(exporting.export_labels(task, labels, export, scale))
    if not (import_ or sheet or export):
        server.LabelServer(task, labels, port).run(annotator)


def _study_files(table: Path | None, run: "Run") -> tuple[Path, Path, Path | None]:
    """The study whose results are labelled, its labels file, and its sampling plan if these are its last run's.

    The labels of a user's own table go to the working directory.
    """
    from judgelab.labelling.store import LabelsSettings
    from judgelab.pipeline.config import read_params
    from judgelab.tables.parquet import is_ours

    study = Path()
    if table:
        study = study_of(table.parent) if table.is_file() and is_ours(table) else run.study
    has_params = is_study(study) if table and study == Path() else (study / PARAMS).is_file()
    files = read_params(study).labels if has_params else LabelsSettings()
    is_last_run = table is None or table.resolve() in (study.resolve(), (study / DATA).resolve())
    return study, study / files.file, study / files.sample if is_last_run else None
