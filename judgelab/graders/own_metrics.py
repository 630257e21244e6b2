"""The user's own metrics. Each is a file in conf/rubrics/: a rubric, a list of checks in code, or a weighted sum."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.paths import conf_files, study_file
from judgelab.core.settings import read_yaml, validated
from judgelab.core.user_code import source_files
from judgelab.graders.base import Record, Verdict
from judgelab.graders.code.checks import UNDECIDED, CodeGrader
from judgelab.graders.code.cues import grade_by_cues
from judgelab.graders.code.grader import grade_by_code, load_code_grader
from judgelab.graders.composed import Composed, Term, as_term, grade_composed
from judgelab.graders.llm.pointwise import grade_by_rubric
from judgelab.graders.llm.rubric import Rubric, load_rubric
from judgelab.graders.metric import Guideline, Metric, built_in
from judgelab.graders.settings import JudgeSettings

if TYPE_CHECKING:
    from judgelab.graders.judge import Judge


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
            return _grade_by_checks(records, definition, judge.grade)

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
        return [] if settings.custom.target and not has_rubric(self.name) else _files(self.name, settings)

    def columns(self) -> set[str]:
        if not has_rubric(self.name):
            return set()
        definition = _load(_path(self.name))
        terms = definition.terms if isinstance(definition, Composed) else []
        inherited = (OwnMetric(other).columns() for other in _builds_on(definition))
        return {term.column for term in terms if term.column}.union(*inherited)


def has_rubric(name: str) -> bool:
    return study_file(f"conf/rubrics/{name}.yaml").is_file()


def _files(name: str, settings: JudgeSettings, chain: tuple[str, ...] = ()) -> list[Path]:
    path = _path(name)
    if name in chain:
        raise InputError(f"{path}: the metrics that it names go round in a circle: {' > '.join([*chain, name])}.")
    definition, files, rubrics = _load(path), [path], []
    if isinstance(definition, Rubric):
        rubrics = [definition]
    elif isinstance(definition, Composed):
        rubrics = [term.rubric for term in definition.terms if term.rubric]
    else:
        files += [file for function in definition.functions for file in source_files(function)]
    if not settings.calls_endpoint and any(rubric.cues is None for rubric in rubrics):
        raise InputError(f"{path} has a rubric, which needs a language model. Set judge.backend to llm.")
    return files + [file for other in _builds_on(definition) for file in _files(other, settings, (*chain, name))]


def grade_rubric(records: Sequence[Record], rubric: Rubric, settings: JudgeSettings, repeat: int = 0) -> list[Verdict]:
    if rubric.cues and settings.backend != "llm":
        return grade_by_cues(records, rubric.cues)
    return grade_by_rubric(records, rubric, settings, repeat)


def _grade_by_checks(
    records: Sequence[Record], grader: CodeGrader, grade_other: Callable[[str, list[Record]], list[Verdict]]
) -> list[Verdict]:
    """Checks in code come first. Only what they cannot decide goes on to the metric named in `otherwise`."""
    verdicts = grade_by_code(records, grader)
    undecided = [index for index, verdict in enumerate(verdicts) if verdict.status == UNDECIDED]
    if grader.otherwise:
        for index, verdict in zip(
            undecided, grade_other(grader.otherwise, [records[i] for i in undecided]), strict=True
        ):
            verdicts[index] = verdict
    return verdicts


def _path(metric: str) -> Path:
    files = {file.stem: file for file in conf_files("rubrics/*.yaml") if file.stem not in built_in()}
    if metric not in files:
        hint = did_you_mean(metric, [*built_in(), *files])
        raise InputError(f"{metric!r} is neither a built-in metric nor a file in conf/rubrics/. {hint}")
    return files[metric]


def _load(path: Path) -> Rubric | CodeGrader | Composed:
    values = read_yaml(path)
    if "terms" in values:
        return validated(Composed, values, str(path))
    return load_code_grader(path) if "checks" in values else load_rubric(path)


def _builds_on(definition: Rubric | CodeGrader | Composed) -> list[str]:
    """The user's other metrics that it names."""
    if isinstance(definition, Composed):
        return [term.metric for term in definition.terms if term.metric and term.metric not in built_in()]
    other = definition.otherwise if isinstance(definition, CodeGrader) else None
    return [other] if other and not (other in built_in() and built_in()[other].methods) else []
