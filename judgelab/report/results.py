"""Everything that a report is drawn from."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from judgelab.analysis.summary import overall
from judgelab.report.arena import ArenaTables, arena_tables
from judgelab.report.preferences import Preference, preferences
from judgelab.report.settings import StudyInfo
from judgelab.tables.batches import distinct
from judgelab.tables.schemas import Row


@dataclass(frozen=True)
class Results:
    study: StudyInfo
    left_out: int  # questions in the split that is not counted
    records: pl.LazyFrame
    search: pl.DataFrame
    rejected: pl.DataFrame
    question_checks: pl.DataFrame
    contamination: pl.DataFrame
    scores: pl.LazyFrame
    evidence: pl.LazyFrame
    judging: pl.DataFrame
    battles: pl.DataFrame
    labels: pl.DataFrame
    audit: pl.DataFrame
    disagreements: pl.DataFrame
    corrected: pl.DataFrame
    selection: pl.DataFrame
    summary: pl.DataFrame
    leaderboard: pl.DataFrame
    failures: pl.DataFrame
    breakdown: pl.DataFrame

    @property
    def record_count(self) -> int:
        return sum(self.answers.values())

    @cached_property
    def question_count(self) -> int:
        return len(distinct(self.records, "question_id"))

    @cached_property
    def answers(self) -> dict[str, int]:
        """The number of records, by system."""
        return dict(self.records.group_by("system").len().collect().iter_rows())

    @cached_property
    def board(self) -> list[Row]:
        return self.leaderboard.to_dicts()

    @cached_property
    def systems(self) -> list[str]:
        return [row["system"] for row in self.board]

    @cached_property
    def primary(self) -> str:
        return str(self.board[0]["metric"])

    @cached_property
    def estimates(self) -> dict[tuple[str, str], Row]:
        """By system and metric."""
        return {(row["system"], row["metric"]): row for row in overall(self.summary).iter_rows(named=True)}

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for _, metric in self.estimates))

    @cached_property
    def labels_are_simulated(self) -> bool:
        return bool(self.study.simulated and self.labels["annotator"].str.starts_with("simulated-").all())

    @cached_property
    def arena(self) -> ArenaTables:
        return arena_tables(self.battles, self.study.style)

    @cached_property
    def preferences(self) -> list[Preference]:
        return preferences(self.labels, self.records, self.scores)

    @cached_property
    def causes(self) -> dict[tuple[str, str], int]:
        """The number of failures, by system and cause."""
        return {(system, cause): n for system, cause, n in self.failures.group_by("system", "cause").len().iter_rows()}
