"""The functions of the Python API that work on runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from judgelab.analysis import compare as comparing
from judgelab.analysis import gate as gating
from judgelab.analysis.gate_result import GateResult
from judgelab.core.progress import say
from judgelab.core.settings import validated
from judgelab.pipeline import run_state
from judgelab.pipeline.past_runs import Name, open_run, record_start
from judgelab.pipeline.study import Study
from judgelab.tables.batches import Spool
from judgelab.tables.parquet import Content
from judgelab.tables.records import record_batches
from judgelab.tables.schemas import DOCUMENTS


def score(
    records: Any,
    out: str | Path | None = None,
    *,
    backend: str | None = None,
    columns: Mapping[str, str] | None = None,
    limit: int | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """Score logged answers, from a Polars or pandas frame or a file. Returns one row for each record and metric.

    `out` is a folder for the report and the tables. `backend` is the judge's: lexical, local or llm. `columns` maps
    our column names to yours. Other keywords are sections of params.yaml, such as `judge={"metrics": ["triad"]}`.
    """
    folder = Path(out) if out else None
    if folder:
        record_start(folder)
    source = Path(records) if isinstance(records, str | Path) else records
    settings = {"questions.limit": limit, **settings, **({"judge.backend": backend} if backend else {})}
    name = source if isinstance(source, Path) else "Records"
    study = Study.open(name, columns=columns or {}, settings=settings, out=folder)
    run_state.begin_run()
    logs = Spool(record_batches(source, study.config.world.columns)).scan()
    given: dict[str, Content] = {"logs": logs, "documents": DOCUMENTS.to_frame(), "facts": pl.DataFrame()}
    run = study.complete(given, saves=bool(folder))
    say(study.answer(run, saved=bool(folder)))
    study.conclude(run)
    return run["scores"]


def compare(
    a: Name = None, b: Name = None, *, metric: str | None = None, held_out: bool = False, thresholdout: bool = False
) -> comparing.Comparison:
    """How `b` differs from `a`. Each is a variant of the last run, a run's folder, or a git revision.

    `b` defaults to the last run. With neither, the best variant on dev is compared with the baseline, or if it
    is the baseline, with the runner-up.
    `held_out` opens the held-out split and records that; `thresholdout` answers from it through noise.
    """
    before = None if a is None and b is None else open_run(a)
    return comparing.compare_runs(before, open_run(b), metric, held_out, thresholdout)


def gate(run: Name = None, *, baseline: Name = None, **options: Any) -> GateResult:
    """Check every system of a run. `run` and `baseline` are named as for `compare`."""
    rules = validated(gating.Rules, options, "gate")
    return gating.check_run(open_run(run), None if baseline is None else open_run(baseline), rules)
