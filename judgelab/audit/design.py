"""The design that `sample` records in a table, and the weight that it gives each label."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from judgelab.errors import InputError
from judgelab.graders.base import PASS_MARK
from judgelab.stats.arrays import Flags, Floats, Ints
from judgelab.stats.strata import leans, skipped_kinds, skipped_scores
from judgelab.tables import cells
from judgelab.tables.table import Table
from judgelab.tables.verdicts import groups, verdicts

CHOSEN = "chosen"
ROUND = "sample_round"  # when the row joined the sample; 0 if it had its label already
STRATUM = "sample_stratum"
CHANCE = "sample_chance"  # the share of its stratum that is in the sample
DESIGN = (CHOSEN, ROUND, STRATUM, CHANCE)


@dataclass(frozen=True)
class Rows:
    """A table's verdicts as arrays, with NaN for a blank. Groups are numbered in the order of their names."""

    judge: Floats
    human: Floats
    names: pl.Series
    groups: Ints

    @property
    def labelled(self) -> Flags:
        return ~np.isnan(self.human)

    def members(self) -> list[Ints]:
        """The positions of each group's rows."""
        return np.split(np.argsort(self.groups, kind="stable"), np.cumsum(np.bincount(self.groups))[:-1])


def read_rows(table: Table, judge: str, human: str | None, by: list[str]) -> Rows:
    if table.frame.is_empty():
        raise InputError(f"{table.source} has no rows.")
    scores, names = verdicts(table, judge).to_numpy(), groups(table, *by)
    labels = np.full(len(scores), np.nan) if human is None else verdicts(table, human).to_numpy()
    return Rows(scores, labels, names.unique().sort(), numbered(names))


def numbered(names: pl.Series) -> Ints:
    """From 0, in sorted order, with blanks as one more name."""
    names = names.fill_null("")
    return names.cast(pl.Enum(names.unique().sort())).to_physical().to_numpy().astype(np.intp)


def clusters(table: Table) -> Ints:
    """Rows of one question share a number. A row without a question_id stands alone."""
    alone = np.arange(table.frame.height)
    if "question_id" not in table:
        return alone
    questions = cells.stripped(table.column("question_id"))
    return np.where(questions.is_null(), alone + len(alone), numbered(questions))


def scale(values: Floats) -> tuple[float, float]:
    """The lowest value and the span: 0 and 1 for verdicts and rates, else those of a rating from 0 or 1 up."""
    known = values[~np.isnan(values)]
    low, high = known.min(initial=1), known.max(initial=1)
    low = min(low, 0) if high == 1 or low < 1 else low
    return float(low), float(high - low)


def in_unit_range(values: Floats) -> Floats:
    low, span = scale(values)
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


@dataclass(frozen=True)
class Weights:
    weights: Floats  # the rows that each label stands for; 0 where there is no label, or none that can be used
    skipped: Flags  # rows for which no label stands
    planned: Flags  # groups whose weights come from a design
    leaning: Flags  # groups without one whose labels favour some of the judge's scores


def label_weights(table: Table, rows: Rows) -> Weights:
    """Weights by the recorded design. A group with no label in the design has its labels taken as random."""
    weights, skipped, planned = _by_design(table, rows)
    kinds = [numbered(groups(table, name)) for name in ("system", "slice") if name in table]
    labelled, leaning = rows.labelled, np.zeros_like(planned)
    judge, human = in_unit_range(rows.judge), in_unit_range(rows.human)
    for group, at in enumerate(rows.members()):
        if labelled[at].all():
            weights[at], skipped[at] = 1, False
        elif not planned[group] and labelled[at].any():
            leaning[group] = leans(rows.judge[at], labelled[at])
            missed = [skipped_kinds(kind[at], labelled[at]) for kind in kinds]
            if _picked_by_outcome(judge[at], human[at], leaning[group]):
                missed.append(~labelled[at])
            skipped[at] = np.any([skipped_scores(rows.judge[at], labelled[at]), *missed], axis=0)
            weights[at] = labelled[at] * (~skipped[at]).sum() / labelled[at].sum()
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
    strata, labelled = numbered(design[0]), rows.labelled
    sizes = np.bincount(strata)
    complete = np.bincount(strata, labelled) == sizes
    used = labelled & (~np.isnan(design[1]) | complete[strata])
    labels = np.bincount(strata, used)
    planned = np.bincount(rows.groups, used) > 0
    return used * (sizes / labels.clip(min=1))[strata], (labels == 0)[strata], planned
