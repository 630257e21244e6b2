"""The commands that choose rows to label, and correct a judge with those labels."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from judgelab.cli.options import AsJson, show
from judgelab.core.errors import InputError
from judgelab.core.printing import wrapped

TableFile = Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, TSV, xlsx, JSON, JSONL or Parquet.")]
JudgeColumn = Annotated[str, typer.Option(metavar="COL", help="The judge's verdicts or scores.")]
By = Annotated[list[str] | None, typer.Option(metavar="COL", help="Group by this column. May be repeated.")]

_LEGEND = "estimate, lo and hi are on the scale of the labels, and judge_only on that of the judge."
_WORTH = (
    " worth is the number of random labels, one to a question, that would give as narrow an interval with no judge."
)


def estimate(
    table: TableFile,
    judge: JudgeColumn,
    human: Annotated[str, typer.Option(metavar="COL", help="People's labels, blank where there is none.")],
    by: By = None,
    method: Annotated[str, typer.Option(help="stratified, ppi++, ppi, rogan-gladen, labels or judge.")] = "stratified",
    baseline: Annotated[str | None, typer.Option(metavar="GROUP", help="Add differences from this group.")] = None,
    errors_by: Annotated[
        str | None, typer.Option(metavar="COL", help="With rogan-gladen: the judge's errors differ by this column.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the true pass rate or mean score, with a 95% interval, from a judge's scores and a few labels."""
    from judgelab.auditing import estimation

    options = {"baseline": baseline, "errors_by": errors_by}
    result = estimation.estimate(table, judge=judge, human=human, by=by, method=method, **options)
    show(result, as_json)
    if not as_json and result["estimate"].count():
        print("\n" + wrapped(_LEGEND + _WORTH * ("worth" in result.columns)))


def sample(
    table: Annotated[
        Path | None, typer.Argument(metavar="TABLE", help="Any table of verdicts; by default the study's last run.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="COL", help="The judge's scores; in a study, a metric other than the primary.")
    ] = None,
    n: Annotated[int | None, typer.Option("-n", "--n", min=1, help="How many more rows to label.")] = None,
    by: By = None,
    human: Annotated[str | None, typer.Option(metavar="COL", help="The labels so far, for a further round.")] = None,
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
    from judgelab.tables.reader import open_table
    from judgelab.tables.sheets import require_new_table, write_table

    if out is not None:
        require_new_table(out, "--out")
    if table is None:
        from judgelab.pipeline.sampling import save_design, study_verdicts

        opened, design_file = study_verdicts(judge)
        plan = SamplingPlan.of(opened, "judge", "human", by or ["system"], seed)
    elif judge is None:
        raise InputError("Name the column of the judge's verdicts or scores: --judge COL")
    else:
        opened = open_table(table)
        plan = SamplingPlan.of(opened, judge, human, by or [], seed)
    advice = [] if width is None else [plan.advice(width)]
    draw = plan.choose(n, width)
    drawn = opened.with_columns(*draw.columns())
    where = "Add --out FILE to save the table."
    if out is not None:
        labels = f"`{human}`" if human else "a new column, `human`"
        where = f"Label the rows of {out} where `chosen` is true, in {labels}. Then give it to `judgelab estimate`."
        write_table(drawn.frame, out)
    if table is None:
        save_design(drawn.frame, design_file)
        where = f"The plan is in {design_file}. Label its rows with: judgelab label"
    if as_json:
        show(pl.DataFrame(drawn.typed()), as_json)
    else:
        show(plan.summary(draw, opened), as_json)
    print("", *advice, where, sep="\n", file=sys.stderr if as_json else sys.stdout)
