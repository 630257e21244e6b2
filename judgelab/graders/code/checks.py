"""What each kind of check does. A check gives a verdict: a score, or a status that says why there is none."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Annotated, Any, Literal, Self

import numpy as np
import regex
from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from judgelab.core.redaction import reply_cleaner, without_secrets
from judgelab.core.settings import Settings
from judgelab.core.user_code import load_function
from judgelab.graders.base import Record, Verdict
from judgelab.text.numbers import find_numbers, plain
from judgelab.text.words import fold

CHECK_KINDS = ("number", "require", "require_any", "forbid", "pattern", "forbid_pattern", "json_schema", "function")
FROM_REFERENCES = "reference"
Phrases = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]],
    BeforeValidator(lambda phrases: phrases if isinstance(phrases, list) else [phrases]),
    Field(min_length=1),
]
Pick = Literal["only", "first", "last", "any"]
UNDECIDED = "undecided"
PATTERN_SECONDS = 1.0
SHOWN_CHARACTERS = 200
CheckFunction = Callable[[Record], Verdict]
# A citation, the numbers of a list, and "one" as a pronoun.
_NOT_AMOUNTS = regex.compile(r"(?im)\[\d+\]|^ *\d{1,2}[.)](?= +\S)|\bone of\b|\b(?:no|this|that) one\b|(?<=\pL)\^?[²³]")
_SPACED = r"[[\p{L}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"


class Check(Settings):
    """One of KINDS, with its options."""

    number: str | None = None
    require: Phrases | None = None
    require_any: Phrases | None = None
    forbid: Phrases | None = None
    pattern: str | None = None
    forbid_pattern: str | None = None
    json_schema: dict[str, Any] | None = None
    function: str | None = None

    tolerance: str = "0"
    pick: Pick = "only"
    within: Literal["answer", "steps"] = "answer"  # `steps` are an agent's calls and their results, one a line
    name: str = ""
    weight: float = Field(1, gt=0, allow_inf_nan=False)
    if_failed: Literal["fail", "undecided"] = "fail"

    @property
    def kind(self) -> str:
        return next(kind for kind in CHECK_KINDS if getattr(self, kind) is not None)

    def allowed_error(self, expected: Decimal) -> Decimal:
        amount = find_numbers(self.tolerance)[0].value
        return abs(expected) * amount / 100 if self.tolerance.endswith("%") else amount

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

    @property
    def functions(self) -> list[str]:
        """The user's functions that it calls, as `file.py:function` or `module:function`."""
        return [check.function for check in self.checks if check.function is not None]

    @model_validator(mode="after")
    def _weights_count(self) -> Self:
        if self.combine == "all" and any("weight" in check.model_fields_set for check in self.checks):
            raise ValueError("weights count only with `combine: weighted`")
        return self


def number_check(check: Check, record: Record) -> Verdict:
    sources = record.references if check.number == FROM_REFERENCES else [str(check.number)]
    if not sources:
        return Verdict(None, "no_reference")
    asked = set(_amounts(record.question))
    stated = (_picked(_new_amounts(source, asked), check.pick) for source in sources)
    expected = [values[0] for values in stated if len(set(values)) == 1]
    if not expected:
        return Verdict(None, UNDECIDED, "no reference holds exactly one number")

    def is_right(value: Decimal) -> bool:
        return any(abs(value - right) <= check.allowed_error(right) for right in expected)

    given = _picked(_new_amounts(record.answer, {value for value in asked if not is_right(value)}), check.pick)
    right = [is_right(value) for value in given]
    reason = f"expected {plain(expected[0])}, found {', '.join(map(plain, given[:5])) or 'no number'}"
    if check.pick == "only" and any(right) and not all(right):
        return Verdict(None, UNDECIDED, reason)
    return Verdict(float(any(right)), reason=reason)


def _amounts(text: str) -> list[Decimal]:
    return [number.value for number in find_numbers(_NOT_AMOUNTS.sub(" ", text))]


def _new_amounts(text: str, asked: set[Decimal]) -> list[Decimal]:
    """Without those that only repeat the question, unless there are no others."""
    amounts = _amounts(text)
    return [value for value in amounts if value not in asked] or amounts


def _picked(values: list[Decimal], pick: Pick) -> list[Decimal]:
    return {"first": values[:1], "last": values[-1:]}.get(pick, values)


def phrase_check(kind: str, phrases: Sequence[str]) -> CheckFunction:
    """Phrases match as whole words, whatever their case, spacing and style of apostrophe."""
    patterns = {phrase: _phrase_pattern(phrase) for phrase in phrases}

    def run(record: Record) -> Verdict:
        answer = _plain_text(record.answer)
        found = [phrase for phrase, pattern in patterns.items() if pattern.search(answer)]
        if kind == "forbid":
            return _passed_unless("holds", found)
        if kind == "require_any" and found:
            return Verdict(1.0)
        return _passed_unless("lacks", [phrase for phrase in phrases if phrase not in found])

    return run


def _plain_text(text: str) -> str:
    return " ".join(fold(text).replace("’", "'").split())


def _phrase_pattern(phrase: str) -> regex.Pattern[str]:
    # Not inside a word, nor inside a number: "30 days" is not in "130 days", nor "5" in "2.5".
    edge = rf"(?!(?<={_SPACED}){_SPACED}|(?<=\d[.,])\d|(?<=\d)[.,]\d)"
    return regex.compile(edge + regex.escape(_plain_text(phrase)) + edge, regex.V1)


def _passed_unless(verb: str, phrases: Sequence[str]) -> Verdict:
    return Verdict(0.0, reason=f"{verb} {', '.join(map(repr, phrases))}") if phrases else Verdict(1.0)


def pattern_check(pattern: str, wanted: bool, record: Record) -> Verdict:
    found = regex.search(pattern, record.answer, timeout=PATTERN_SECONDS)
    if wanted:
        return _passed_unless("does not match", [] if found else [pattern])
    return _passed_unless("holds", [found[0][:SHOWN_CHARACTERS]] if found else [])


def function_check(target: str) -> CheckFunction:
    return partial(_call, target, load_function(target), reply_cleaner())


def _call(target: str, function: Callable[[Record], Any], cleaned: Callable[[str], str], record: Record) -> Verdict:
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
