"""What each kind of check does. A check gives a verdict: a score, or a status that says why there is none."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import regex

from judgelab.graders.base import Record, Verdict
from judgelab.graders.code.settings import FROM_REFERENCES, Check, Pick
from judgelab.graders.numbers import find_numbers, plain
from judgelab.redaction import reply_cleaner, without_secrets
from judgelab.text import fold
from judgelab.user_code import load_function

UNDECIDED = "undecided"
PATTERN_SECONDS = 1.0
SHOWN_CHARACTERS = 200

Run = Callable[[Record], Verdict]

# A citation, the numbers of a list, and "one" as a pronoun.
_NOT_AMOUNTS = regex.compile(r"(?im)\[\d+\]|^ *\d{1,2}[.)](?= +\S)|\bone of\b|\b(?:no|this|that) one\b|(?<=\pL)\^?[²³]")
_SPACED = r"[[\p{L}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"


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


def phrase_check(kind: str, phrases: Sequence[str]) -> Run:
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


def function_check(target: str) -> Run:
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
