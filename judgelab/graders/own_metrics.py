"""The user's own metrics. Each is a file in conf/rubrics/: a rubric for an LLM judge, or a list of checks in code."""

from collections.abc import Callable, Sequence
from pathlib import Path

from judgelab.errors import InputError, did_you_mean
from judgelab.graders.base import Record, Verdict
from judgelab.graders.catalogue import NEEDS
from judgelab.graders.code.grader import grade_by_code, load_code_grader
from judgelab.graders.llm.pointwise import grade_by_rubric
from judgelab.graders.llm.rubric import load_rubric
from judgelab.graders.methods import METHODS
from judgelab.graders.settings import JudgeSettings
from judgelab.section import read_yaml
from judgelab.study import conf_files, function_file


def files_of(metric: str, settings: JudgeSettings, chain: tuple[str, ...] = ()) -> list[Path]:
    """The files that define the metric. Reading them here finds a fault before any call is paid for."""
    path = _definition(metric)
    if metric in chain:
        raise InputError(f"{path}: `otherwise` goes round in a circle: {' > '.join([*chain, metric])}.")
    if not _is_code(path):
        load_rubric(path)
        if not settings.calls_endpoint:
            raise InputError(f"{path} is a rubric, which needs a language model. Set judge.backend to llm.")
        return [path]
    grader = load_code_grader(path)
    files = [path, *map(function_file, grader.functions)]
    if grader.otherwise and grader.otherwise not in METHODS:
        files += files_of(grader.otherwise, settings, (*chain, metric))
    return files


def columns_needed(metrics: Sequence[str]) -> list[str]:
    """The records' own numeric columns that these metrics read."""
    files = [file for file in conf_files("rubrics/*.yaml") if file.stem in metrics]
    terms = [term for file in files for term in read_yaml(file).get("terms", [])]
    return sorted({term["column"] for term in terms if "column" in term})


def grade_own(
    metric: str,
    records: Sequence[Record],
    settings: JudgeSettings,
    repeat: int,
    grade_other: Callable[[str, list[Record]], list[Verdict]],
) -> list[Verdict]:
    """Checks in code come first. Only what they cannot decide goes on to the metric named in `otherwise`."""
    path = _definition(metric)
    if not _is_code(path):
        return grade_by_rubric(records, load_rubric(path), settings, repeat)
    grader = load_code_grader(path)
    verdicts = grade_by_code(records, grader)
    undecided = [index for index, verdict in enumerate(verdicts) if verdict.status == "undecided"]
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


def _is_code(path: Path) -> bool:
    return "checks" in read_yaml(path)
