"""The functions of the Python API that make runs, or decide between them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from judgelab.analysis.compare import Comparison, compare_runs
from judgelab.analysis.gate import GateResult, Rules, check_run
from judgelab.core.errors import InputError
from judgelab.core.progress import say
from judgelab.core.settings import validated
from judgelab.pipeline import run_state
from judgelab.pipeline.past_runs import RunName, open_run, record_start
from judgelab.pipeline.study import Study
from judgelab.tables.batches import Spool
from judgelab.tables.parquet import Content
from judgelab.tables.reader import Source
from judgelab.tables.records import record_batches
from judgelab.tables.schemas import DOCUMENTS, RECORD_KEY

SectionKeys = Mapping[str, object] | None  # of params.yaml
_TEXT_COLUMNS = ("question", "answer", "contexts", "references")


def score(
    table: Source,
    out: str | Path | None = None,
    *,
    backend: Literal["local", "lexical", "llm", "custom"] | None = None,
    columns: Mapping[str, str] | None = None,
    limit: int | None = None,
    with_text: bool = False,
    seed: int = 0,
    judge: SectionKeys = None,
    metrics: Sequence[str] | SectionKeys = None,
    labels: SectionKeys = None,
    arena: SectionKeys = None,
    report: SectionKeys = None,
    budget: SectionKeys = None,
    cluster: SectionKeys = None,
) -> pl.DataFrame:
    """Score logged answers, and return one row for each record and metric.

    `table` is a list of dicts, a Polars or pandas frame, or a file. `columns` maps our column names to yours, and
    `limit` scores a random sample. `out` is a folder for the report and the tables; without it none is written.
    `with_text` puts each record's question, answer, contexts and references beside its scores.

    `backend` picks the judge, and `metrics` lists what to score. The keywords from `judge` on take the keys of that
    section of params.yaml, such as `judge={"model": "qwen3", "base_url": "http://localhost:11434/v1"}`.
    """
    if not isinstance(out, str | Path | None):
        raise InputError("The second argument of score is a folder for the report. Write metrics=[...] for a list.")
    if not isinstance(judge, Mapping | None):
        raise InputError('judge takes a dict of keys. To pick a back end, write backend="lexical".')
    folder = Path(out) if out else None
    if folder:
        record_start(folder)
    names = None if isinstance(metrics, Mapping) else [metrics] if isinstance(metrics, str) else metrics
    for key, value in {"backend": backend, "metrics": names}.items():
        if judge and value is not None and judge.get(key, value) != value:
            raise InputError(f"{key} is given twice, as a keyword and in judge, with different values.")
    settings = {
        "judge": judge,
        "judge.backend": backend,
        "judge.metrics": names,
        "metrics": metrics if names is None else None,
        "questions.limit": limit,
        "seed": seed,
        "labels": labels,
        "arena": arena,
        "report": report,
        "budget": budget,
        "cluster": cluster,
    }
    name = table if isinstance(table, str | Path) else "Records"
    study = Study.open(name, columns=columns or {}, settings=settings, out=folder)
    run_state.begin_run()
    logs = Spool(record_batches(table, study.config.world.columns)).scan()
    given: dict[str, Content] = {"logs": logs, "documents": DOCUMENTS.to_frame(), "facts": pl.DataFrame()}
    run = study.complete(given, saves=bool(folder), show=say)
    if not with_text:
        return run["scores"]
    texts = run.scan("records").select(*RECORD_KEY, *_TEXT_COLUMNS).collect()
    return run["scores"].join(texts, on=RECORD_KEY, how="left", maintain_order="left")


def compare(
    a: RunName = None,
    b: RunName = None,
    *,
    metric: str | None = None,
    held_out: bool = False,
    thresholdout: bool = False,
) -> Comparison:
    """How `b` differs from `a`. Each is a variant of the last run, a run's folder, or a git revision.

    `b` defaults to the last run. With neither, the best variant on dev is compared with the baseline, or if it
    is the baseline, with the runner-up.
    `held_out` opens the held-out split and records that; `thresholdout` answers from it through noise.
    """
    before = None if a is None and b is None else open_run(a)
    return compare_runs(before, open_run(b), metric, held_out, thresholdout)


def gate(
    run: RunName = None,
    *,
    min: Mapping[str, float] | None = None,
    max: Mapping[str, float] | None = None,
    baseline: RunName = None,
    metrics: Sequence[str] = (),
    margin: float = 0,
    max_unscored: float = 0.05,
    fit_judge: bool = False,
    false_alarms: float = 0.05,
    strict: bool = False,
    suite: Literal["regression", "capability"] | None = None,
    graduate: bool = False,
) -> GateResult:
    """Check every system of a run against thresholds and a baseline. The result's `passed` is the verdict.

    `run` and `baseline` are named as for `compare`. `min` and `max` map a metric to its threshold. `metrics` are
    compared with the baseline (by default the primary one), and may drop by `margin`. The other keywords are the
    options of `judgelab gate`.
    """
    options = {
        "min": min or {},
        "max": max or {},
        "metrics": metrics,
        "margin": margin,
        "max_unscored": max_unscored,
        "fit_judge": fit_judge,
        "false_alarms": false_alarms,
        "strict": strict,
        "suite": suite,
        "graduate": graduate,
    }
    rules = validated(Rules, options, "gate")
    return check_run(open_run(run), None if baseline is None else open_run(baseline), rules)
