"""The user's own metrics. Each is a file in conf/rubrics/: a rubric, a list of checks in code, or a weighted sum."""

from collections.abc import Callable, Sequence
from pathlib import Path

from judgelab.errors import InputError, did_you_mean
from judgelab.graders.base import Record, Verdict
from judgelab.graders.catalogue import NEEDS, has_rubric
from judgelab.graders.code.checks import UNDECIDED
from judgelab.graders.code.cues import grade_by_cues
from judgelab.graders.code.grader import grade_by_code, load_code_grader
from judgelab.graders.code.settings import CodeGrader
from judgelab.graders.composed import Composed, Term, as_term, grade_composed
from judgelab.graders.llm.pointwise import grade_by_rubric
from judgelab.graders.llm.rubric import Rubric, load_rubric
from judgelab.graders.methods import METHODS
from judgelab.graders.settings import JudgeSettings
from judgelab.section import read_yaml, validated
from judgelab.study import conf_files
from judgelab.user_sources import source_files


def files_of(metric: str, settings: JudgeSettings, chain: tuple[str, ...] = ()) -> list[Path]:
    """The files that define the metric. Reading them here finds a fault before any call is paid for."""
    path = _definition(metric)
    if metric in chain:
        raise InputError(f"{path}: the metrics that it names go round in a circle: {' > '.join([*chain, metric])}.")
    definition, files, rubrics = _load(path), [path], []
    if isinstance(definition, Rubric):
        rubrics = [definition]
    elif isinstance(definition, Composed):
        rubrics = [term.rubric for term in definition.terms if term.rubric]
    else:
        files += [file for function in definition.functions for file in source_files(function)]
    if not settings.calls_endpoint and any(rubric.cues is None for rubric in rubrics):
        raise InputError(f"{path} has a rubric, which needs a language model. Set judge.backend to llm.")
    return files + [file for other in _builds_on(definition) for file in files_of(other, settings, (*chain, metric))]


def columns_needed(metrics: Sequence[str]) -> list[str]:
    """The records' own numeric columns that these metrics read."""
    columns: set[str] = set()
    for definition in (_load(_definition(metric)) for metric in metrics if metric not in NEEDS and has_rubric(metric)):
        columns.update(columns_needed(_builds_on(definition)))
        if isinstance(definition, Composed):
            columns.update(term.column for term in definition.terms if term.column)
    return sorted(columns)


def grade_own(
    metric: str,
    records: Sequence[Record],
    settings: JudgeSettings,
    repeat: int,
    grade_other: Callable[[str, list[Record]], list[Verdict]],
) -> list[Verdict]:
    definition = _load(_definition(metric))
    if isinstance(definition, Rubric):
        return grade_rubric(records, definition, settings, repeat)
    if isinstance(definition, CodeGrader):
        return _grade_by_checks(records, definition, grade_other)

    def grade_term(term: Term) -> list[Verdict]:
        if term.rubric:
            return grade_rubric(records, term.rubric, settings, repeat)
        return as_term(term.name, records, grade_other(term.name, list(records)))

    return grade_composed(metric, records, definition, settings.name, grade_term)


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


def _definition(metric: str) -> Path:
    files = {file.stem: file for file in conf_files("rubrics/*.yaml") if file.stem not in NEEDS}
    if metric not in files:
        hint = did_you_mean(metric, [*NEEDS, *files])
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
        return [term.metric for term in definition.terms if term.metric and term.metric not in NEEDS]
    other = definition.otherwise if isinstance(definition, CodeGrader) else None
    return [other] if other and other not in METHODS else []
