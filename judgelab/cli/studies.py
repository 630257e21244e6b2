"""The commands that make, run and look after studies. Each imports its work late, so that --help is quick."""

import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judgelab.cli.options import Columns, DryRun, Limit, Overrides, Resume, column_map
from judgelab.core.errors import InputError, RunStopped

if TYPE_CHECKING:
    from judgelab.pipeline.study import Study


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")],
    overrides: Overrides = None,
    documents: Annotated[
        Path | None, typer.Option(help="A folder of text, Markdown, HTML or PDF; a table; SQuAD; or BEIR.")
    ] = None,
    questions: Annotated[Path | None, typer.Option(help="A table of questions.")] = None,
    records: Annotated[Path | None, typer.Option(help="Logged answers to score.")] = None,
    app: Annotated[str | None, typer.Option(help="Your application: file.py:function, or a URL.")] = None,
    column: Columns = None,
    limit: Limit = None,
    upgrade: Annotated[bool, typer.Option("--upgrade", help="Bring a study up to date, and keep your edits.")] = False,
) -> None:
    """Make a study, ready for `dvc repro`. With no input it runs on a simulated world."""
    from judgelab.pipeline.scaffold import create_study, study_config, upgrade_study
    from judgelab.pipeline.study import Study

    if upgrade:
        if any((overrides, documents, questions, records, app, column, limit)):
            raise InputError("--upgrade takes only the study's folder. Change its settings in params.yaml.")
        print(*upgrade_study(folder), f"{folder} is up to date.", sep="\n")
        return
    config = study_config(documents, questions, records, app, column_map(column))
    config = Study(config).overridden([*(overrides or []), *([f"questions.limit={limit}"] if limit else [])]).config
    create_study(folder, config)
    print(f"Made a study in {folder}. Its settings are in params.yaml. Run it with:")
    print(f"  cd {shlex.quote(str(folder))} && dvc repro")
    if "local" in (config.judge.backend, config.generate.backend) and not find_spec("torch"):
        print('It uses local models. First run, in a clone of judgelab: pip install ".[local]"')


def run(
    overrides: Overrides = None,
    multirun: Annotated[bool, typer.Option("--multirun", "-m", help="Sweep values given as key=a,b,c.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write here, and not to data/ and reports/.")] = None,
    adopt: Annotated[bool, typer.Option("--adopt", help="Then write this run's values into params.yaml.")] = False,
    dry_run: DryRun = False,
    resume: Resume = False,
) -> None:
    """Run the study in this folder with other values, or sweep them to one leaderboard."""
    from judgelab.core.paths import DATA, PARAMS
    from judgelab.pipeline import run_state, sweeps
    from judgelab.pipeline.editing import write_params
    from judgelab.pipeline.past_runs import record_start
    from judgelab.pipeline.study import Study

    if not dry_run:
        record_start(out or DATA)
    if adopt and (dry_run or not PARAMS.exists()):
        raise InputError("--adopt needs a real run, in a study's folder.")
    study = Study.open(out=out, required=not out)
    run_state.begin_run(resume=resume, dry=dry_run)
    if not multirun:
        study = study.overridden(overrides)
    elif dry_run:
        study = Study(sweeps.sweep(study.config, overrides or []))
    else:
        study = sweeps.run_sweep(study, overrides or [])
    _finish(study, dry_run)
    if adopt:
        write_params(PARAMS, study.config)


def score(
    records: Annotated[
        Path, typer.Argument(metavar="RECORDS", help="Logged answers: CSV, TSV, JSON, JSON Lines, Parquet or xlsx.")
    ],
    overrides: Overrides = None,
    out: Annotated[Path, typer.Option(help="The folder for the report and the tables.")] = Path("report"),
    column: Columns = None,
    limit: Limit = None,
    dry_run: DryRun = False,
    resume: Resume = False,
) -> None:
    """Score logged answers and write a report, with no study folder.

    The file needs the columns question and answer. With contexts the triad is scored, with references correctness,
    and with system the systems are ranked. The default judge needs the `local` extra; judge=lexical needs nothing.
    """
    from judgelab.pipeline import run_state
    from judgelab.pipeline.past_runs import record_start
    from judgelab.pipeline.study import Study

    if not dry_run:
        record_start(out)
    study = Study.open(records, overrides, columns=column_map(column), settings={"questions.limit": limit}, out=out)
    run_state.begin_run(resume=resume, dry=dry_run)
    _finish(study, dry_run)


def _finish(study: "Study", dry_run: bool) -> None:
    if dry_run:
        print(study.dry_run())
    else:
        study.complete()


def doctor(overrides: Overrides = None) -> None:
    """Try each endpoint that the study, or judge.base_url=URL judge.model=NAME, names. Makes a few small calls."""
    from judgelab.models.endpoint.doctor import ESSENTIAL, check_endpoint
    from judgelab.pipeline.resolve import chat_endpoints
    from judgelab.pipeline.study import Study

    endpoints = chat_endpoints(Study.open(None, overrides, required=False).config)
    if not endpoints:
        raise InputError("No endpoint is named. Try: judgelab doctor judge.base_url=URL judge.model=NAME")
    usable = True
    for endpoint in endpoints:
        print(f"{endpoint.model} at {endpoint.base_url}")
        for check, ok, detail in check_endpoint(endpoint):
            print(f"  {'ok' if ok else 'NO':<3}{check:<22}{detail}")
            usable &= ok or check not in ESSENTIAL
    if not usable:
        raise RunStopped("An endpoint cannot be used.")


def cache(
    prune: Annotated[bool, typer.Option("--prune", help="Delete what can be computed again for free.")] = False,
    paid: Annotated[bool, typer.Option("--paid", help="With --prune: delete paid calls too.")] = False,
    older_than: Annotated[float, typer.Option(metavar="DAYS", min=0, help="With --prune: keep newer entries.")] = 0,
    model: Annotated[str | None, typer.Option(help="With --prune: delete only this model's results.")] = None,
) -> None:
    """Show what the caches hold, or prune them. Paid calls are deleted only with --paid."""
    from judgelab.pipeline.store import describe_caches, prune_caches

    if prune:
        print(f"Deleted {prune_caches(older_than, model, paid):,} entries.")
    elif paid or older_than or model:
        raise InputError("--paid, --older-than and --model go with --prune.")
    print(describe_caches())
