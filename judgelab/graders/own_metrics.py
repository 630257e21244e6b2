"""The user's own metrics. Each is a file in conf/rubrics/: a rubric, a list of checks in code, or a weighted sum."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.paths import conf_files, study_file
from judgelab.core.settings import read_yaml, validated
from judgelab.core.user_code import source_files
from judgelab.graders.base import Record, Verdict, grade_rest
from judgelab.graders.code.cues import grade_by_cues
from judgelab.graders.code.grader import UNDECIDED, CodeGrader, grade_by_code, load_code_grader
from judgelab.graders.composed import Composed, Term, as_term, grade_composed
from judgelab.graders.llm.pointwise import grade_by_rubric
from judgelab.graders.llm.rubric import Rubric, load_rubric
from judgelab.graders.metric import Guideline, Metric, built_in
from judgelab.graders.settings import JudgeSettings

if TYPE_CHECKING:
    from judgelab.graders.judge import Judge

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
