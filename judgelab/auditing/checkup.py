"""All that a table of verdicts and labels says of its judge: agreement, disagreements, true rates, labels to add."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from judgelab.auditing.agreement import audit
from judgelab.auditing.design import DESIGN, STRATUM
from judgelab.auditing.disagreements import disagreements
from judgelab.auditing.estimation import estimate
from judgelab.auditing.sampling import SamplingPlan
from judgelab.auditing.votes import scale_top, with_lengths
from judgelab.tables.reader import open_table
from judgelab.tables.schemas import Row
from judgelab.tables.table import Table
from judgelab.tables.verdicts import groups, verdicts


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

    @cached_property
    def grouped_by(self) -> Sequence[str]:
        """By default the systems, if there are several."""
        return self.by or ["system"] * ("system" in self.table and self.table.column("system").n_unique() > 1)

    @cached_property
    def overall(self) -> pl.DataFrame:
        return self._agreement(by=())

    @cached_property
    def by_group(self) -> pl.DataFrame:
        return self._agreement(self.grouped_by)

    @cached_property
    def best(self) -> Row:
        return {"judge": self.judge[0]} | self.overall.sort("kappa", descending=True, nulls_last=True).row(
            0, named=True
        )

    def _agreement(self, by: Sequence[str]) -> pl.DataFrame:
        return audit(
            self.table,
            judge=self.judge,
            human=self.human,
            by=by,
            swapped=self.swapped,
            weight=self.weight,
            pass_mark=self.pass_mark,
        )

    @cached_property
    def disagreements(self) -> pl.DataFrame:
        judge = [self.best["judge"]] if len(self.overall) > 1 else self.judge
        return disagreements(self.table, judge=judge, human=self.human, swapped=self.swapped, pass_mark=self.pass_mark)

    @cached_property
    def rates(self) -> list[Row]:
        """The whole table first. Pairs have no rate, and `estimate` knows no weights but a sample's."""
        if self.best["kind"] == "pairwise" or self.weight:
            return []
        groupings = [None, "group"] if self.grouped_by else [None]
        return [
            row for by in groupings for row in estimate(self._scores, judge="judge", human="human", by=by).to_dicts()
        ]

    @cached_property
    def is_rate(self) -> bool:
        """Whether people's labels are from 0 to 1, and not ratings."""
        return bool(self.rates) and self._scores["human"].is_between(0, 1).all()

    @cached_property
    def same_scale(self) -> bool:
        return (
            bool(self.rates)
            and len({scale_top(set(side.drop_nulls())) for side in self._scores["judge", "human"]}) == 1
        )

    def labels_for(self, share: float) -> tuple[float, int | None]:
        """This share of the labels' scale as a width, and the further labels that give it to every group's interval."""
        plan = SamplingPlan.of(open_table(self._scores), "judge", "human", ["group"], seed=0)
        return share * plan.span, plan.needed(share * plan.span)

    @cached_property
    def _scores(self) -> pl.DataFrame:
        """The judge's scores beside the people's median, with what `estimate` reads of the rest."""
        table = with_lengths(self.table)
        people = pl.DataFrame([verdicts(table, name) for name in self.human])
        read = ("question_id", "system", "slice", *(DESIGN if STRATUM in table else ()))
        return pl.DataFrame(
            [
                *(table.column(name).alias(name) for name in read if name in table),
                groups(table, *self.grouped_by),
                verdicts(table, self.best["judge"]).alias("judge"),
                people.select(human=pl.concat_list(pl.all()).list.median()).to_series(),
            ]
        )
