"""All that a table of verdicts and labels says of its judge: agreement, disagreements, true rates, labels to add."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from judgelab.auditing.agreement import audit
from judgelab.auditing.design import DESIGN, LABEL_SCALE, STRATUM, read_rows, stated_range
from judgelab.auditing.disagreements import disagreements
from judgelab.auditing.estimation import estimate
from judgelab.auditing.sampling import SamplingPlan
from judgelab.auditing.votes import scale_top, with_lengths
from judgelab.tables.reader import open_table
from judgelab.tables.schemas import Row
from judgelab.tables.table import Table, groups, verdicts


@dataclass(frozen=True)
class Checkup:
    """The fields are the options of `audit`. Of several judges, the one with the best kappa corrects the rates."""

    table: Table
    judge: Sequence[str]
    human: Sequence[str]
    by: Sequence[str] = ()
    swapped: str | None = None
    weight: str | None = None
    pass_mark: float | None = None

    def agreement(self, *by: str) -> pl.DataFrame:
        options: Row = {"swapped": self.swapped, "weight": self.weight, "pass_mark": self.pass_mark}
        return audit(self.table, judge=self.judge, human=self.human, by=by, **options)

    def disagreements_of(self, judge: Sequence[str]) -> pl.DataFrame:
        return disagreements(self.table, judge=judge, human=self.human, swapped=self.swapped, pass_mark=self.pass_mark)

    def estimates(self, by: str | None, baseline: str | None = None) -> pl.DataFrame:
        return estimate(self._scores, judge="judge", human="human", by=by, baseline=baseline)

    @cached_property
    def grouped_by(self) -> Sequence[str]:
        """By default the systems, if there are several."""
        has_systems = "system" in self.table and self.table.column("system").n_unique() > 1
        return self.by or (["system"] if has_systems else [])

    @cached_property
    def overall(self) -> pl.DataFrame:
        return self.agreement()

    @cached_property
    def by_group(self) -> pl.DataFrame:
        return self.agreement(*self.grouped_by)

    @cached_property
    def best(self) -> Row:
        ranked = self.overall.sort("kappa", descending=True, nulls_last=True)
        return {"judge": self.judge[0]} | ranked.row(0, named=True)

    @cached_property
    def disagreements(self) -> pl.DataFrame:
        return self.disagreements_of([self.best["judge"]] if len(self.overall) > 1 else self.judge)

    @cached_property
    def rates(self) -> list[Row]:
        """The whole table first. Pairs have no rate, and `estimate` knows no weights but a sample's."""
        if self.best["kind"] == "pairwise" or self.weight:
            return []
        return self.estimates(None).to_dicts() + (self.estimates("group").to_dicts() if self.grouped_by else [])

    @cached_property
    def is_rate(self) -> bool:
        """Whether people's labels are from 0 to 1, and not ratings."""
        return bool(self.rates) and read_rows(self._scores, "judge", "human", []).label_range == (0, 1)

    @cached_property
    def same_scale(self) -> bool:
        return bool(self.rates) and scale_top(self._scores.frame["judge"]) == scale_top(self._scores.frame["human"])

    def labels_for(self, share: float) -> tuple[float, int | None]:
        """This share of the labels' scale as a width, and the further labels that give it to every group's interval."""
        plan = SamplingPlan(self._scores, "judge", "human", ["group"])
        return share * plan.span, plan.needed(share * plan.span)

    @cached_property
    def _scores(self) -> Table:
        """The judge's scores beside the people's median, with what `estimate` reads of the rest."""
        table = with_lengths(self.table)
        people = pl.DataFrame([verdicts(table, name) for name in self.human])
        read = ["question_id", "system", "slice", *(DESIGN if STRATUM in table else ())]
        if all(stated_range(table, name) for name in self.human):
            read.append(LABEL_SCALE)
        scores = people.select(
            *(table.column(name).alias(name) for name in read if name in table),
            groups(table, *self.grouped_by),
            judge=verdicts(table, self.best["judge"]),
            human=pl.concat_list(pl.all()).list.median(),
        )
        return open_table(scores)
