"""The commands on a judge: testing it against people's labels or without any, and fitting it to them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast, get_args

import typer

from judgelab.cli.estimating import TableFile, column_option
from judgelab.cli.options import AsJson, Columns, column_map, file_and_overrides, file_argument, show
from judgelab.core.errors import InputError
from judgelab.core.paths import RECORDS_FILE
from judgelab.core.progress import say
from judgelab.core.statuses import OK

if TYPE_CHECKING:
    import polars as pl


# What fits on a line. --json has the rest.
_SHOWN = """group judge n agreement kappa kappa_lo kappa_hi tpr fpr auc spearman agreement_no_ties consistency
    ceiling_kappa verdict note""".split()  # noqa: SIM905


def audit(
    table: TableFile,
    human: Annotated[list[str], column_option("People's labels. Repeat it for each person.")],
    judge: Annotated[
        list[str] | None,
        column_option("The judge's verdicts. Repeat it to compare judges, or leave it out to compare people."),
    ] = None,
    by: Annotated[list[str] | None, column_option("Group by this column, or by `length`. May be repeated.")] = None,
    swapped: Annotated[str | None, column_option("A pairwise judge's verdicts with b shown first.")] = None,
    weight: Annotated[str | None, column_option("How many rows each label stands for.")] = None,
    pass_mark: Annotated[
        float | None,
        typer.Option(metavar="SCORE", help="The lowest score that passes. By default, the middle of the scale."),
    ] = None,
    disagreements: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rows on which they differ here, by cause.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write a report, with the true rates, to DIR/index.html.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a judge against people's labels, and say whether it is fit, unfit, or there are too few to tell.

    It is fit when kappa, its agreement beyond chance, is shown to reach 0.6 (less where people agree less with each
    other). tpr is the share that it passes of what people pass, and fpr of what they fail.
    """
    from judgelab.auditing.checkup import Checkup
    from judgelab.tables.reader import open_table
    from judgelab.tables.sheets import require_new_table, write_table

    if not judge and (out or disagreements or swapped):
        raise InputError("--out, --disagreements and --swapped are about a judge. Name its column with --judge.")
    if disagreements:
        require_new_table(disagreements, "--disagreements")
    if out:
        from judgelab.pipeline.publish import results_in

        if (out / "metrics.json").exists():
            raise InputError(f"{out} holds metrics.json, as a run's report does. Give --out a folder of its own.")
        results_in(out).check(out / "index.html")
    checkup = Checkup(open_table(table), judge or (), human, by or (), swapped, weight, pass_mark)
    result = checkup.by_group if by else checkup.overall
    if as_json:
        show(result, as_json)
    else:
        _show_audit(result)
    if out:
        from judgelab.report.verdicts import verdicts_page

        results_in(out).write(out / "index.html", verdicts_page(checkup))
        say(f"\nReport: {out.absolute() / 'index.html'}")
    if disagreements:
        found = checkup.disagreements_of(checkup.judge)
        write_table(found, disagreements)
        causes = found["cause"].value_counts().sort("count", "cause", descending=[True, False]).iter_rows()
        say(f"\nWrote {len(found):,} disagreements to {disagreements}.")
        say("\n".join(f"{count:>6,}  {cause}" for cause, count in causes))


def _show_audit(result: pl.DataFrame) -> None:
    import polars as pl

    if len(result) == 1 and result["n"][0]:
        row = result.row(0, named=True)
        names = [name for name in row if row.get(f"{name}_lo") is not None]
        figures = [
            (name, row[name], row[f"{name}_lo"], row[f"{name}_hi"], row.get(f"{name}_n", row["n"])) for name in names
        ]
        show(pl.DataFrame(figures, ["figure", "value", "lo", "hi", "n"], orient="row"), as_json=False)
        print()
    if "judge" in result.columns:
        result = result.with_columns(note=pl.col("judge") + ". " + pl.col("note"))
    show(result.select(name for name in _SHOWN if name in result.columns), as_json=False)


def probe(
    arguments: Annotated[
        list[str] | None,
        file_argument(
            "RECORDS", "Logged answers, or else the study's own; then keys of params.yaml, such as judge.backend=llm."
        ),
    ] = None,
    judge: Annotated[str | None, typer.Option(help="Your own judge: file.py:function, or a URL.")] = None,
    metric: Annotated[str, typer.Option(help="What the judge is asked to score.")] = "groundedness",
    limit: Annotated[int, typer.Option(min=1, help="How many answers to use. Each is judged about 14 times.")] = 100,
    own: Annotated[
        str | None, typer.Option(metavar="SYSTEM", help="The system whose answers the judge's own model wrote.")
    ] = None,
    drift: Annotated[
        bool, typer.Option("--drift", help="Record the judge under data/, or test it against that record.")
    ] = False,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="Probe a judge of pairs: live, or from its verdicts in both orders.")
    ] = False,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Find a judge's biases with no labels: reword answers, make them wrong, and see which verdicts change."""
    from judgelab.pipeline.probing import Probing, pair_probes
    from judgelab.pipeline.study import Study

    (source, overrides), columns = file_and_overrides(arguments), column_map(column)
    if pairs:
        show(pair_probes(source, columns, overrides, judge, limit, own), as_json)
        return
    study = Study.open(source, overrides, columns=columns)
    probing = Probing(study, source or RECORDS_FILE, columns, judge, metric)
    with study.spending():
        result = probing.drift(limit) if drift else probing.probes(limit, own)
    show(result, as_json)
    if drift and result["status"][0] in ("drifted", "void"):
        raise typer.Exit(1)


def fit(
    arguments: Annotated[
        list[str] | None,
        file_argument(
            "RECORDS",
            "Labelled answers, or else the study's own with its labels; then keys such as judge.backend=lexical.",
        ),
    ] = None,
    human: Annotated[str, typer.Option(metavar="COL", help="In RECORDS: whether each answer is grounded.")] = "human",
    name: Annotated[str, typer.Option(help="Saved as conf/fitted/NAME.yaml.")] = "groundedness",
    target: Annotated[Literal["combiner", "threshold"], typer.Option(help="What to fit.")] = "combiner",
    column: Columns = None,
) -> None:
    """Fit the no-key groundedness judge to your labels. Each stays cross-fitted when it is judged."""
    from judgelab.graders.base import as_records
    from judgelab.graders.grounding.calibration import FITTED_FILE
    from judgelab.graders.grounding.findings import Method
    from judgelab.graders.grounding.fitting import fit_groundedness
    from judgelab.graders.registry import get_metric
    from judgelab.pipeline.study import Study

    if not re.fullmatch(r"[\w-]+", name):
        raise InputError("--name takes letters, digits, - and _.")
    (source, overrides), columns = file_and_overrides(arguments), column_map(column)
    FITTED_FILE.check(path := Path(f"conf/fitted/{name}.yaml"))
    study = Study.open(source, overrides, columns=columns)
    judge = study.config.base_variant().judge
    if (method := get_metric("groundedness").method(judge)) not in get_args(Method):
        raise InputError(f"The {method} judge cannot be fitted. Add judge.backend=local or judge.backend=lexical.")
    table = _labelled_answers(source, human, columns, Path(study.config.labels.file))
    labels, questions = table["human"].to_list(), table["question_id"].to_list()
    with study.spending():
        fitted = fit_groundedness(as_records(table), labels, judge.grounding, cast(Method, method), target, questions)
    fitted.save(path)
    print(f"Fitted the {target} of the {fitted.method} judge to {fitted.labelled:,} labelled answers.")
    for label, quality in (("as shipped", fitted.before), ("fitted, cross-validated", fitted.after)):
        print(f"  {label:<25}AUC {quality.auc:.3f}   accuracy {quality.accuracy:.3f}")
    if fitted.after.auc <= fitted.before.auc and fitted.after.accuracy <= fitted.before.accuracy:
        print("That is no better than the judge as shipped.")
    print(f"Saved {path}. To use it, set judge.grounding.fitted={name}")


def _labelled_answers(source: Path | None, human: str, columns: dict[str, str], labels_file: Path) -> pl.DataFrame:
    """The file's or else the study's, with the label as `human`. Each has contexts, and none abstains."""
    from judgelab.labelling.criteria import PASS_FAIL_SCALE, require_stated
    from judgelab.labelling.sources import rated_records
    from judgelab.tables.reader import open_table
    from judgelab.tables.records import read_records
    from judgelab.tables.table import verdicts
    from judgelab.text.abstention import is_abstention

    if source:
        given = open_table(source)
        require_stated(given, human, "groundedness", PASS_FAIL_SCALE)
        labels = verdicts(given, human)
        if not labels.is_between(0, 1).all():
            raise InputError(f"{source}: {human!r} must say pass or fail (or 1 and 0), and holds ratings.")
        table = read_records(source, columns).with_columns(human=labels)
    else:
        table = rated_records("groundedness", labels_file, prefer_own_scale=True)
    table = table.drop_nulls(["human", "contexts"]).filter(status=OK)
    return table[[row for row, answer in enumerate(table["answer"]) if not is_abstention(answer)], :]
