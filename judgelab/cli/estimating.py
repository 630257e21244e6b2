"""The commands that choose rows to label, and correct a judge with those labels."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judgelab.cli.options import AsJson, show
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.paths import DATA
from judgelab.core.printing import wrapped

if TYPE_CHECKING:
    from judgelab.tables.table import Table

TableFile = Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, TSV, xlsx, JSON, JSONL or Parquet.")]

_LEGEND = "estimate, lo and hi are on the scale of the labels, and judge_only on that of the judge."
_WORTH = "worth is the number of random labels, one to a question, that would give as narrow an interval with no judge."


def column_option(meaning: str) -> Any:
    return typer.Option(metavar="COL", help=meaning)


By = Annotated[list[str] | None, column_option("Group by this column. May be repeated.")]


def estimate(
    table: TableFile,
    judge: Annotated[str, column_option("The judge's verdicts or scores.")],
    human: Annotated[str, column_option("People's labels, blank where there is none.")],
    by: By = None,
    method: Annotated[str, typer.Option(help="stratified, ppi++, ppi, rogan-gladen, labels or judge.")] = "stratified",
    baseline: Annotated[str | None, typer.Option(metavar="GROUP", help="Add differences from this group.")] = None,
    errors_by: Annotated[
        str | None, column_option("With rogan-gladen: the judge's errors differ by this column.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the true pass rate or mean score, with a 95% interval, from a judge's scores and a few labels."""
    from judgelab.auditing.estimation import estimate

    result = estimate(table, judge=judge, human=human, by=by, method=method, baseline=baseline, errors_by=errors_by)
    show(result, as_json)
    if not as_json and result["estimate"].count():
        print("\n" + wrapped(f"{_LEGEND} {_WORTH}" if "worth" in result.columns else _LEGEND))


def sample(
    table: Annotated[
        Path | None, typer.Argument(metavar="TABLE", help="Any table of verdicts; by default the study's last run.")
    ] = None,
    judge: Annotated[
        str | None, column_option("The judge's scores; in a study, a metric other than the primary.")
    ] = None,
    n: Annotated[int | None, typer.Option("-n", "--n", min=1, help="How many more rows to label.")] = None,
    by: By = None,
    human: Annotated[str | None, column_option("The labels so far, for a further round.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the table and its design here.")] = None,
    width: Annotated[
        float | None, typer.Option(help="Say how many labels an interval this wide needs; without -n, choose so many.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same table and seed give the same rows.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Choose the rows to label. Adds `chosen` to the table, and the design that `estimate` reads."""
    import polars as pl

    from judgelab.auditing.sampling import SamplingPlan
    from judgelab.auditing.study import SAMPLE, SAMPLE_FILE
    from judgelab.tables.reader import open_table
    from judgelab.tables.sheets import require_new_table, table_bytes, write_table

    if out is not None:
        require_new_table(out, "--out")
    if table is None:
        verdicts, design_file = _last_run(judge)
        plan = SamplingPlan(verdicts, "judge", "human", by or ["system"], seed)
    elif judge is None:
        raise InputError("Name the column of the judge's verdicts or scores: --judge COL")
    else:
        plan = SamplingPlan(open_table(table), judge, human, by or [], seed)
    advice = [] if width is None else [plan.advice(width)]
    design = plan.choose(n, width)
    drawn = plan.table.with_columns(*design)
    where = "Add --out FILE to save the table."
    if out is not None:
        labels = f"`{human}`" if human else "a new column, `human`"
        where = f"Label the rows of {out} where `chosen` is true, in {labels}. Then give it to `judgelab estimate`."
        write_table(drawn.frame, out)
    if table is None:
        SAMPLE_FILE.write(design_file, table_bytes(drawn.frame[SAMPLE.names()], design_file))
        where = f"The plan is in {design_file}. Label its rows with: judgelab label"
    show(pl.DataFrame(drawn.typed()) if as_json else plan.summary(design), as_json)
    print("", *advice, where, sep="\n", file=sys.stderr if as_json else sys.stdout)


def _last_run(metric: str | None) -> tuple["Table", Path]:
    """The study's counted rows, with the labels and the design so far; and the file that holds the design."""
    from judgelab.analysis.run import Run
    from judgelab.auditing.study import SAMPLE_FILE, read_design, verdict_table
    from judgelab.labelling.criteria import on_one_scale
    from judgelab.labelling.store import read_labels
    from judgelab.pipeline.config import read_params
    from judgelab.tables.reader import open_table
    from judgelab.tables.splits import in_split

    config, run = read_params(), Run.in_folder(DATA)
    if "leaderboard" not in run:
        raise InputError("There is no run to sample from. Run `dvc repro`, or name a table.")
    metric, scores = metric or run.primary, run["scores"]
    if metric not in scores["metric"]:
        raise InputError(f"The last run did not score {metric!r}. {did_you_mean(metric, set(scores['metric']))}")
    SAMPLE_FILE.check(design_file := Path(config.labels.sample))
    labels = read_labels(Path(config.labels.file)).join(scores, on="record_hash", how="semi", maintain_order="left")
    records = in_split(run.scan("records"), config.split)
    table = verdict_table(metric, records, scores, on_one_scale(labels), read_design(design_file))
    return open_table(table), design_file
