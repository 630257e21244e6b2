"""A table of verdicts as votes: one row for each label that a person gave, beside a judge's verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from judgelab.auditing.design import clusters, group_numbers
from judgelab.core.errors import InputError
from judgelab.graders.base import PASS_MARK
from judgelab.tables import cells
from judgelab.tables.battles import TIE, WINNERS, winner_scores
from judgelab.tables.table import Table, column_names, groups, verdicts

Names = str | Sequence[str]

FACETS = ("slice", "category", "system", "length")  # the columns in which an audit looks for weak spots
BOTH_ORDERS = (["a_shown_first", "b_shown_first"], ["g1_winner", "g2_winner"])
MOST_GRADES = 11
# Columns that tell one item from another, where each of a person's labels has its own row.
ITEM_COLUMNS = "record_hash item_id item question_id question turn trial system metric judge answer".split()  # noqa: SIM905
PAIR_COLUMNS = ["model_a", "model_b", "answer_a", "answer_b"]


@dataclass(frozen=True)
class Scale:
    """How verdicts and labels are compared. Binary and continuous ones are read as 0 or 1 at their pass marks."""

    kind: Literal["binary", "graded", "continuous", "pairwise"]
    levels: tuple[float, ...] = (0.0, 1.0)
    judge_mark: float = PASS_MARK
    human_mark: float = PASS_MARK

    @property
    def passes(self) -> bool:
        return self.kind in ("binary", "continuous")

    def level(self, column: str, mark: float) -> pl.Expr:
        if self.passes:
            return (pl.col(column) >= mark).cast(pl.Int64)
        return pl.col(column).replace_strict(self.levels, range(len(self.levels)), return_dtype=pl.Int64)


def read_judges(
    table: Table, judge: Names, human: Names, swapped: str | None, pass_mark: float | None
) -> dict[str, tuple[pl.DataFrame, Scale]]:
    """Each judge's votes, in the same order."""
    judges = column_names(judge)
    if swapped is None and judges in BOTH_ORDERS:
        judges, swapped = judges[:1], judges[1]
    if not judges or (swapped and len(judges) > 1):
        raise InputError("Name the judge's column. With a swapped order, name one judge.")
    if table.frame.is_empty():
        raise InputError(f"{table.source} has no rows.")
    return {name: _read_votes(table, name, column_names(human), swapped, pass_mark) for name in judges}


def _read_votes(
    table: Table, judge: str, humans: Sequence[str], swapped: str | None, pass_mark: float | None
) -> tuple[pl.DataFrame, Scale]:
    """Each row of the table once for each column of people, with nulls where there is no label or no verdict.

    The columns are row, item, cluster and rater; `score` and `rating` as the judge and the person gave them; and
    `judge` and `human` as levels of the scale. With both orders, `first` and `second` are the level in each.
    """
    names = [judge, *humans, *filter(None, [swapped])]
    found = [table.column(name).name for name in names]
    if not humans or len(set(found)) < len(found):
        raise InputError("Name one column for the judge, and another for each person.")
    pairwise = swapped is not None or _are_pairwise(table, names)
    values = {name: _sides(table, name) if pairwise else verdicts(table, name) for name in names}
    rows = _identities(table, humans).with_columns(score=values[judge])
    scale = Scale("pairwise", (0.0, TIE, 1.0))
    if swapped:
        first, second = values[judge], values[swapped]
        score = pl.when(first == second).then(first).when(first != second).then(TIE)  # null unless both are known
        rows = rows.with_columns(first=first, second=second, score=score)
        rows = rows.with_columns(scale.level(order, TIE) for order in ("first", "second"))
    votes = pl.concat(rows.with_columns(pl.col("rater").fill_null(name), rating=values[name]) for name in humans)
    if not pairwise:
        scale = _scale_of(votes["score"], votes["rating"], pass_mark)
    levels = {"judge": scale.level("score", scale.judge_mark), "human": scale.level("rating", scale.human_mark)}
    return votes.with_columns(**levels), scale


def rater_pairs(votes: pl.DataFrame) -> pl.DataFrame:
    """Every two people who labelled the same item, as `human` and `other`, with the item's number of `labels`."""
    labels = votes.unique(["item", "rater"], keep="last", maintain_order=True)
    labels = labels.select("item", "rater", "cluster", "weight", "human", labels=pl.len().over("item"))
    others = labels.select("item", other_rater="rater", other="human")
    return labels.join(others, on="item", maintain_order="left_right").filter(pl.col("rater") < pl.col("other_rater"))


def with_lengths(table: Table) -> Table:
    """Add `length`, unless the table has one: each answer's third by length; for pairs, which side is longer."""
    if "length" in table or table.frame.is_empty():
        return table
    if "answer" in table:
        lengths = _characters(table, "answer").to_numpy()
        thirds = np.searchsorted(np.quantile(lengths, [1 / 3, 2 / 3]), lengths)
        return table.with_columns(pl.Series("length", ["short", "medium", "long"]).gather(thirds))
    if "answer_a" in table and "answer_b" in table:
        lead = (_characters(table, "answer_a") - _characters(table, "answer_b")).sign()
        return table.with_columns(pl.Series("length", ["b longer", "equal", "a longer"]).gather(lead + 1))
    return table


def _characters(table: Table, name: str) -> pl.Series:
    return cells.texts(table.column(name)).str.len_chars().fill_null(0).cast(pl.Int64)


def _are_pairwise(table: Table, names: Sequence[str]) -> bool:
    if table.find("model_a", "answer_a") and not any(_is_label(table.column(name)) for name in names):
        return True
    return any(cells.keywords(table.column(name).unique()).is_in(list(WINNERS)).any() for name in names)


def _is_label(column: pl.Series) -> bool:
    """Whether it holds something that no pairwise verdict is, such as "pass" or a grade."""
    numbers = cells.numbers(column.unique())
    words = cells.labels(column.unique()).is_not_null().sum() > numbers.is_in([0.0, 1.0]).sum()
    return words or not numbers.is_in([0.0, TIE, 1.0]).all()


def _sides(table: Table, name: str) -> pl.Series:
    """Side a's score: 1 for a win and 0.5 for a tie."""
    column = table.column(name)
    numbers = cells.numbers(column, table.decimal_comma)
    if cells.unread(column, numbers).any():
        return winner_scores(table, name)
    table.refuse(~numbers.is_in([0.0, TIE, 1.0]), lambda at: f"{name} is {numbers[at]:g}. Write a, b or tie")
    return numbers


def _identities(table: Table, humans: Sequence[str]) -> pl.DataFrame:
    """Each row's item, bootstrap cluster and annotator. Without an annotator column, each row is an item."""
    row = pl.int_range(table.frame.height, eager=True)
    item, rater = row, pl.repeat(None, len(row), dtype=pl.String, eager=True)
    annotator = table.find("annotator", "rater", "labeller", "labeler")
    if annotator and len(humans) == 1 and annotator != table.column(humans[0]).name:
        names = [name for name in (*ITEM_COLUMNS, *PAIR_COLUMNS) if name in table]
        if set(names) <= {"system", "metric", "judge", "turn", "trial", "model_a", "model_b"}:
            names = [*names, "id"] if "id" in table else []
        rater = groups(table, annotator)
        item = pl.Series(group_numbers(groups(table, *names))) if names else row
    cluster = clusters(table) if "question_id" in table else item
    return pl.DataFrame({"row": row, "item": item, "cluster": cluster, "rater": rater})


def _scale_of(scores: pl.Series, ratings: pl.Series, pass_mark: float | None) -> Scale:
    judged, rated = (set(values.drop_nulls().unique()) for values in (scores, ratings))
    levels = sorted(judged | rated)
    if set(levels) <= {0, 1}:
        return Scale("binary")
    same_scale = scale_top(judged) == scale_top(rated)
    graded = not (rated <= {0, 1} or judged <= {0, 1}) and len(levels) <= MOST_GRADES
    if same_scale and graded and pass_mark is None:
        # With one level alone there would be no room for a disagreement, and so no interval.
        return Scale("graded", tuple(levels) if len(levels) > 1 else (levels[0] - 1, levels[0]))
    if pass_mark is not None and pass_mark > scale_top(judged):
        if pass_mark > scale_top(rated):
            raise InputError(f"The pass mark is {pass_mark:g}, but no score or label is above {max(levels):g}.")
        return Scale("continuous", judge_mark=_middle(judged), human_mark=pass_mark)
    judge_mark = _middle(set(levels) if same_scale else judged) if pass_mark is None else pass_mark
    human_mark = judge_mark if same_scale and not rated <= {0, 1} else _middle(rated)
    return Scale("continuous", judge_mark=judge_mark, human_mark=human_mark)


def scale_top(values: Iterable[float | None]) -> float:
    """The top of the usual scale that holds these values."""
    highest = max((value for value in values if value is not None), default=1)
    return next((top for top in (1, 5, 10, 100) if highest <= top), highest)


def _middle(values: set[float]) -> float:
    lowest, top = min(values, default=0), scale_top(values)
    if lowest >= 0 and top in (1, 100):
        return top / 2
    return (min(lowest, 1) + max(values)) / 2
