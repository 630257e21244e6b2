"""A finished run: its tables, read only when they are wanted, and what follows from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from judgelab.analysis.contrast import Contrast, Decision, contrast, decide
from judgelab.analysis.outcomes import by_question, outcomes_of, over_trials
from judgelab.analysis.summary import overall
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.paths import study_of
from judgelab.tables.batches import distinct
from judgelab.tables.cells import name_key
from judgelab.tables.parquet import is_ours, scan_table
from judgelab.tables.schemas import LABELS, Row

DEV, HELD_OUT = pl.col("split") == "dev", pl.col("split") == "held_out"


@dataclass(frozen=True)
class Run:
    """`run["scores"]` is a table. docs/tables.md lists them."""

    files: Mapping[str, Path]  # by name, in a folder, in the store, or fetched from a git revision
    place: str = ""  # as the user wrote it; empty for the study's last run
    only: str | None = None  # one system of it
    folder: Path | None = None  # of its tables, if it has one of its own
    keep_alive: object = None  # the owner of any temporary files
    _tables: dict[str, pl.DataFrame] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def in_folder(cls, folder: Path, place: str = "") -> "Run":
        tables = (file for file in folder.absolute().glob("*.parquet") if is_ours(file))
        return cls({file.name: file for file in tables}, place, folder=folder)

    def __contains__(self, name: str) -> bool:
        """A folder from --out lacks the tables that have no rows."""
        return f"{name}.parquet" in self.files

    def scan(self, name: str) -> pl.LazyFrame:
        if name not in self:
            raise InputError(f"{self} has no {name}.parquet. Run it to its end, with `dvc repro` or `judgelab run`.")
        return scan_table(self.files[f"{name}.parquet"])

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self._tables:
            self._tables[name] = self.scan(name).collect().rechunk()
        return self._tables[name]

    def __str__(self) -> str:
        return self.place or "The last run"

    def label(self, system: str) -> str:
        return f"{self.place}:{system}" if self.place else system

    @property
    def study(self) -> Path:
        """Where its labels, its suites and its log of the held-out split are kept."""
        return study_of(self.folder) if self.folder else Path()

    @cached_property
    def systems(self) -> list[str]:
        return [self.only] if self.only else distinct(self.scan("records"), "system").to_list()

    @property
    def primary(self) -> str:
        return str(self["leaderboard"]["metric"][0])

    @property
    def baseline(self) -> str:
        return self.only or next(iter(self["leaderboard"].filter("is_baseline")["system"]), self.systems[0])

    @cached_property
    def estimates(self) -> dict[tuple[str, str], Row]:
        """The rows of the summary for whole systems, by system and metric."""
        return {(row["system"], row["metric"]): row for row in overall(self["summary"]).iter_rows(named=True)}

    @cached_property
    def outcomes(self) -> pl.DataFrame:
        """Of every system and split, with `split`. In pass@k and pass^k, an unscored trial has failed."""
        records = self.scan("records")
        outcomes = outcomes_of(self.scan("scores"), records)
        trials = over_trials(outcomes.with_columns(pl.col("value").fill_null(0)), self.primary)
        splits = records.group_by("question_id").agg(pl.first("split")).collect()
        return pl.concat([outcomes, trials]).join(splits, on="question_id", maintain_order="left")

    @property
    def labels(self) -> pl.DataFrame:
        """People's labels of its records. It has no rows if there are none."""
        return self["labels"] if "labels" in self else LABELS.to_frame()

    @cached_property
    def keeps_held_out(self) -> bool:
        """Whether its leaderboard left a split out, as one of several variants does."""
        return bool(self["leaderboard"]["rows"].sum() < len(self.outcomes.filter(metric=self.primary)))

    def rows(self, system: str, metric: str, where: pl.Expr) -> pl.DataFrame:
        if metric not in self.outcomes["metric"]:
            raise InputError(f"{self} has no metric {metric!r}. {did_you_mean(metric, set(self.outcomes['metric']))}")
        return self.outcomes.filter(where, system=system, metric=metric)

    def questions(self, system: str, metric: str, where: pl.Expr) -> pl.DataFrame:
        return by_question(self.rows(system, metric, where))

    def contrast(
        self, a: str, b: str, metric: str | None = None, where: pl.Expr | None = None, before: "Run | None" = None
    ) -> Contrast:
        """System b against system a, which may be of the run `before`. By default on the primary metric."""
        before, metric = before or self, metric or self.primary
        where = counted_rows(before, self)[1] if where is None else where
        return contrast(before.questions(a, metric, where), self.questions(b, metric, where), metric)

    def decide(self, metric: str, where: pl.Expr) -> Decision:
        systems = {system: self.questions(system, metric, where) for system in self.systems}
        return decide({name: table for name, table in systems.items() if len(table)}, metric)

    @cached_property
    def decision(self) -> Decision:
        """On the primary metric. It never opens a held-out split."""
        return self.decide(self.primary, counted_rows(self)[1])


def matched(before: Run, after: Run) -> list[tuple[str, str]]:
    """Systems of the same name; failing that, the only system on one side with each on the other."""
    within = before.place == after.place
    same = [(old, new) for new in after.systems for old in before.systems if name_key(old) == name_key(new)]
    if same and (not within or before.systems == after.systems):
        return same
    if min(len(before.systems), len(after.systems)) > 1:
        raise InputError(f"The two runs share no system. Name one, such as {before.place}:{before.systems[0]}.")
    return [(a, b) for a in before.systems for b in after.systems if a != b]


def counted_rows(*runs: Run) -> tuple[str, pl.Expr]:
    """The split to count, and its filter: only dev, if any of the runs keeps a held-out split closed."""
    return ("dev", DEV) if any(run.keeps_held_out for run in runs) else ("all", pl.lit(True))
