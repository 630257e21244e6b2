"""Scoring logged answers with no study folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from judgelab.pipeline import run_state
from judgelab.pipeline.commands import records_config, resources
from judgelab.pipeline.completion import record_start
from judgelab.pipeline.graph import stages
from judgelab.pipeline.outputs import Outputs
from judgelab.pipeline.plan import WHOLE_STUDY, make_plan
from judgelab.pipeline.publish import check_outputs
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.runs import answer_text, conclude, save_run
from judgelab.progress import say
from judgelab.tables.batches import Spool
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
    name = source.name if isinstance(source, Path) else "Records"
    config = records_config(name, columns or {}, limit, {**settings, **({"judge.backend": backend} if backend else {})})
    if folder:
        check_outputs(folder, [source] if isinstance(source, Path) else [])
    run_state.begin_run()
    plan = make_plan(config, [stage for stage in stages() if stage != "world"])
    plan["report"].jobs[WHOLE_STUDY]["text_only"] = not out
    logs = Spool(record_batches(source, config.world.columns)).scan()
    given: Outputs = {"logs": logs, "documents": DOCUMENTS.to_frame(), "facts": pl.DataFrame()}
    with resources(config):
        outputs = Runner().run(plan, given)
    if folder:
        save_run(outputs, folder)
    say(answer_text(outputs, folder))
    conclude(outputs, plan["report"])
    return outputs.table("scores")
