"""Choose the rows that people should label."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from judgelab.auditing import design
from judgelab.auditing.design import CHANCE, CHOSEN, ROUND, STRATUM, Rows
from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.stats import stratified as planning
from judgelab.stats.arrays import Flags, Floats, Ints
from judgelab.stats.stratified import expected_width
from judgelab.tables.reader import Source, open_table
from judgelab.tables.table import Table, column_name
from judgelab.tables.verdicts import column_names

SHOWN_ROWS = 10


@dataclass(frozen=True)
class Draw:
    names: pl.Series  # each row's stratum
    rounds: Floats

    def columns(self) -> list[pl.Series]:
        rounds = pl.Series(ROUND, self.rounds).fill_nan(None).cast(pl.Int64)
        table = pl.DataFrame([self.names.alias(STRATUM), rounds])
        chance = pl.col(ROUND).is_not_null().mean().over(STRATUM).round_sig_figs(6)
        chosen = (pl.col(ROUND) > 0).fill_null(False)
        return table.select(chosen.alias(CHOSEN), ROUND, STRATUM, chance.alias(CHANCE)).get_columns()


@dataclass(frozen=True)
class SamplingPlan:
    """A table before its next round. Scores and labels are in [0, 1], and `span` is the range that labels had."""

    rows: Rows
    span: float
    earlier: pl.Series  # each row's stratum so far, if it has one
    rounds: Floats
    lots: Floats  # a stratum's rows are drawn in this order

    @classmethod
    def of(cls, table: Table, judge: str, human: str | None, by: list[str], seed: int) -> "SamplingPlan":
        given, recorded = design.read_rows(table, judge, human, by), design.recorded(table)
        if CHOSEN in table.frame.columns and STRATUM not in table:
            raise InputError(f"{table.source} has a column {CHOSEN!r} of its own, which would be lost. Rename it.")
        rows = Rows(design.in_unit_range(given.judge), design.in_unit_range(given.human), given.names, given.groups)
        size = len(rows.judge)
        earlier, rounds = recorded or (pl.repeat(None, size, dtype=pl.String, eager=True), _round_zero(table, rows))
        # A bare seed could repeat the very numbers from which the table was simulated or shuffled.
        lots = np.random.default_rng(int(digest("sample", int(seed), int(np.isfinite(rounds).sum())), 16)).random(size)
        return cls(rows, design.scale(given.human)[1], earlier, rounds, lots)

    @property
    def open(self) -> Flags:
        """The rows that can still be chosen."""
        return np.isnan(self.rounds) & ~self.rows.labelled

    @property
    def _next_round(self) -> int:
        return int(np.nanmax(self.rounds, initial=0)) + 1

    def choose(self, n: int | None, width: float | None) -> Draw:
        """A draw of n rows, or else of as many as `width` needs, that leaves no stratum without a label."""
        if n is None and width is None:
            raise InputError("Give the number of rows to label (-n), or the width of interval that you want (--width).")
        if n is None and width is not None:
            n = self.needed(width)
        if n is None:
            raise InputError(f"An interval {width:g} wide needs more rows than the table has, even with all labelled.")
        draw = self.draw(n)
        if bare := draw.names.n_unique() - draw.names.filter(~np.isnan(draw.rounds)).n_unique():
            raise InputError(f"With {n:,} rows, {bare:,} of the strata get no label. Choose more, or fewer groups.")
        return draw

    def draw(self, n: int) -> Draw:
        """Take rows by priority until n need a label. A labelled row that is met on the way joins in round 0."""
        if n < 0:
            raise InputError(f"The number of rows to label cannot be {n}.")
        names = self._strata(n)
        strata, in_sample = design.group_numbers(names), ~np.isnan(self.rounds)
        order = np.lexsort((self.lots, ~in_sample, strata))
        places = np.argsort(order) - np.searchsorted(strata[order], strata)
        priorities = planning.priorities(self._importance(strata, n)[strata], places)
        ranked = np.lexsort((self.lots, -priorities))
        ranked = ranked[~in_sample[ranked]]
        taken = ranked[: np.searchsorted(np.cumsum(self.open[ranked]), n) + 1 if n else 0]
        rounds = self.rounds.copy()
        rounds[taken] = self.open[taken] * self._next_round
        return Draw(names, rounds)

    def _budgets(self, n: int) -> Floats:
        """About how many labels each group will have."""
        roots = np.sqrt(np.bincount(self.rows.groups))
        budgets: Floats = max(n + np.isfinite(self.rounds).sum(), 1) * roots / roots.sum()
        return budgets

    def _strata(self, n: int) -> pl.Series:
        """Earlier strata are kept, and only split by group: their rows were drawn with equal chances."""
        rows, ranges = self.rows, np.zeros(len(self.lots), np.intp)
        for at, budget in zip(rows.members(), self._budgets(n), strict=True):
            ranges[at] = planning.cut_scores(rows.judge[at], int(budget + 1e-9))
        table = pl.DataFrame({"group": rows.names.gather(rows.groups), "range": ranges + 1, "earlier": self.earlier})
        group, earlier = pl.col("group"), pl.col("earlier")
        added = f", added in round {self._next_round}" if self.earlier.count() else ""
        new = pl.format(f"range {{}} of {{}}{added}", "range", group)
        kept = pl.when(group.n_unique().over(earlier) > 1).then(earlier + " / " + group).otherwise(earlier)
        return table.select(pl.coalesce(kept, new)).to_series()

    def _importance(self, strata: Ints, n: int) -> Floats:
        """Weight x spread of each stratum, for the least mean variance of the groups' estimates over all rows."""
        rows, sizes = self.rows, np.bincount(strata)
        expected = np.zeros(len(strata))
        for at in rows.members():
            expected[at] = planning.expected_rates(rows.judge[at])
        group = self._group_of(strata)
        spreads = planning.spreads(np.bincount(strata, expected) / sizes, *self._seen(strata), self._budgets(n)[group])
        importance: Floats = spreads * sizes / np.sqrt(np.bincount(rows.groups)[group] * len(strata))
        return importance

    def _group_of(self, strata: Ints) -> Ints:
        return self.rows.groups[np.unique(strata, return_index=True)[1]]

    def _seen(self, strata: Ints) -> tuple[Floats, Floats, Floats]:
        """The count, sum and sum of squares of the sample's labels in each stratum."""
        used = self.rows.labelled & ~np.isnan(self.rounds)
        labels = np.where(used, self.rows.human, 0)
        count, sums, squares = (np.bincount(strata, each).astype(float) for each in (used, labels, labels**2))
        return count, sums, squares

    def widest(self, draw: Draw) -> float:
        """The widest interval that a group can expect, once the drawn rows are labelled."""
        strata = design.group_numbers(draw.names)
        sizes, labels, group = np.bincount(strata), np.bincount(strata, ~np.isnan(draw.rounds)), self._group_of(strata)
        columns = np.array([sizes, labels, *self._seen(strata)])
        return self.span * max(expected_width(*columns[:, group == each]) for each in range(len(self.rows.names)))

    def needed(self, width: float) -> int | None:
        """The fewest further labels for an interval this wide in every group, or None if all the rows are too few."""
        if not width > 0:
            raise InputError(f"The width of an interval must be above 0, such as 0.1; it is {width:g}.")
        counts = range(self.open.sum() + 1)
        needed = bisect_left(counts, True, key=lambda n: self.widest(self.draw(n)) <= width)
        return needed if needed in counts else None

    def advice(self, width: float) -> str:
        needed = self.needed(width)
        if needed is None:
            return f"An interval {width:g} wide needs more rows than the table has."
        if self.rows.labelled.any():
            return f"An interval {width:g} wide needs about {needed:,} more labels."
        return (
            f"An interval {width:g} wide needs about {needed:,} labels if the judge is no help. "
            "Label a first round, then ask again with --human to see how many the judge saves."
        )

    def summary(self, draw: Draw, table: Table) -> pl.DataFrame:
        """One line a stratum, with the first of the rows to label, numbered as in the table's file."""
        scores = pl.col("score").fill_nan(None)
        waiting = (draw.rounds > 0) & ~self.rows.labelled & np.isnan(self.rounds)
        columns = {"stratum": draw.names, "score": self.rows.judge, "waiting": waiting, "row": list(table.rows)}
        first = pl.col("row").filter("waiting").head(SHOWN_ROWS).cast(pl.String).str.join(" ")
        return (
            pl.DataFrame(columns)
            .group_by("stratum")
            .agg(n=pl.len(), mean_score=scores.mean(), chosen=pl.col("waiting").sum(), first_rows=first)
            .sort("stratum")
        )


def _round_zero(table: Table, rows: Rows) -> Floats:
    """Labels from before any design count as a round of their own, in the groups where they look random."""
    weights = design.label_weights(table, rows)
    doubtful = weights.leaning | (np.bincount(rows.groups, weights.skipped) > 0)
    return np.where(rows.labelled & ~doubtful[rows.groups], 0, np.nan)


def sample(
    source: Source,
    *,
    judge: str,
    n: int | None = None,
    by: str | Sequence[str] | None = None,
    human: str | None = None,
    width: float | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """The table, with `chosen` true on n more rows to label, and the design that `estimate` reads.

    Without `n`, as many are chosen as an interval of `width` needs in every group. A table that has a design gets a
    further round, which is allotted by the labels in `human`.
    """
    table = open_table(source)
    plan = SamplingPlan.of(table, judge, human, column_names(by), seed)
    return _as_given(source, table).with_columns(plan.choose(n, width).columns())


def _as_given(source: Source, table: Table) -> pl.DataFrame:
    """A frame keeps its own headers."""
    if isinstance(source, pl.DataFrame):
        return source
    headers = {column_name(str(header)): str(header) for header in getattr(source, "columns", [])}
    return table.frame.rename(headers, strict=False)
