"""The candidates from which a metric is composed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np
import polars as pl

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.statuses import NOT_APPLICABLE
from judgelab.graders.base import Verdict, as_records
from judgelab.graders.composed import Term, as_term
from judgelab.graders.judge import Judge
from judgelab.graders.metric import built_in
from judgelab.graders.metrics.retrieval import RETRIEVAL
from judgelab.graders.registry import expand, get_metric, missing_columns
from judgelab.graders.settings import JudgeSettings
from judgelab.stats.arrays import Flags, Floats
from judgelab.tables.table import column_name

# The composed metric gives no score where one of its terms has none.
MOST_ROWS_LOST = 0.02  # to gaps
MOST_ROWS_SET_ASIDE = 0.2  # to metrics that do not apply, as groundedness to an abstention

_NEVER = re.compile(r"(.*[_.-])?(id|uuid|index)|qid|docid|row|trial|answerable|chosen|(true|sample)_.*")
_PEOPLE = re.compile(r"human|annotator|(?<![a-z])(rater|expert|crowd|reviewer)")
_MACHINE = re.compile(r"(?<![a-z])(judge|llm|gpt|model|auto)(?![a-z])")
_VERDICT = re.compile(r"(?<![a-z])(rating|label|gold|thumb|star|vote)s?(?![a-z])")


@dataclass
class Bank:
    terms: list[Term] = field(default_factory=list)
    values: list[Floats] = field(default_factory=list)  # NaN where there is none
    applies: list[Flags] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # and why

    def add(self, term: Term, values: Floats, applies: Flags | None = None) -> None:
        self.applies.append(np.ones(len(values), bool) if applies is None else applies)
        self.terms.append(term)
        self.values.append(np.where(np.isfinite(values), values, np.nan))

    def add_verdicts(self, term: Term, verdicts: Sequence[Verdict]) -> None:
        applies = np.array([verdict.status not in NOT_APPLICABLE for verdict in verdicts])
        self.add(term, np.array([verdict.score for verdict in verdicts], float), applies)

    def add_metrics(self, records: pl.DataFrame, settings: JudgeSettings, ignore: Sequence[str]) -> None:
        """Every built-in metric of an answer that the columns support, and the user's own in judge.metrics."""
        names = [name for name in expand([*built_in(), *settings.metrics]) if name not in RETRIEVAL]
        names = [name for name in names if name not in missing_columns(records, [name]) and not _any(name, ignore)]
        for name in names:
            get_metric(name).files(settings)
        columns = sorted({column for name in names for column in get_metric(name).columns()})
        judge, rows = Judge(settings), as_records(records, columns)
        for name in names:
            self.add_verdicts(Term(metric=name), as_term(name, rows, judge.grade(name, rows)))

    def add_columns(self, table: pl.DataFrame, rating: pl.Series, use: Sequence[str], ignore: Sequence[str]) -> None:
        """`use` names the columns to take. Without it, all are taken but those that people may have filled in."""
        numeric = [column for column in table if column.dtype.is_numeric() or column.dtype == pl.Boolean]
        columns = {c.name: c.cast(pl.Float64) for c in numeric if c.name != rating.name and c.count()}
        allowed = [name for name in columns if not _NEVER.fullmatch(name)]
        for option, patterns, names in (("use", use, allowed), ("ignore", ignore, [*table.columns, *built_in()])):
            for pattern in patterns:
                if not any(_any(name, [pattern]) for name in names):
                    hint = did_you_mean(pattern, names) if names else "It names numeric columns, and there are none."
                    raise InputError(f"--{option} {pattern} matches no candidate. {hint}")
        for name in allowed:
            if _any(name, ignore) or (use and not _any(name, use)):
                continue
            if columns[name].equals(rating):
                self.left_out[name] = "a copy of the rating"
            elif not use and (doubt := _doubt(columns[name], rating, [*columns, rating.name])):
                self.left_out[name] = doubt
            else:
                self.add(Term(column=name), columns[name].to_numpy())

    def usable(self) -> tuple[list[Term], list[Floats], Flags]:
        """The candidates that vary and have few gaps, their values, and the rows where all of them have one."""
        rows = np.ones(len(self.values[0]) if self.values else 0, bool)
        kept, lost = [], ~rows
        for place in np.argsort([np.isnan(values).sum() for values in self.values], kind="stable"):
            values, name = self.values[place], self.terms[place].name
            known = ~np.isnan(values)
            gaps = lost | (~known & self.applies[place])
            if gaps.mean() > MOST_ROWS_LOST or (~(rows & known)).mean() > MOST_ROWS_SET_ASIDE:
                self.left_out[name] = "missing on too many rows"
            elif np.ptp(values[known]) == 0:
                self.left_out[name] = "the same on every row"
            else:
                rows, lost = rows & known, gaps
                kept.append(place)
        return [self.terms[place] for place in kept], [self.values[place] for place in kept], rows


def _any(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, column_name(pattern)) for pattern in patterns)


def _doubt(column: pl.Series, rating: pl.Series, names: list[str]) -> str | None:
    """Other ratings by people would flatter the card, and new answers will not have them."""
    name = column.name
    if name.removeprefix("judge_") in built_in() and name.startswith("judge_"):
        return "an exported score, which new answers will not have"
    if _MACHINE.search(name) and not _PEOPLE.search(name):
        return None
    stem = name.rstrip("0123456789")
    is_numbered = sum(other.rstrip("0123456789") == stem for other in names) > 1
    is_scale = column.drop_nulls().is_in([float(level) for level in range(11)]).all()
    has_same_ends = (column.min(), column.max()) == (rating.min(), rating.max()) and column.n_unique() > 2
    is_sibling = stem.rstrip("_") == rating.name.rstrip("0123456789").rstrip("_")
    if _PEOPLE.search(name) or _VERDICT.search(name) or is_sibling or (is_scale and (is_numbered or has_same_ends)):
        return "may be another rating by people (--use takes it)"
    return None
