"""What a section of the report is, and what it is built from."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from judgelab.analysis.run import Run
from judgelab.core.paths import modules_in
from judgelab.core.printing import Grid
from judgelab.report.blocks import Blocks, Finding
from judgelab.report.settings import ReportSettings, StudyInfo
from judgelab.tables.batches import distinct
from judgelab.tables.schemas import Row
from judgelab.tables.splits import in_split


@dataclass(frozen=True, kw_only=True)
class Report(Run):
    """A run with the description of its study. `report["name"]` is any of its tables."""

    info: StudyInfo
    settings: ReportSettings

    @cached_property
    def records(self) -> pl.LazyFrame:
        """Those of the split that is counted."""
        return in_split(self.scan("records"), self.info.split)

    @cached_property
    def record_counts(self) -> dict[str, int]:
        return dict(self.records.group_by("system").len().collect().iter_rows())

    @cached_property
    def question_count(self) -> int:
        return len(distinct(self.records, "question_id"))

    @cached_property
    def board(self) -> list[Row]:
        return self["leaderboard"].to_dicts()

    @cached_property
    def ranked(self) -> list[str]:
        """The systems, in the leaderboard's order."""
        return self["leaderboard"]["system"].to_list()

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for _, metric in self.estimates))

    def ranked_rows(self, name: str) -> list[Row]:
        return [row for system in self.ranked for row in self[name].filter(system=system).to_dicts()]


class Section(NamedTuple):
    order: int  # its place among the sections, on the page and on the first screen
    build: Callable[[Report], Blocks] = lambda _: ()  # gives no block where the section does not apply
    # Findings and notes for the top of the page and for the terminal. A table here is only for the terminal.
    first_screen: Callable[[Report], Iterable[Finding | str | Grid]] = lambda _: ()
    # The names of its plots, as regular expressions. A run refuses to start if the user has a file of such a name.
    figures: tuple[str, ...] = ()


def all_sections() -> dict[str, Section]:
    """By the module's name, which is the section's anchor in the page."""
    sections = {name: module.SECTION for name, module in modules_in("judgelab.report.sections").items()}
    return dict(sorted(sections.items(), key=lambda item: item[1].order))


def is_figure_name(name: str) -> bool:
    return any(re.fullmatch(pattern, name) for section in all_sections().values() for pattern in section.figures)
