"""A metric that is a weighted sum of other metrics, of rubrics and of the records' own numeric columns."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from judgelab.core.progress import say_once
from judgelab.core.settings import Settings
from judgelab.graders.base import Record, Verdict
from judgelab.graders.llm.rubric import Rubric
from judgelab.graders.metric import built_in


class Term(Settings):
    """It adds weight x (value - mean) / sd."""

    metric: str | None = None
    column: str | None = None
    rubric: Rubric | None = None
    weight: FiniteFloat = 0
    mean: FiniteFloat = 0
    sd: FiniteFloat = Field(1, gt=0)

    @property
    def name(self) -> str:
        return self.rubric.name if self.rubric else str(self.metric or self.column)

    @property
    def kind(self) -> str:
        return "rubric" if self.rubric else "metric" if self.metric else "column"

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.metric, self.column, self.rubric))) != 1:
            raise ValueError("a term needs exactly one of: metric, column, rubric")
        if self.metric in built_in() and built_in()[self.name].table_formula:
            raise ValueError(f"{self.metric} ranks documents, and cannot be a term")
        return self


class Composed(Settings):
    format: Literal[1] = 1  # of the file; `version` is the author's own
    version: str = "1"
    fitted_with: str | None = None  # the judge that scored the terms
    intercept: FiniteFloat
    terms: list[Term]
    card: dict[str, Any] = Field(default_factory=dict)  # for people to read


def grade_composed(
    name: str, records: Sequence[Record], composed: Composed, judge: str, grade_term: Callable[[Term], list[Verdict]]
) -> list[Verdict]:
    """The sum, cut to [0, 1]. A record that lacks one of the terms gets that term's status."""
    method = f"composed {name} {composed.version}"
    if composed.fitted_with not in (None, judge) and not all(term.column for term in composed.terms):
        method += f", fitted with another judge ({composed.fitted_with})"
        say_once(f"{name} was fitted with the judge {composed.fitted_with}, not {judge}, so its card does not hold.")
    inputs = [_column(term.column, records) if term.column else grade_term(term) for term in composed.terms]
    return [_sum(composed, [verdicts[row] for verdicts in inputs], method) for row in range(len(records))]


def as_term(metric: str, records: Sequence[Record], verdicts: list[Verdict]) -> list[Verdict]:
    """Some metrics score a record without contexts 0, but its contexts may only have gone unlogged."""
    needs_contexts = metric in built_in() and "contexts" in built_in()[metric].needs
    return [
        Verdict(None, "no_contexts") if needs_contexts and not record.contexts else verdict
        for record, verdict in zip(records, verdicts, strict=True)
    ]


def _column(name: str, records: Sequence[Record]) -> list[Verdict]:
    values = (dict(record.columns).get(name, math.nan) for record in records)
    missing = Verdict(None, "missing_column", "the record has no number in this column")
    return [Verdict(value) if math.isfinite(value) else missing for value in values]


def _sum(composed: Composed, inputs: list[Verdict], method: str) -> Verdict:
    added = []
    for term, given in zip(composed.terms, inputs, strict=True):
        if given.score is None:
            return Verdict(None, given.status, f"{term.name}: {given.reason or given.status}", method=method)
        added.append((term.name, term.weight * (given.score - term.mean) / term.sd))
    total = composed.intercept + sum(amount for _, amount in added)
    largest = sorted(added, key=lambda each: -abs(each[1]))[:3]
    reason = ", ".join(f"{name} {amount:+.2f}" for name, amount in largest)
    return Verdict(min(max(total, 0.0), 1.0), reason=reason, method=method)
