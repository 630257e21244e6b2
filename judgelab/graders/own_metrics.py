"""The user's own metrics. Each is a file in conf/rubrics/: a rubric, a list of checks in code, or a weighted sum."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.paths import conf_files, study_file
from judgelab.core.progress import say_once
from judgelab.core.settings import Settings, read_yaml, validated
from judgelab.core.user_code import source_files
from judgelab.graders.base import Record, Verdict, grade_rest
from judgelab.graders.code.cues import grade_by_cues
from judgelab.graders.code.grader import UNDECIDED, CodeGrader, grade_by_code, load_code_grader
from judgelab.graders.llm.pointwise import grade_by_rubric
from judgelab.graders.llm.rubric import Rubric, load_rubric
from judgelab.graders.metric import Guideline, Metric, built_in
from judgelab.graders.settings import JudgeSettings

if TYPE_CHECKING:
    from judgelab.graders.judge import Judge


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


_Definition = Rubric | CodeGrader | Composed


class OwnMetric(Metric):
    """A name with no file is left to a custom judge, which takes any."""

    def grade(self, records: Sequence[Record], judge: Judge) -> list[Verdict]:
        settings = judge.settings
        if settings.backend == "custom" and not has_rubric(self.name):
            return judge.ask_backend(self.name, records)
        definition = _load(_path(self.name))
        if isinstance(definition, Rubric):
            return grade_rubric(records, definition, settings, judge.repeat)
        if isinstance(definition, CodeGrader):
            verdicts = grade_by_code(records, definition)
            if not (otherwise := definition.otherwise):
                return verdicts
            decided = [None if verdict.status == UNDECIDED else verdict for verdict in verdicts]
            return grade_rest(records, decided, lambda rest: judge.grade(otherwise, rest))

        def grade_term(term: Term) -> list[Verdict]:
            if term.rubric:
                return grade_rubric(records, term.rubric, settings, judge.repeat)
            return as_term(term.name, records, judge.grade(term.name, records))

        return grade_composed(self.name, records, definition, settings.name, grade_term)

    def read_guideline(self) -> Guideline | None:
        if not has_rubric(self.name) or "criterion" not in read_yaml(path := _path(self.name)):
            return None
        rubric = load_rubric(path)
        return Guideline(rubric.criterion, rubric.show, rubric.scale)

    def files(self, settings: JudgeSettings) -> list[Path]:
        """Reading them finds any error in them before a call is paid for."""
        if settings.custom.target and not has_rubric(self.name):
            return []
        files = []
        for path, definition in _definitions(self.name):
            files.append(path)
            if isinstance(definition, CodeGrader):
                files += [file for each in definition.checks if each.function for file in source_files(each.function)]
            rubrics = [definition] if isinstance(definition, Rubric) else [term.rubric for term in _terms(definition)]
            if not settings.calls_endpoint and any(rubric and not rubric.cues for rubric in rubrics):
                raise InputError(f"{path} has a rubric, which needs a language model. Set judge.backend to llm.")
            for other in _builds_on(definition):
                if other in built_in():
                    built_in()[other].check(settings)
        return files

    def columns(self) -> set[str]:
        definitions = _definitions(self.name) if has_rubric(self.name) else ()
        return {term.column for _, definition in definitions for term in _terms(definition) if term.column}


def has_rubric(name: str) -> bool:
    return study_file(f"conf/rubrics/{name}.yaml").is_file()


def grade_rubric(records: Sequence[Record], rubric: Rubric, settings: JudgeSettings, repeat: int = 0) -> list[Verdict]:
    if rubric.cues and settings.backend != "llm":
        return grade_by_cues(records, rubric.cues)
    return grade_by_rubric(records, rubric, settings, repeat)


def _definitions(name: str, chain: tuple[str, ...] = ()) -> Iterator[tuple[Path, _Definition]]:
    """The metric's file, then those of the user's other metrics that it builds on."""
    path = _path(name)
    if name in chain:
        raise InputError(f"{path}: the metrics that it names go round in a circle: {' > '.join([*chain, name])}.")
    definition = _load(path)
    yield path, definition
    # A term may be any built-in metric, but `otherwise` only one that a judge grades.
    allowed = [other for other, metric in built_in().items() if metric.methods or isinstance(definition, Composed)]
    for other in _builds_on(definition):
        if other not in allowed:
            yield from _definitions(other, (*chain, name))


def _path(metric: str) -> Path:
    files = {file.stem: file for file in conf_files("rubrics/*.yaml") if file.stem not in built_in()}
    if metric not in files:
        hint = did_you_mean(metric, [*built_in(), *files])
        raise InputError(f"{metric!r} is neither a built-in metric nor a file in conf/rubrics/. {hint}")
    return files[metric]


def _load(path: Path) -> _Definition:
    values = read_yaml(path)
    if "terms" in values:
        return validated(Composed, values, str(path))
    return load_code_grader(path) if "checks" in values else load_rubric(path)


def _terms(definition: _Definition) -> list[Term]:
    return definition.terms if isinstance(definition, Composed) else []


def _builds_on(definition: _Definition) -> list[str]:
    if isinstance(definition, CodeGrader) and definition.otherwise:
        return [definition.otherwise]
    return [term.metric for term in _terms(definition) if term.metric]
