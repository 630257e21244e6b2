"""Load a code grader, and grade records with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from judgelab.core.errors import InputError
from judgelab.core.settings import read_yaml, validated
from judgelab.core.statuses import OK
from judgelab.core.user_code import function_file
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.code import checks
from judgelab.graders.code.checks import UNDECIDED, Check, CheckFunction, CodeGrader

METHOD = "code"


def load_code_grader(path: Path) -> CodeGrader:
    """Read and check the file. The user's functions are looked for, but not yet imported."""
    grader = validated(CodeGrader, read_yaml(path), str(path))
    if grader.otherwise == path.stem:
        raise InputError(f"{path}: `otherwise` must name another metric, not this one.")
    for place, check in enumerate(grader.checks):
        try:
            function_file(check.function) if check.function is not None else _prepare(check)
        except InputError as error:
            raise InputError(f"{path}: checks.{place}: {error}") from None
    return grader


def grade_by_code(records: Sequence[Record], grader: CodeGrader) -> list[Verdict]:
    """One verdict a record, with one part for each check that gave a score. UNDECIDED rows are for `otherwise`."""
    runs = [(check, _prepare(check)) for check in grader.checks]
    return [_combine(grader, [_result(check, run, record) for check, run in runs]) for record in records]


def _prepare(check: Check) -> CheckFunction:
    if check.number is not None:
        return partial(checks.number_check, check)
    if check.function is not None:
        return checks.function_check(check.function)
    if check.json_schema is not None:
        from judgelab.graders.code.json_check import json_check

        return json_check(check.json_schema)
    if check.kind in ("pattern", "forbid_pattern"):
        return partial(checks.pattern_check, getattr(check, check.kind), check.kind == "pattern")
    return checks.phrase_check(check.kind, getattr(check, check.kind))


def _result(check: Check, run: CheckFunction, record: Record) -> Verdict:
    try:
        result = run(replace(record, answer="\n".join(record.steps)) if check.within == "steps" else record)
    except TimeoutError:
        return Verdict(None, "pattern_timeout", f"a pattern ran for more than {checks.PATTERN_SECONDS:g} s")
    if check.if_failed == UNDECIDED and _failed(result):
        return Verdict(None, UNDECIDED, result.reason)
    return result


def _failed(result: Verdict) -> bool:
    return result.score is not None and result.score < PASS_MARK


def _combine(grader: CodeGrader, results: list[Verdict]) -> Verdict:
    named = list(zip((check.name or check.kind for check in grader.checks), results, strict=True))
    parts = tuple(Part(name, each.score, evidence=each.reason) for name, each in named if each.score is not None)
    reason = "; ".join(f"{name}: {each.reason or 'not met'}" for name, each in named if each.score != 1)
    verdict = Verdict(None, reason=reason or "passes every check", parts=parts, method=METHOD)
    # A check that broke is reported even when another settles the row, so that it is noticed and mended.
    if broken := [each.status for each in results if each.status not in (OK, UNDECIDED)]:
        return replace(verdict, status=broken[0])
    is_settled = len(parts) == len(results) or (grader.combine == "all" and any(map(_failed, results)))
    if not is_settled:
        return replace(verdict, status=UNDECIDED)
    if grader.combine == "all":
        return replace(verdict, score=min(part.score for part in parts))
    weights = [check.weight for check in grader.checks]
    earned = sum(weight * part.score for weight, part in zip(weights, parts, strict=True))
    return replace(verdict, score=earned / sum(weights))
