"""Judging a rubric by its cues. They need no model, and give the same verdict on every back end."""

from collections.abc import Callable, Sequence

from judgelab.core.statuses import DOES_NOT_APPLY
from judgelab.graders.base import PASS_MARK, Record, Verdict
from judgelab.graders.grounding.calibration import grade
from judgelab.graders.llm.rubric import Cues, Trait
from judgelab.graders.metrics.answer_relevance import grade_answers
from judgelab.graders.metrics.correctness import correctness
from judgelab.graders.settings import GroundingSettings, RelevanceSettings
from judgelab.text.abstention import is_abstention
from judgelab.text.words import spaced_words, terms, words

# For each trait: its description, the field that it needs, and the lexical grader that must pass.
_GRADED: dict[Trait, tuple[str, str | None, Callable[[list[Record]], list[Verdict]]]] = {
    "matches_reference": ("agrees with the reference", "references", correctness),
    "on_topic": ("addresses what was asked", None, lambda rows: grade_answers("words", rows, RelevanceSettings())),
    "grounded": ("keeps to the contexts", "contexts", lambda rows: grade("lexical", rows, GroundingSettings())),
}
_TESTED: dict[Trait, tuple[str, Callable[[Record], bool]]] = {
    "abstains": ("declines to answer", lambda record: is_abstention(record.answer)),
    "repeated_call": ("repeats a tool call", lambda record: len(set(record.steps)) < len(record.steps)),
    "failed_call": ("has a tool call that fails", lambda record: any(") gave error: " in s for s in record.steps)),
}


def grade_by_cues(records: Sequence[Record], cues: Cues) -> list[Verdict]:
    traits = dict(_trait(trait, records) for trait in cues.shows)
    phrases = {f'says "{phrase}"': spaced_words(phrase) for phrase in cues.says}
    verdicts = []
    for row, record in enumerate(records):
        answer, tools = spaced_words(record.answer), {step.partition("(")[0] for step in record.steps}
        found = {description: shown[row] for description, shown in traits.items()}
        found |= {description: phrase in answer for description, phrase in phrases.items()}
        found |= {f"calls {tool}": tool in tools for tool in cues.calls}
        if cues.longer_than is not None:
            found[f"goes on for over {cues.longer_than} words"] = len(words(record.answer)) > cues.longer_than
        if cues.takes_up is not None:
            asked = set(terms(record.question))
            percent = 100 * len(asked.intersection(terms(record.answer))) // max(len(asked), 1)
            description = f"takes up what was asked (over {cues.takes_up}% of the question's content words)"
            found[description] = percent > cues.takes_up
        verdicts.append(_verdict(found, cues))
    return verdicts


def _trait(trait: Trait, records: Sequence[Record]) -> tuple[str, list[bool | None]]:
    """Its description, and whether each record has it: None for one that lacks the field."""
    if trait in _TESTED:
        description, test = _TESTED[trait]
        return description, list(map(test, records))
    description, field, grader = _GRADED[trait]
    ready = [record for record in records if field is None or getattr(record, field)]
    passes = {record: (verdict.score or 0) >= PASS_MARK for record, verdict in zip(ready, grader(ready), strict=True)}
    return description, list(map(passes.get, records))


def _verdict(found: dict[str, bool | None], cues: Cues) -> Verdict:
    if seen := [description for description, is_seen in found.items() if is_seen]:
        return Verdict(float(cues.verdict == "pass"), reason=f"It {' and '.join(seen)}.", method="cues")
    if unknown := [description for description, is_seen in found.items() if is_seen is None]:
        return Verdict(None, DOES_NOT_APPLY, f"Nothing shows whether it {unknown[0]}.", method="cues")
    reason = f"None of these is so: it {'; it '.join(found)}."
    if cues.otherwise == DOES_NOT_APPLY:
        return Verdict(None, DOES_NOT_APPLY, reason, method="cues")
    return Verdict(float(cues.otherwise == "pass"), reason=reason, method="cues")
