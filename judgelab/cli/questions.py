"""The command that writes and checks sets of questions."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judgelab.cli.options import AsJson, Columns, column_map, file_and_overrides, file_argument, show
from judgelab.core.errors import InputError
from judgelab.core.progress import say

if TYPE_CHECKING:
    from judgelab.evalsets.rank_agreement import RankAgreement
    from judgelab.pipeline.config import Config

DEFAULT_FILE = Path("questions.csv")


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
    from judgelab.pipeline import question_sets as sets
    from judgelab.pipeline.study import Study

    if canaries:
        _write_canaries(canaries, out or Path("canaries.csv"))
        return
    if check and (out or count):
        raise InputError("--check reads a set and writes none, so it takes neither --out nor -n.")
    config, columns = _config(*file_and_overrides(arguments), count, check), column_map(column)
    if against and not (out or count or check):
        check = config.own_questions()
    if not (check or against or out):
        out = DEFAULT_FILE
    if out:
        sets.refuse_to_overwrite(out)
    study = Study(config)
    people = sets.read_set(study, against, columns) if against else None
    with study.spending():
        ours = sets.read_set(study, check, {} if against else columns) if check else sets.write_set(study)
        if out:
            sets.save(ours, out)
            say(f"Wrote {out}, and the rejected drafts to {sets.rejections_file(out)}. To use it: questions.file={out}")
        if people:
            _show_agreement(*sets.compare_rankings(study, ours, people), as_json)
        else:
            show(ours["question_checks"], as_json)


def _write_canaries(count: int, path: Path) -> None:
    from judgelab.evalsets.canaries import make_canaries
    from judgelab.tables.sheets import require_new_table, write_table

    require_new_table(path, "--out")
    write_table(make_canaries(count), path)
    print(f"Wrote {path}. Publish each `line`, and keep the file: it is how a leak is found later.")


def _config(documents: Path | None, overrides: list[str], count: int | None, check: Path | None) -> Config:
    from judgelab.core.paths import PARAMS
    from judgelab.pipeline.config import parse_config
    from judgelab.pipeline.overrides import merged, nested
    from judgelab.pipeline.study import Study

    config = Study.open(None, overrides, required=False).config
    given = {"world.documents": documents and str(documents), "questions.write.count": count}
    if not (PARAMS.exists() or documents or config.world.documents):
        if not check:
            raise InputError("Name the documents, or go to a study's folder: judgelab questions DOCUMENTS")
        given["questions.file"] = str(check)
    changes = nested({key: value for key, value in given.items() if value})
    return parse_config(merged(config.model_dump(), changes), "the command line")


def _show_agreement(metric: str, found: RankAgreement, as_json: bool) -> None:
    import math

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
