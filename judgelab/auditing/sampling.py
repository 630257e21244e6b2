"""Choose the rows that people should label."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
import polars as pl

from judgelab.auditing import design
from judgelab.auditing.design import CHANCE, CHOSEN, ROUND, STRATUM, Rows, in_unit_range
from judgelab.auditing.votes import Names
from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.stats import Floats, Ints, stratified
from judgelab.tables.reader import Source, open_table
from judgelab.tables.table import Table, column_name, column_names

SHOWN_ROWS = 10


def sample(
    table: Source,
    *,
    judge: str,
    n: int | None = None,
    by: Names | None = None,
    human: str | None = None,
    width: float | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """The table, with `chosen` true on n more rows to label, and the design that `estimate` reads.

    Without `n`, as many are chosen as an interval of `width` needs in every group. A table that has a design gets a
    further round, which is allocated by the labels in `human`. A frame keeps its own headers.
    """
    opened = open_table(table)
    drawn = SamplingPlan(opened, judge, human, column_names(by), seed).choose(n, width)
    if not isinstance(table, pl.DataFrame):
        headers = {column_name(str(header)): str(header) for header in getattr(table, "columns", [])}
        table = opened.frame.rename(headers, strict=False)
    return table.with_columns(drawn)


class SamplingPlan:
    """A table before its next round of stratified sampling, with its scores and labels scaled to [0, 1]."""

    def __init__(self, table: Table, judge: str, human: str | None, by: list[str], seed: int = 0) -> None:
        given, recorded = design.read_rows(table, judge, human, by), design.recorded(table)
        if CHOSEN in table.frame.columns and STRATUM not in table:
            raise InputError(f"{table.source} has a column {CHOSEN!r} of its own, which would be lost. Rename it.")
        self.table = table
        _, self.span = given.label_range
        labels = in_unit_range(given.human, given.stated)
        self.rows = replace(given, judge=in_unit_range(given.judge), human=labels, stated=None)
        no_strata = pl.repeat(None, len(labels), dtype=pl.String, eager=True)
        # Each row's stratum so far, if it has one, and its round.
        self.earlier, self.rounds = recorded or (no_strata, _round_zero(table, self.rows))
        self.next_round = int(np.nanmax(self.rounds, initial=0)) + 1
        self.in_sample = ~np.isnan(self.rounds)
        self.open = ~self.in_sample & ~self.rows.labelled  # the rows that can still be chosen
        # A stratum's rows are drawn by lot. A bare seed could repeat the numbers that simulated or shuffled the table.
        key = digest("sample", int(seed), int(self.in_sample.sum()))
        self.lots = np.random.default_rng(int(key, 16)).random(len(labels))

    def choose(self, n: int | None, width: float | None) -> pl.DataFrame:
        """The design's columns after a round of n rows, or else of as many as `width` needs."""
        if n is None and width is None:
            raise InputError("Give the number of rows to label (-n), or the width of interval that you want (--width).")
        if n is None and width is not None:
            n = self.needed(width)
        if n is None:
            raise InputError(f"An interval {width:g} wide needs more rows than the table has, even with all labelled.")
        if n < 0:
            raise InputError(f"The number of rows to label cannot be {n}.")
        names, rounds = self._draw(n)
        if bare := names.n_unique() - names.filter(~np.isnan(rounds)).n_unique():
            raise InputError(f"With {n:,} rows, {bare:,} of the strata get no label. Choose more, or fewer groups.")
        drawn = pl.DataFrame({STRATUM: names, ROUND: rounds}, nan_to_null=True).cast({ROUND: pl.Int64})
        chance = pl.col(ROUND).is_not_null().mean().over(STRATUM).round_sig_figs(6)
        return drawn.select(pl.Series(CHOSEN, rounds > 0), ROUND, STRATUM, chance.alias(CHANCE))

    def _draw(self, n: int) -> tuple[pl.Series, Floats]:
        """Each row's stratum and round. Rows are taken by priority until n need a label; labelled ones get round 0."""
        names = self._strata(n)
        strata = design.group_numbers(names)
        order = np.lexsort((self.lots, ~self.in_sample, strata))
        places = np.argsort(order) - np.searchsorted(strata[order], strata)
        priorities = stratified.priorities(self._importance(strata, n)[strata], places)
        ranked = np.lexsort((self.lots, -priorities))
        ranked = ranked[~self.in_sample[ranked]]
        taken = ranked[: np.searchsorted(np.cumsum(self.open[ranked]), n) + 1 if n else 0]
        rounds = self.rounds.copy()
        rounds[taken] = np.where(self.open[taken], self.next_round, 0)
        return names, rounds

    def _budgets(self, n: int) -> Floats:
        """About how many labels each group will have."""
        roots = np.sqrt(np.bincount(self.rows.groups))
        return np.asarray(max(n + self.in_sample.sum(), 1) * roots / roots.sum())

    def _strata(self, n: int) -> pl.Series:
        """Earlier strata are kept, and only split by group: their rows were drawn with equal chances."""
        rows, ranges = self.rows, np.zeros(len(self.lots), np.intp)
        for at, budget in zip(rows.members(), self._budgets(n), strict=True):
            ranges[at] = stratified.cut_scores(rows.judge[at], int(budget + 1e-9))
        table = pl.DataFrame({"group": rows.names.gather(rows.groups), "range": ranges + 1, "earlier": self.earlier})
        group, earlier = pl.col("group"), pl.col("earlier")
        added = f", added in round {self.next_round}" if self.earlier.count() else ""
        new = pl.format(f"range {{}} of {{}}{added}", "range", group)
        kept = pl.when(group.n_unique().over(earlier) > 1).then(earlier + " / " + group).otherwise(earlier)
        return table.select(pl.coalesce(kept, new)).to_series()

    def _importance(self, strata: Ints, n: int) -> Floats:
        """Weight x spread of each stratum, for the least mean variance of the groups' estimates over all rows."""
        rows, sizes = self.rows, np.bincount(strata)
        expected = np.zeros(len(strata))
        for at in rows.members():
            expected[at] = stratified.expected_rates(rows.judge[at])
        group, rates = self._group_of(strata), np.bincount(strata, expected) / sizes
        spreads = stratified.spreads(rates, *self._seen(strata), self._budgets(n)[group])
        return np.asarray(spreads * sizes / np.sqrt(np.bincount(rows.groups)[group] * len(strata)))

    def _group_of(self, strata: Ints) -> Ints:
        return self.rows.groups[np.unique(strata, return_index=True)[1]]

    def _seen(self, strata: Ints) -> tuple[Floats, Floats, Floats]:
        """The count, sum and sum of squares of the sample's labels in each stratum."""
        used = self.rows.labelled & self.in_sample
        labels = np.where(used, self.rows.human, 0)
        count, sums, squares = (np.bincount(strata, each).astype(float) for each in (used, labels, labels**2))
        return count, sums, squares

    def _widest(self, n: int) -> float:
        """The widest interval that a group can expect with n more labels."""
        names, rounds = self._draw(n)
        strata = design.group_numbers(names)
        columns = np.array([np.bincount(strata), np.bincount(strata, ~np.isnan(rounds)), *self._seen(strata)])
        group = self._group_of(strata)
        return self.span * max(stratified.expected_width(*columns[:, group == each]) for each in np.unique(group))

    def needed(self, width: float) -> int | None:
        """The fewest further labels for an interval this wide in every group, or None if all the rows are too few."""
        if not width > 0:
            raise InputError(f"The width of an interval must be above 0, such as 0.1; it is {width:g}.")
        counts = range(self.open.sum() + 1)
        needed = bisect_left(counts, True, key=lambda n: self._widest(n) <= width)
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

    def summary(self, drawn: pl.DataFrame) -> pl.DataFrame:
        """One line per stratum, with the first of the rows to label, numbered as in the table's file."""
        scores, waiting = pl.col("score").fill_nan(None), drawn[CHOSEN].to_numpy() & self.open
        columns = {"stratum": drawn[STRATUM], "score": self.rows.judge, "waiting": waiting, "row": self.table.rows}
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
