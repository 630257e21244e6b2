"""Why an agent's run failed, where code can tell. The metrics of its final answer decide whether it failed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from judgelab.graders.metrics.reference import contains
from judgelab.tables.messages import Step, json_object
from judgelab.text.numbers import find_numbers
from judgelab.text.words import fold, words

AMOUNT_WORDS = 4  # a reference of no more words, such as "24 dollars", is found by its numbers alone
_NOTHING = ("", "[]", "{}", '""', "null", "none")

# Each class's label, meaning and advice: first the choice of a call, then the tool, then the answer.
FAILURES = {
    "no_call": (
        "No call",
        "the agent left out a call that it needed",
        "Say in the prompt when a tool must be used, and check that the tool is offered.",
    ),
    "unknown_tool": (
        "Unknown tool",
        "the agent called a tool that it does not have",
        "Answer such a call with the list of real tools, and mention no others in the prompt.",
    ),
    "wrong_tool": (
        "Wrong tool",
        "the agent called another tool than the one it needed",
        "Make the tools' descriptions easier to tell apart, or offer fewer.",
    ),
    "wrong_arguments": (
        "Wrong arguments",
        "the agent called the right tool with wrong or malformed arguments",
        "Tighten the tool's schema, and give an example of each argument.",
    ),
    "tool_error": (
        "Tool error",
        "the tool failed, and no retry worked",
        "Mend the tool, and have its errors say whether to try again.",
    ),
    "nothing_returned": (
        "Nothing returned",
        "the tool gave an empty result, or none",
        "Check the tool's data, and have it say in words when it finds nothing.",
    ),
    "ignores_result": (
        "Ignores the result",
        "a tool gave the right answer, but the reply says something else",
        "Make results short and plain, and tell the agent to answer from them.",
    ),
}


def classify_failures(records: pl.DataFrame) -> pl.Series:
    """For each record, the key in FAILURES of its first broken step; null where there is none that code can see.

    A step that succeeded on a retry is not broken, and extra calls are not failures.
    """
    classes = []
    columns = records.select("steps", "tools", "expected_calls", "question", "answer", "references")
    for steps, tools, expected, question, answer, references in columns.iter_rows():
        calls = [Step(**step) for step in steps if step["kind"] == "call"]
        faults = _against_expected(expected, calls, tools) if expected and steps else _faults_in_calls(calls, tools)
        ignored = "ignores_result" if _ignores_result(calls, question, answer, references) else None
        classes.append(next(filter(None, faults), ignored))
    return pl.Series("cause", classes, pl.String)


def _against_expected(expected: list[dict[str, Any]], calls: list[Step], tools: list[str]) -> Iterator[str | None]:
    unexpected = [call for call in calls if not any(_meets(call, wanted) for wanted in expected)]
    strays = {call.tool for call in calls} - {wanted["name"] for wanted in expected}
    for wanted in expected:
        if tries := [call for call in calls if _meets(call, wanted)]:
            yield _tool_fault(tries)
        elif any(call.tool == wanted["name"] for call in unexpected):
            yield "wrong_arguments"
        elif strays:
            yield "unknown_tool" if tools and not strays <= set(tools) else "wrong_tool"
        else:
            yield "no_call"


def _faults_in_calls(calls: list[Step], tools: list[str]) -> Iterator[str | None]:
    for place, call in enumerate(calls):
        if tools and call.tool and call.tool not in tools:
            yield None if any(map(_worked, calls[place:])) else "unknown_tool"
        elif fault := _tool_fault([other for other in calls if other.tool == call.tool]):
            is_cut_short = (call.arguments or "").startswith("{") and json_object(call.arguments) is None
            yield "wrong_arguments" if is_cut_short else fault


def _tool_fault(tries: list[Step]) -> str | None:
    if any(map(_worked, tries)):
        return None
    return "tool_error" if any(call.error for call in tries) else "nothing_returned"


def _worked(call: Step) -> bool:
    return (call.result or "").strip().lower() not in _NOTHING


def _meets(call: Step, wanted: dict[str, Any]) -> bool:
    if call.tool != wanted["name"]:
        return False
    arguments = json_object(wanted["arguments"])
    if arguments is None:
        return _same(call.arguments, wanted["arguments"])
    return not arguments or _same(json_object(call.arguments), arguments)


def _same(given: Any, wanted: Any) -> bool:
    """Only what is expected is compared. Case and outer spaces do not count, and 12, 12.0 and "12" are equal."""
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(_same(given.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(given, list) and len(given) == len(wanted) and all(map(_same, given, wanted))
    return wanted is None or given == wanted or fold(str(given)).strip() == fold(str(wanted)).strip()


def _ignores_result(calls: list[Step], question: str, answer: str | None, references: Sequence[str]) -> bool:
    was_told = any(_holds(call.result, question, references) for call in calls if call.result)
    return was_told and answer is not None and not _holds(answer, question, references)


def _holds(text: str, question: str, references: Sequence[str]) -> bool:
    """A number that only repeats the question does not count."""
    said = _numbers(text) - _numbers(question) or _numbers(text)
    amounts = [_numbers(reference) for reference in references if len(words(reference)) <= AMOUNT_WORDS]
    return bool(contains(text, references)) or any(amount and amount <= said for amount in amounts)


def _numbers(text: str) -> Counter[object]:
    return Counter(number.value for number in find_numbers(text))
