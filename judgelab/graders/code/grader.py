"""A metric made of checks in plain code, declared in a YAML file. Each check gives a verdict of its own."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import regex
from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from judgelab.core.errors import InputError
from judgelab.core.redaction import reply_cleaner, without_secrets
from judgelab.core.settings import Settings, read_yaml, validated
from judgelab.core.statuses import OK
from judgelab.core.user_code import function_file, load_function
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.text.numbers import find_numbers, plain
from judgelab.text.words import fold

CHECK_KINDS = ("number", "require", "require_any", "forbid", "pattern", "forbid_pattern", "json_schema", "function")
FROM_REFERENCES = "reference"
Phrases = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]],
    BeforeValidator(lambda phrases: phrases if isinstance(phrases, list) else [phrases]),
    Field(min_length=1),
]
UNDECIDED = "undecided"
PATTERN_SECONDS = 1.0
SHOWN_CHARACTERS = 200
_Run = Callable[[Record], Verdict]
_CODE_FENCE = regex.compile(r"\s*+```\w*+(.*)```\s*+", regex.DOTALL)
# A citation, the numbers of a list, and "one" as a pronoun.
_NOT_AMOUNTS = regex.compile(r"(?im)\[\d+\]|^ *\d{1,2}[.)](?= +\S)|\bone of\b|\b(?:no|this|that) one\b|(?<=\pL)\^?[²³]")
_SPACED = r"[[\p{L}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"


class Check(Settings):
    """One of CHECK_KINDS, with its options."""

    number: str | None = None
    require: Phrases | None = None
    require_any: Phrases | None = None
    forbid: Phrases | None = None
    pattern: str | None = None
    forbid_pattern: str | None = None
    json_schema: dict[str, Any] | None = None
    function: str | None = None

    tolerance: str = "0"
    pick: Literal["only", "first", "last", "any"] = "only"
    within: Literal["answer", "steps"] = "answer"  # `steps` are an agent's calls and their results, one a line
    name: str = ""
    weight: float = Field(1, gt=0, allow_inf_nan=False)
    if_failed: Literal["fail", "undecided"] = "fail"

    @property
    def kind(self) -> str:
        return next(kind for kind in CHECK_KINDS if getattr(self, kind) is not None)

    @field_validator("number")
    @classmethod
    def _one_number(cls, number: str | None) -> str | None:
        if number != FROM_REFERENCES and len(find_numbers(number or "")) != 1:
            raise ValueError(f"give one number, or `{FROM_REFERENCES}` to take it from each row's references")
        return number

    @field_validator("tolerance")
    @classmethod
    def _amount_or_percentage(cls, tolerance: str) -> str:
        found = find_numbers(tolerance)
        if len(found) != 1 or found[0].value < 0 or tolerance[found[0].end :].strip() not in ("", "%"):
            raise ValueError("give an amount such as 0.5, or a percentage such as 2%")
        return tolerance

    @field_validator("pattern", "forbid_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            regex.compile(pattern or "")
        except regex.error as error:
            raise ValueError(f"this is not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in CHECK_KINDS) != 1:
            raise ValueError(f"a check needs exactly one of: {', '.join(CHECK_KINDS)}. Start each check with `- `")
        if self.number is None and self.model_fields_set & {"tolerance", "pick"}:
            raise ValueError("`tolerance` and `pick` belong to a `number` check")
        return self


class CodeGrader(Settings):
    format: Literal[1] = 1  # of the file; `version` is the author's own
    version: str = "1"
    checks: list[Check] = Field(min_length=1)
    combine: Literal["all", "weighted"] = "all"
    otherwise: str | None = None  # the metric that scores the rows which the checks leave undecided

    @model_validator(mode="after")
    def _weights_count(self) -> Self:
        if self.combine == "all" and any("weight" in check.model_fields_set for check in self.checks):
            raise ValueError("weights count only with `combine: weighted`")
        return self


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


def _prepare(check: Check) -> _Run:
    if check.number is not None:
        return partial(_check_number, check)
    if check.function is not None:
        return partial(_call_function, check.function, load_function(check.function), reply_cleaner())
    if check.json_schema is not None:
        return _json_check(check.json_schema)
    if check.kind in ("pattern", "forbid_pattern"):
        return partial(_check_pattern, check)
    return partial(_check_phrases, check, {phrase: _phrase_pattern(phrase) for phrase in getattr(check, check.kind)})


def _result(check: Check, run: _Run, record: Record) -> Verdict:
    try:
        result = run(replace(record, answer="\n".join(record.steps)) if check.within == "steps" else record)
    except TimeoutError:
        return Verdict(None, "pattern_timeout", f"a pattern ran for more than {PATTERN_SECONDS:g} s")
    if check.if_failed == UNDECIDED and _failed(result):
        return Verdict(None, UNDECIDED, result.reason)
    return result


def _failed(result: Verdict) -> bool:
    return result.score is not None and result.score < PASS_MARK


def _combine(grader: CodeGrader, results: list[Verdict]) -> Verdict:
    named = list(zip((check.name or check.kind for check in grader.checks), results, strict=True))
    parts = tuple(Part(name, each.score, evidence=each.reason) for name, each in named if each.score is not None)
    reason = "; ".join(f"{name}: {each.reason or 'not met'}" for name, each in named if each.score != 1)
    verdict = Verdict(None, reason=reason or "passes every check", parts=parts, method="code")
    # A check that broke is reported even when another settles the row, so that it is noticed and fixed.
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


def _check_number(check: Check, record: Record) -> Verdict:
    sources = record.references if check.number == FROM_REFERENCES else [str(check.number)]
    if not sources:
        return Verdict(None, "no_reference")
    asked, tolerance = set(_amounts(record.question)), find_numbers(check.tolerance)[0].value
    stated = (_picked(source, asked, check.pick) for source in sources)
    expected = [values[0] for values in stated if len(set(values)) == 1]
    if not expected:
        return Verdict(None, UNDECIDED, "no reference holds exactly one number")
    errors = {right: abs(right) * tolerance / 100 if check.tolerance.endswith("%") else tolerance for right in expected}

    def is_right(value: Decimal) -> bool:
        return any(abs(value - right) <= error for right, error in errors.items())

    given = _picked(record.answer, {value for value in asked if not is_right(value)}, check.pick)
    right = [is_right(value) for value in given]
    reason = f"expected {plain(expected[0])}, found {', '.join(map(plain, given[:5])) or 'no number'}"
    if check.pick == "only" and any(right) and not all(right):
        return Verdict(None, UNDECIDED, reason)
    return Verdict(float(any(right)), reason=reason)


def _amounts(text: str) -> list[Decimal]:
    return [number.value for number in find_numbers(_NOT_AMOUNTS.sub(" ", text))]


def _picked(text: str, asked: set[Decimal], pick: str) -> list[Decimal]:
    """The text's amounts, without those that only repeat the question, unless there are no others."""
    amounts = _amounts(text)
    values = [value for value in amounts if value not in asked] or amounts
    return {"first": values[:1], "last": values[-1:]}.get(pick, values)


def _check_phrases(check: Check, patterns: dict[str, regex.Pattern[str]], record: Record) -> Verdict:
    """Phrases match as whole words, whatever their case, spacing and style of apostrophe."""
    answer = _plain_text(record.answer)
    found = [phrase for phrase, pattern in patterns.items() if pattern.search(answer)]
    if check.forbid:
        return _passed_unless("holds", found)
    if check.require_any and found:
        return Verdict(1.0)
    return _passed_unless("lacks", [phrase for phrase in patterns if phrase not in found])


def _plain_text(text: str) -> str:
    return " ".join(fold(text).replace("’", "'").split())


def _phrase_pattern(phrase: str) -> regex.Pattern[str]:
    # Not inside a word, nor inside a number: "30 days" is not in "130 days", nor "5" in "2.5".
    edge = rf"(?!(?<={_SPACED}){_SPACED}|(?<=\d[.,])\d|(?<=\d)[.,]\d)"
    return regex.compile(edge + regex.escape(_plain_text(phrase)) + edge, regex.V1)


def _passed_unless(verb: str, phrases: Sequence[str]) -> Verdict:
    return Verdict(0.0, reason=f"{verb} {', '.join(map(repr, phrases))}") if phrases else Verdict(1.0)


def _check_pattern(check: Check, record: Record) -> Verdict:
    found = regex.search(getattr(check, check.kind), record.answer, timeout=PATTERN_SECONDS)
    if check.pattern is not None:
        return _passed_unless("does not match", [] if found else [check.pattern])
    return _passed_unless("holds", [found[0][:SHOWN_CHARACTERS]] if found else [])


def _call_function(target: str, function: Callable[..., Any], cleaned: Callable[[str], str], record: Record) -> Verdict:
    try:
        result = function(record)
    except (Exception, SystemExit) as error:  # noqa: BLE001  (the user's code may raise anything)
        message = without_secrets(str(error))[:SHOWN_CHARACTERS]
        return Verdict(None, "function_error", f"{target} raised {type(error).__name__}: {message}")
    score, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    reason = cleaned(str(reason))
    if score is None:
        return Verdict(None, UNDECIDED, reason)
    if isinstance(score, Real | np.bool_) and 0 <= float(score) <= 1:
        return Verdict(float(score), reason=reason)
    shown = without_secrets(repr(score))[:SHOWN_CHARACTERS]
    return Verdict(None, "function_error", f"{target} returned {shown}, not True, False, None or a number from 0 to 1")


def _json_check(schema: dict[str, Any]) -> _Run:
    """Whether the answer is JSON that fits the schema. Nothing is ever fetched."""
    import jsonschema
    import referencing.exceptions

    def timed_pattern(validator: Any, pattern: str, value: object, schema: object) -> Iterator[Exception]:
        if isinstance(value, str) and not regex.search(pattern, value, timeout=PATTERN_SECONDS):
            yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")

    draft = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    try:
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InputError(f"json_schema is not a valid schema: at {error.json_path}, {error.message}") from None
    # An empty registry resolves references within the schema alone. With `$schema` kept, one to the root would
    # switch back to the stock validator, whose patterns have no time limit.
    validator = jsonschema.validators.extend(draft, {"pattern": timed_pattern})(
        {key: value for key, value in schema.items() if key != "$schema"},
        registry=referencing.Registry(),
        format_checker=draft.FORMAT_CHECKER,
    )

    def run(record: Record) -> Verdict:
        fenced = _CODE_FENCE.fullmatch(record.answer)
        try:
            value = json.loads(fenced[1] if fenced else record.answer, parse_constant=_refuse)
            problem = jsonschema.exceptions.best_match(validator.iter_errors(value))
        except (ValueError, RecursionError) as error:
            return Verdict(0.0, reason=f"is not JSON: {error}")
        except referencing.exceptions.Unresolvable as error:
            message = f"json_schema: the $ref {error.ref!r} is not in the schema, and is never fetched."
            raise InputError(message) from None
        if problem:
            return Verdict(0.0, reason=f"{problem.json_path}: {problem.message}"[:SHOWN_CHARACTERS])
        return Verdict(1.0)

    return run


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON number")
