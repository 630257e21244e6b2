"""The sampling design that `sample` records in a table, and the weight that it gives each label."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from judgelab.core.errors import InputError
from judgelab.graders.base import PASS_MARK
from judgelab.stats import Flags, Floats, Ints
from judgelab.stats.significance import rate_is_higher
from judgelab.stats.stratified import leans, skipped_kinds, skipped_scores
from judgelab.tables import cells
from judgelab.tables.table import Table, groups, verdicts

CHOSEN = "chosen"
ROUND = "sample_round"  # when the row joined the sample; 0 if it had its label already
STRATUM = "sample_stratum"
CHANCE = "sample_chance"  # the share of its stratum that is in the sample
DESIGN = (CHOSEN, ROUND, STRATUM, CHANCE)
LABEL_SCALE = "label_scale"  # in a table from `label --export`, the scale of `human` and of each `human_NAME`
# Labels count as picked by the judge's verdict when its share among them is this far off, and not by chance.
SKEW = 0.15
SKEW_P = 1e-4
MOST_SKIPPED = 0.15  # the share of the rows that no label may represent, in an audit that gives a verdict


@dataclass(frozen=True)
class Rows:
    """A table's verdicts as arrays, with NaN for a blank. Groups are numbered in the order of their names."""

    judge: Floats
    human: Floats
    names: pl.Series
    groups: Ints
    stated: tuple[float, float] | None = None  # the labels' range, where the table states it

    @property
    def labelled(self) -> Flags:
        return ~np.isnan(self.human)

    @property
    def label_range(self) -> tuple[float, float]:
        return self.stated or value_range(self.human)

    def members(self) -> list[Ints]:
        """The positions of each group's rows."""
        return np.split(np.argsort(self.groups, kind="stable"), np.cumsum(np.bincount(self.groups))[:-1])


def read_rows(table: Table, judge: str, human: str | None, by: list[str]) -> Rows:
    if table.frame.is_empty():
        raise InputError(f"{table.source} has no rows.")
    scores, names = verdicts(table, judge).to_numpy(), groups(table, *by)
    labels = np.full(len(scores), np.nan) if human is None else verdicts(table, human).to_numpy()
    stated = stated_range(table, human) if human else None
    return Rows(scores, labels, names.unique().sort(), group_numbers(names), stated)


def stated_range(table: Table, human: str) -> tuple[float, float] | None:
    """As `value_range`, from a `label_scale` such as "1 to 5" that holds all the column's labels."""
    scales = cells.stripped(table.optional(LABEL_SCALE)).drop_nulls().unique()
    ends = re.fullmatch(r"(-?\d+) to (-?\d+)", scales[0]) if len(scales) == 1 else None
    if not ends or not table.column(human).name.startswith("human"):
        return None
    low, high = float(ends[1]), float(ends[2])
    return (low, high - low) if low < high and verdicts(table, human).is_between(low, high).all() else None


def group_numbers(names: pl.Series) -> Ints:
    """From 0, in sorted order, with blanks as one more name."""
    names = names.fill_null("")
    return names.cast(pl.Enum(names.unique().sort())).to_physical().to_numpy().astype(np.intp)


def clusters(table: Table) -> Ints:
    """Rows of one question share a number. A row without a question_id stands alone."""
    alone = np.arange(table.frame.height)
    if "question_id" not in table:
        return alone
    questions = cells.stripped(table.column("question_id"))
    return np.where(questions.is_null(), alone + len(alone), group_numbers(questions))


def value_range(values: Floats) -> tuple[float, float]:
    """The lowest value and the span: 0 and 1 for verdicts and rates, else those of a rating from 0 or 1 up."""
    known = values[~np.isnan(values)]
    low, high = known.min(initial=1), known.max(initial=1)
    low = min(low, 0) if high == 1 or low < 1 else low
    return float(low), float(high - low)


def in_unit_range(values: Floats, stated: tuple[float, float] | None = None) -> Floats:
    low, span = stated or value_range(values)
    return (values - low) / span


def recorded(table: Table) -> tuple[pl.Series, Floats] | None:
    """Each row's stratum and round (NaN if it is not in the sample), if `sample` has written them."""
    if STRATUM not in table and ROUND not in table:
        return None
    strata, rounds = cells.stripped(table.column(STRATUM)), table.numbers(ROUND).to_numpy()
    if np.isnan(rounds).all():
        return None
    if CHANCE in table and not np.isnan(rounds).any() and (table.numbers(CHANCE) < 0.9).any():
        raise InputError(f"{table.source} holds only the rows that were chosen. Give all the rows that `sample` wrote.")
    return strata, rounds


class Weights(NamedTuple):
    weights: Floats  # the rows that each label represents; 0 where there is no label, or none that can be used
    skipped: Flags  # rows that no label represents
    planned: Flags  # groups whose weights come from a design
    leaning: Flags  # groups without one whose labels favour some of the judge's scores


def label_weights(table: Table, rows: Rows) -> Weights:
    """Weights by the recorded design. A group with no label in the design has its labels taken as random."""
    weights, skipped, planned = _by_design(table, rows)
    kinds = [group_numbers(groups(table, name)) for name in ("system", "slice") if name in table]
    labelled, leaning = rows.labelled, np.zeros_like(planned)
    judge, human = in_unit_range(rows.judge), in_unit_range(rows.human, rows.stated)
    for group, at in enumerate(rows.members()):
        if labelled[at].all():
            weights[at], skipped[at] = 1, False
        elif not planned[group] and labelled[at].any():
            leaning[group] = leans(rows.judge[at], labelled[at])
            missed = [skipped_kinds(kind[at], labelled[at]) for kind in kinds]
            if _picked_by_outcome(judge[at], human[at], leaning[group]):
                missed.append(~labelled[at])
            skipped[at] = np.any([skipped_scores(rows.judge[at], labelled[at]), *missed], axis=0)
            weights[at] = np.where(labelled[at], (~skipped[at]).sum() / labelled[at].sum(), 0)
    return Weights(weights, skipped, planned, leaning)


def _picked_by_outcome(judge: Floats, human: Floats, leaning: bool) -> bool:
    """Whether people marked only the failures, only the passes, or only the judge's mistakes."""
    known = ~np.isnan(human)
    passed, human = judge[known] >= PASS_MARK, human[known]
    only_mistakes = len(human) >= 10 and 0 < passed.sum() < len(human) and (human == ~passed).all()
    return bool(only_mistakes or (leaning and np.ptp(human) == 0))


def _by_design(table: Table, rows: Rows) -> tuple[Floats, Flags, Flags]:
    """A label from outside the sample may have been picked for what it says, so it gets no weight."""
    design, size = recorded(table), len(rows.human)
    if design is None:
        return np.zeros(size), np.ones(size, bool), np.zeros(len(rows.names), bool)
    strata, labelled = group_numbers(design[0]), rows.labelled
    sizes = np.bincount(strata)
    complete = np.bincount(strata, labelled) == sizes
    used = labelled & (~np.isnan(design[1]) | complete[strata])
    labels = np.bincount(strata, used)
    planned = np.bincount(rows.groups, used) > 0
    return np.where(used, (sizes / labels.clip(min=1))[strata], 0), (labels == 0)[strata], planned


class Weighted(NamedTuple):
    votes: pl.DataFrame  # those with a label that can be used, and their `weight`
    notes: Sequence[str] = ()
    representative: bool = True


def weighting(table: Table, votes: pl.DataFrame, column: str | None) -> Callable[[pl.DataFrame], Weighted]:
    """How to weight any group of the votes: by the user's column, by a recorded design, or else by verdict."""
    if not column and recorded(table) is None:
        return _by_verdict
    rows = votes.group_by("row").agg(pl.col("score").first(), pl.col("rating").mean()).sort("row")
    if column:
        weights = table.numbers(column)
        usable = ((weights > 0) & weights.is_finite()).fill_null(False)
        table.refuse(rows["rating"].is_not_null() & ~usable, lambda _: f"a label needs a {column} above 0")
        return partial(_by_row, column, weights.to_numpy(), np.zeros(len(rows), bool))
    one_group = pl.Series(["all"]), np.zeros(len(rows), np.intp)
    design = label_weights(table, Rows(rows["score"].to_numpy(), rows["rating"].to_numpy(), *one_group))
    if not design.planned[0]:
        return _by_verdict
    return partial(_by_row, "the design of the sample", design.weights, design.skipped)


def _by_row(source: str, weights: Floats, skipped: Flags, votes: pl.DataFrame) -> Weighted:
    labelled = votes.drop_nulls("human")
    used = _shared(labelled, pl.Series(weights)[labelled["row"]]).filter(pl.col("weight") > 0)
    if skipped[votes["row"].to_numpy()].sum() > MOST_SKIPPED * len(votes):
        return Weighted(used, ["Whole strata of the sample have no label yet: label every chosen row."], False)
    notes = [f"Weighted by {source}."]
    if outside := len(labelled) - len(used):
        notes.append(f"Left out: {outside:,} labels from outside the sample.")
    return Weighted(used, notes)


def _by_verdict(votes: pl.DataFrame) -> Weighted:
    """Equal weights, unless the labels plainly favour one of the judge's verdicts: then post-stratify by verdict."""
    labelled = votes.drop_nulls("human").with_columns(weight=1.0)
    if len(labelled) in (0, len(votes)):
        return Weighted(labelled)
    items = votes.group_by("item").agg(pl.col("judge", "cluster").first(), labelled=pl.col("human").count() > 0)
    if not any(_is_favoured(items["judge"] == level, items) for level in items["judge"].unique()):
        return Weighted(labelled)
    verdicts = items.group_by("judge").agg(rows=pl.len(), labels=pl.col("labelled").sum())
    if verdicts.filter(labels=0)["rows"].sum() > MOST_SKIPPED * len(items):
        advice = "Rows with one of the judge's verdicts have no labels at all. Choose rows with `judgelab sample`."
        return Weighted(labelled, [advice], False)
    weights = pl.col("judge").replace_strict(verdicts["judge"], verdicts["rows"] / verdicts["labels"], default=1.0)
    note = "The labels favour one of the judge's verdicts, so they are weighted back to the whole table."
    return Weighted(_shared(labelled, weights), [note])


def _is_favoured(given: pl.Series, items: pl.DataFrame) -> bool:
    labelled = items["labelled"].to_numpy()
    excess = float(given.to_numpy()[labelled].mean() - given.to_numpy().mean())
    return excess > SKEW and rate_is_higher(given, labelled, np.ones(len(items)), items["cluster"]) < SKEW_P


def _shared(votes: pl.DataFrame, weights: pl.Series | pl.Expr) -> pl.DataFrame:
    """An item's labels share its weight."""
    return votes.with_columns(weight=weights).with_columns(pl.col("weight") / pl.len().over("item"))
