"""The commands on sets of questions: writing one, checking one, and searching one for failures."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judgelab.cli.options import AsJson, Columns, Overrides, column_map, file_and_overrides, file_argument, show
from judgelab.core.errors import InputError
from judgelab.core.paths import PARAMS
from judgelab.core.progress import say

if TYPE_CHECKING:
    from judgelab.evalsets.rank_agreement import RankAgreement
    from judgelab.pipeline.study import Study


DEFAULT_FILE = Path("questions.csv")

REGIONS_SHOWN = 10


def questions(
    arguments: Annotated[
        list[str] | None,
        file_argument(
            "DOCUMENTS", "A folder or table of documents (by default, the study's), and keys of params.yaml."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help=f"A new .csv, .xlsx, .jsonl or .parquet file. By default, {DEFAULT_FILE}.")
    ] = None,
    check: Annotated[Path | None, typer.Option(help="Check this set of questions, and write none.")] = None,
    against: Annotated[
        Path | None, typer.Option(help="Questions by people: do both sets rank the study's variants alike?")
    ] = None,
    count: Annotated[int | None, typer.Option("-n", min=1, help="How many questions to write.")] = None,
    canaries: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Write N canaries, to publish with a set, and no questions.")
    ] = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Write questions from documents, with references and gold spans; or check a set that you have."""
    from judgelab.evalsets.canaries import make_canaries
    from judgelab.pipeline.question_sets import compare_rankings, question_set
    from judgelab.tables.sheets import require_new_table, write_table

    if canaries:
        require_new_table(out := out or Path("canaries.csv"), "--out")
        write_table(make_canaries(canaries), out)
        print(f"Wrote {out}. Publish each `line`, and keep the file: it is how a leak is found later.")
        return
    if check and (out or count):
        raise InputError("--check reads a set and writes none, so it takes neither --out nor -n.")
    study, columns = _open_study(*file_and_overrides(arguments), count, check), column_map(column)
    if against and not (out or count or check):
        check = study.config.own_questions()
    if not (check or against or out):
        out = DEFAULT_FILE
    files = {"questions": out, "rejected": out.with_stem(f"{out.stem}_rejected")} if out else {}
    for file in files.values():
        require_new_table(file, "--out")
    people = question_set(study, against, columns) if against else None
    with study.spending():
        ours = question_set(study, check, {} if against else columns)
        for name, file in files.items():
            require_new_table(file, "--out")  # again, since writing can take hours
            write_table(ours[name].drop("gold_grades", strict=False), file)
        if out:
            say(f"Wrote {out}, and the rejected drafts to {files['rejected']}. To use it: questions.file={out}")
        if people:
            _show_agreement(*compare_rankings(study, ours, people), as_json)
        else:
            show(ours["question_checks"], as_json)


def _open_study(documents: Path | None, overrides: list[str], count: int | None, check: Path | None) -> Study:
    from judgelab.pipeline.composing import hydra_quoted
    from judgelab.pipeline.study import Study

    options = {"world.documents": documents and hydra_quoted(str(documents)), "questions.write.count": count}
    overrides = [*overrides, *(f"{key}={value}" for key, value in options.items() if value)]
    study = Study.open(None, overrides, required=False)
    if PARAMS.exists() or study.config.world.documents:
        return study
    if not check:
        raise InputError("Name the documents, or go to a study's folder: judgelab questions DOCUMENTS")
    return study.overridden([f"questions.file={hydra_quoted(str(check))}"])  # or it would be a simulated study


def _show_agreement(metric: str, found: RankAgreement, as_json: bool) -> None:
    import polars as pl

    means = found.means.rename({"first": "this_set", "second": "people"})
    if as_json:
        show(means.with_columns(metric=pl.lit(metric), tau=found.tau, lo=found.lo, hi=found.hi), as_json)
        return
    show(means, as_json)
    if math.isnan(found.tau):
        print(f"\nOne of the sets gives every variant the same {metric}, so it has no ranking to compare.")
        return
    print(f"\nKendall's tau on {metric}: {found.tau:.2f} (95% interval {found.lo:.2f} to {found.hi:.2f}).")
    for ours, theirs in found.reversals[:10]:
        print(f"Reversed: this set clearly prefers {ours}, and people's questions {theirs}.")
    if not found.reversals:
        print("No pair of variants is clearly reversed.")


def search(
    overrides: Overrides = None,
    variant: Annotated[str | None, typer.Option(help="The system to search. By default, the baseline.")] = None,
    budget: Annotated[int, typer.Option(min=10, help="How many questions to ask.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Find where a system fails, and add those questions to the regression suite. Held-out ones are never asked."""
    from judgelab.core.printing import counted, interval, percent
    from judgelab.evalsets.search import SEARCH_LOG, read_findings
    from judgelab.evalsets.suites import SUITE
    from judgelab.graders.registry import get_metric
    from judgelab.pipeline.question_sets import search_study
    from judgelab.pipeline.study import Study

    added = search_study(Study.open(None, overrides), variant, budget)
    findings = read_findings()
    if as_json:
        show(findings, as_json)
        return
    whole, regions = findings.row(0, named=True), findings[1:]
    unscored = f"; {whole['unscored']:,} had no score" if whole["unscored"] else ""
    print(
        f"{whole['system']}: {counted(whole['failures'], 'failure')} of {get_metric(whole['metric']).label} found in "
        f"{counted(whole['asked'], 'question')}{unscored}. The search seeks them out, so that is no error rate.\n"
        f"Its error rate on the pool of {whole['questions']:,}, from the random first questions alone, is "
        f"{percent(whole['error_rate'])} (95% interval {interval(whole['lo'], whole['hi'])}).\n"
    )
    show(regions["slice", "topic", "questions", "asked", "failures"].head(REGIONS_SHOWN), as_json)
    print(f"\nAll that was asked is in {SEARCH_LOG}. Added {counted(added, 'question')} to {SUITE}.")
