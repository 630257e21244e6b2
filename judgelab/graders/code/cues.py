"""Judging a rubric by its cues. They need no model, and give the same verdict on every back end."""

from collections.abc import Callable, Sequence

from judgelab.core.statuses import DOES_NOT_APPLY
from judgelab.graders.base import PASS_MARK, Record, Verdict
from judgelab.graders.correctness import correctness
from judgelab.graders.grounding.calibration import grade as grade_grounding
from judgelab.graders.llm.rubric import Cues, Trait
from judgelab.graders.metrics.answer_relevance import _by_similarity
from judgelab.graders.settings import GroundingSettings, RelevanceSettings
from judgelab.text.abstention import is_abstention
from judgelab.text.words import spaced_words, terms, words

METHOD = "cues"

Test = Callable[[Sequence[Record]], list[bool]]


def _passes(grade: Callable[[Sequence[Record]], list[Verdict]]) -> Test:
    return lambda records: [(verdict.score or 0) >= PASS_MARK for verdict in grade(records)]


def _each(test: Callable[[Record], bool]) -> Test:
    return lambda records: list(map(test, records))


# Each trait's meaning, the field without which it cannot be told, and its test.
TRAITS: dict[Trait, tuple[str, str | None, Test]] = {
    "matches_reference": ("agrees with the reference", "references", _passes(correctness)),
    "on_topic": (
        "addresses what was asked",
        None,
        _passes(lambda rows: _by_similarity("words", rows, RelevanceSettings())),
    ),
    "grounded": (
        "keeps to the contexts",
        "contexts",
        _passes(lambda rows: grade_grounding("lexical", rows, GroundingSettings())),
    ),
    "abstains": ("declines to answer", None, _each(lambda record: is_abstention(record.answer))),
    "repeated_call": ("repeats a tool call", None, _each(lambda record: len(set(record.steps)) < len(record.steps))),
    "failed_call": (
        "has a tool call that fails",
        None,
        _each(lambda record: any(") gave error: " in step for step in record.steps)),
    ),
}


def _taken_up(record: Record) -> int:
    asked = set(terms(record.question))
    return 100 * len(asked.intersection(terms(record.answer))) // max(len(asked), 1)


# The cues that are thresholds: each one's meaning, and its measure.
MEASURES: dict[str, tuple[str, Callable[[Record], int]]] = {
    "longer_than": ("goes on for over {} words", lambda record: len(words(record.answer))),
    "takes_up": ("takes up what was asked (over {}% of the question's content words)", _taken_up),
}


def has_trait(trait: Trait, records: Sequence[Record]) -> list[bool | None]:
    _, field, test = TRAITS[trait]
    can_tell = [field is None or bool(getattr(record, field)) for record in records]
    found = iter(test([record for record, ready in zip(records, can_tell, strict=True) if ready]))
    return [next(found) if ready else None for ready in can_tell]


def tools_called(record: Record) -> set[str]:
    return {step.partition("(")[0] for step in record.steps}


def grade_by_cues(records: Sequence[Record], cues: Cues) -> list[Verdict]:
    traits = {TRAITS[trait][0]: has_trait(trait, records) for trait in cues.shows}
    phrases = {f'says "{phrase}"': spaced_words(phrase) for phrase in cues.says}
    verdicts = []
    for row, record in enumerate(records):
        answer = spaced_words(record.answer)
        found = {meaning: shown[row] for meaning, shown in traits.items()}
        found |= {meaning: phrase in answer for meaning, phrase in phrases.items()}
        found |= {f"calls {tool}": tool in tools_called(record) for tool in cues.calls}
        for kind, (meaning, measure) in MEASURES.items():
            if (cut := getattr(cues, kind)) is not None:
                found[meaning.format(cut)] = measure(record) > cut
        verdicts.append(_verdict(found, cues))
    return verdicts


def _verdict(found: dict[str, bool | None], cues: Cues) -> Verdict:
    if seen := [meaning for meaning, is_seen in found.items() if is_seen]:
        return Verdict(float(cues.verdict == "pass"), reason=f"It {' and '.join(seen)}.", method=METHOD)
    if unknown := [meaning for meaning, is_seen in found.items() if is_seen is None]:
        return Verdict(None, DOES_NOT_APPLY, f"Nothing shows whether it {unknown[0]}.", method=METHOD)
    reason = f"None of these is so: it {'; it '.join(found)}."
    if cues.otherwise == DOES_NOT_APPLY:
        return Verdict(None, DOES_NOT_APPLY, reason, method=METHOD)
    return Verdict(float(cues.otherwise == "pass"), reason=reason, method=METHOD)
