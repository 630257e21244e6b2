"""Where a judge and people differ, grouped by the likely cause, to read."""

import polars as pl

from judgelab.auditing.votes import Names, Scale, read_judges, with_lengths
from judgelab.graders.metrics.reference import contains
from judgelab.tables import cells
from judgelab.tables.battles import TIE
from judgelab.tables.reader import Source, open_table
from judgelab.tables.schemas import set_aside
from judgelab.tables.table import Table
from judgelab.text.abstention import is_abstention

NEAR_THE_MARK = 0.1  # of the range of the judge's scores


def disagreements(
    table: Source, *, judge: Names, human: Names, swapped: str | None = None, pass_mark: float | None = None
) -> pl.DataFrame:
    """The rows on which the judge differs from a person, after the columns `cause` and `cases`, the cause's count.

    The most common cause comes first, and within it the widest gaps. `human` may be a second judge. With several
    judges, `grader` says whose disagreement a row is. A cause is a guess from the row's values, to guide the reading.
    """
    table = open_table(table)
    read = read_judges(table, judge, human, swapped, pass_mark)
    found = pl.concat(_causes(with_lengths(table), *read[name]).with_columns(grader=pl.lit(name)) for name in read)
    found = found.with_columns(cases=pl.len().over("grader", "cause"))
    found = found.sort("grader", "cases", "cause", "gap", "row", descending=[False, True, False, True, False])
    ours = found.select(*(["grader"] if len(read) > 1 else []), "cause", "cases")
    return ours.hstack(set_aside(table.frame, ours.columns)[found["row"]])


def _causes(table: Table, votes: pl.DataFrame, scale: Scale) -> pl.DataFrame:
    votes = votes.drop_nulls(["judge", "human"]).with_columns(
        split=pl.col("human").n_unique().over("item") > 1, reach=pl.col("score").max() - pl.col("score").min()
    )
    votes = votes.filter(pl.col("judge") != pl.col("human")).unique("row", maintain_order=True)
    votes = votes.with_columns(_traits(table, votes["row"]))
    higher = pl.col("judge") > pl.col("human")
    gap = (pl.col("score") - (scale.judge_mark if scale.passes else pl.col("rating"))).abs()
    causes = _pairwise_causes(votes, higher) if scale.kind == "pairwise" else _pointwise_causes(scale, higher, gap)
    named = (pl.when(applies).then(pl.lit(cause)) for applies, cause in [(pl.col("split"), "people disagree"), *causes])
    return votes.select("row", gap=gap, cause=pl.coalesce(named))


def _pointwise_causes(scale: Scale, higher: pl.Expr, gap: pl.Expr) -> list[tuple[pl.Expr, str]]:
    """The first that applies is taken."""
    if scale.kind == "graded":
        above, below, slightly = "too high", "too low", "by one grade"
        slight = (pl.col("judge") - pl.col("human")).abs() == 1
    else:
        above, below, slightly = "false pass", "false fail", "near the pass mark"
        slight = gap < NEAR_THE_MARK * pl.col("reach")
    return [
        (higher & pl.col("abstains"), f"{above}: the answer abstains"),
        (higher & slight, f"{above}: {slightly}"),
        (higher & pl.col("quotes"), f"{above}: holds a reference"),
        (higher & (pl.col("length") == "long"), f"{above}: long answer"),
        (higher, above),
        (pl.col("abstains"), f"{below}: the answer abstains"),
        (slight, f"{below}: {slightly}"),
        (~pl.col("quotes"), f"{below}: worded unlike the references"),
        (pl.col("length") == "short", f"{below}: short answer"),
        (pl.lit(True), below),
    ]


def _pairwise_causes(votes: pl.DataFrame, favours_a: pl.Expr) -> list[tuple[pl.Expr, str]]:
    flips = pl.col("first") != pl.col("second") if "first" in votes.columns else pl.lit(False)
    longer = pl.col("length") == pl.when(favours_a).then(pl.lit("a longer")).otherwise(pl.lit("b longer"))
    return [
        (flips, "the verdict changes with the order"),
        (pl.col("score") == TIE, "only the judge sees a tie"),
        (pl.col("rating") == TIE, "only people see a tie"),
        (longer, "opposite winners: the judge picks the longer"),
        (pl.lit(True), "opposite winners"),
    ]


def _traits(table: Table, rows: pl.Series) -> list[pl.Series]:
    """What these rows' texts show. Null where the table lacks the columns."""
    answers = cells.texts(table.optional("answer"))[rows].fill_null("")
    references = table.lists("references")[rows].to_list()
    quotes = [
        bool(contains(answer, wanted)) if wanted else None for answer, wanted in zip(answers, references, strict=True)
    ]
    return [
        pl.Series("abstains", [bool(answer) and is_abstention(answer) for answer in answers], pl.Boolean),
        pl.Series("quotes", quotes, pl.Boolean),
        cells.texts(table.optional("length"))[rows],
    ]
