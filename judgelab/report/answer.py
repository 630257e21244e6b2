"""The answer in plain words, for the top of the page and for the terminal."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from judgelab.graders.catalogue import expand
from judgelab.graders.support import skipped_line
from judgelab.report.diagnosis import CAUSES
from judgelab.report.results import Results, Row
from judgelab.report.summary import overall
from judgelab.report.wording import counted, interval, listed, metric_name, metric_title, percent, points

TERMINAL_WIDTH = 110


class Finding(NamedTuple):
    question: str
    headline: str
    detail: str


def findings(results: Results) -> list[Finding]:
    if results.board[0]["estimate"] is None:
        return [Finding("How good is it?", "Nothing could be scored", "Every row failed; the causes are listed below.")]
    margin = [_margin(results)] if len(results.board) > 1 else []
    return [_best(results), *margin, *_first_fix(results), _trust(results)]


def notes(results: Results) -> Iterator[str]:
    """What the reader must know to read the numbers rightly."""
    study = results.study
    if study["simulated"]:
        yield "Varn is a simulated world. These figures show how the methods behave, not how any real model does."
    if study["limit"]:
        yield f"Only a random sample was scored: {counted(results.records['question_id'].n_unique(), 'question')}."
    if study["metrics"]["split"] != "all":
        yield f"Only the {study['metrics']['split']} split is counted."
    if line := skipped_line(results.records, expand(study["asked_for"])):
        yield line
    for row in overall(results.summary).filter(pl.col("unscored") > 0).top_k(1, by="unscored").iter_rows(named=True):
        yield (
            f"Some rows went unscored. The most: {row['unscored']:,} of {row['rows']:,} rows of {row['system']}. Its "
            f"{metric_name(row['metric'])} lies between {percent(row['floor'])} and {percent(row['ceiling'])}."
        )
    if any(key.startswith("judge.") for changes in study["changes"].values() for key in changes):
        yield "The variants were not all judged alike, so a gap may come from the judge and not from the answers."
    for system, judge in study["own_judges"].items():
        yield f"{judge} judged {system}, which runs a model of its own family. Judges tend to favour their own."


def as_text(results: Results) -> str:
    table = Table("rank", "system", metric_title(results.primary), "95% interval", "n", "unscored", box=box.SIMPLE_HEAD)
    for row in results.board:
        ends = interval(row["lo"], row["hi"]) if row["n"] else ""
        cells = (rank_label(row, results), row["system"], percent(row["estimate"]), ends, row["n"], row["unscored"])
        table.add_row(*(Text(str(cell)) for cell in cells))
    buffer = io.StringIO()
    Console(file=buffer, width=TERMINAL_WIDTH, color_system=None, force_jupyter=False).print(table)
    lines = [line.rstrip() for line in buffer.getvalue().splitlines()][1:]
    said = [f"{finding.headline}. {finding.detail}" for finding in findings(results)]
    return "\n".join([*lines, *said, *notes(results)])


def rank_label(row: Row, results: Results) -> str:
    shared = sum(other["rank"] == row["rank"] for other in results.board) > 1
    return "–" if row["rank"] is None else f"{row['rank']}{'=' * shared}"


def _best(results: Results) -> Finding:
    best, tied = results.board[0], [row["system"] for row in results.board[1:] if row["tied"]]
    figure = (
        f"{percent(best['estimate'])} on {metric_name(results.primary)} "
        f"(95% interval {interval(best['lo'], best['hi'])}, {counted(best['n'], 'question')})"
    )
    if len(results.board) == 1:
        return Finding(
            "How good is it?",
            f"{metric_title(results.primary)}: {percent(best['estimate'])}",
            f"{best['system']} scores {figure}.",
        )
    if tied:
        detail = f"{best['system']} leads with {figure}, but cannot be told from {listed(tied)}."
        return Finding("Which is best?", f"{len(tied) + 1} are tied for first", detail)
    return Finding("Which is best?", f"{best['system']} is best", f"It scores {figure}.")


def _margin(results: Results) -> Finding:
    best, second = results.board[:2]
    if second["gap"] is None:
        return Finding("By how much?", "Not known", f"No row of {second['system']} could be scored.")
    ends = interval(second["gap_lo"], second["gap_hi"])
    detail = f"It leads {second['system']} by {points(second['gap'])} points ({ends})"
    detail += ", which may be chance." if second["tied"] else "."
    if best["change"] is None or second["is_baseline"]:
        return Finding("By how much?", f"{points(second['gap'])} points over the next", detail)
    headline = f"{points(best['change'])} points over the baseline"
    return Finding(
        "By how much?", headline, f"The 95% interval is {interval(best['change_lo'], best['change_hi'])}. {detail}"
    )


def _first_fix(results: Results) -> Iterator[Finding]:
    best = results.systems[0]
    counts = {cause: results.causes.get((best, cause), 0) for cause in CAUSES}
    if total := sum(counts.values()):
        top = max(counts, key=counts.__getitem__)
        cause = CAUSES[top]
        detail = f"In {counts[top]:,} of the {counted(total, 'failure')} of {best}, {cause.meaning}. {cause.advice}"
        yield Finding("What to fix first?", f"The commonest failure: {cause.label.lower()}", detail)


def _trust(results: Results) -> Finding:
    question = "Can the judge be believed?"
    judges = results.scores.filter(pl.col("metric") == results.primary)["judge"].unique(maintain_order=True).to_list()
    if judges == ["code"]:
        return Finding(question, "No judge was needed", f"{metric_title(results.primary)} is computed by code.")
    if errors := [
        abs(row["estimate"] - row["truth"]) for row in results.board if row["truth"] is not None and row["n"]
    ]:
        detail = "The generator is simulated, so the truth is known. It stands beside each estimate."
        return Finding(question, f"The judge is within {points(max(errors))} points of the truth", detail)
    detail = f"These are the verdicts of {listed(judges)}. The intervals allow for chance, not for a judge's mistakes."
    return Finding(question, "No human label has checked the judge", detail)
