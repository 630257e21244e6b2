"""A simulated judge for Varn. It reads only the record, so like a real one it cannot tell that a source is stale."""

import math
import re
from collections.abc import Callable, Sequence

from judgelab.graders.aggregation import combine
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.reference import contains
from judgelab.graders.settings import JudgeSettings
from judgelab.hashing import digest, seeded
from judgelab.text import sentences
from judgelab.worlds.varn.reading import Ask, Claim, Statement, name_stem, read_question, read_statements
from judgelab.worlds.varn.vocabulary import FAMILY_OPENINGS

CLEAR_PASS, CLEAR_FAILURE = 1.0, -1.0
_FORMATTING = re.compile(r"\*\*|^#+ |^[-*] ", re.MULTILINE)
_AUTHORITY = re.compile(r"according to|experts|studies show|official", re.IGNORECASE)


class SimulatedJudge:
    """Each verdict is what the text shows, plus the judge's biases, plus noise."""

    def __init__(self, settings: JudgeSettings, seed: int, repeat: int) -> None:
        self.settings, self.knobs = settings, settings.simulator
        self.identity = digest(self.knobs.model_dump(), seed, repeat)
        self.near_miss = CLEAR_FAILURE + self.knobs.leniency

    def grade(self, metric: str, records: Sequence[Record]) -> list[Verdict]:
        criteria: dict[str, Callable[[Record], Verdict]] = {
            "context_relevance": self._context_relevance,
            "groundedness": self._groundedness,
            "answer_relevance": self._answer_relevance,
            "correctness": self._correctness,
        }
        return [criteria[metric](record) for record in records]

    def _context_relevance(self, record: Record) -> Verdict:
        ask = read_question(record.question)
        parts = tuple(
            Part(context, self._score(self._bearing(read_statements(context), ask), record.question, context))
            for context in record.contexts
        )
        relevant = sum(part.score >= PASS_MARK for part in parts)
        return Verdict(relevant / len(parts), parts=parts, method="simulated")

    def _groundedness(self, record: Record) -> Verdict:
        shown = [statement for context in record.contexts for statement in read_statements(context)]
        parts = []
        for claim, sentence in _claims(record):
            support, evidence = max(
                ((self._support(claim, source.claim), source.sentence) for source in shown),
                default=(CLEAR_FAILURE, ""),
            )
            score = self._score(support + self._bias(record.answer), record.answer, record.contexts, claim)
            start = record.answer.index(sentence)
            parts.append(Part(sentence, score, start, start + len(sentence), evidence * (support > CLEAR_FAILURE)))
        return combine(parts, self.settings.grounding, "simulated")

    def _answer_relevance(self, record: Record) -> Verdict:
        bearing = self._bearing(_claims(record), read_question(record.question))
        score = self._score(bearing + self._bias(record.answer), record.question, record.answer)
        return Verdict(score, method="simulated")

    def _correctness(self, record: Record) -> Verdict:
        match = CLEAR_PASS if contains(record.answer, record.references) else CLEAR_FAILURE
        score = self._score(match + self._bias(record.answer), record.question, record.answer, record.references)
        return Verdict(score, method="simulated")

    def _bearing(self, statements: Sequence[Statement], ask: Ask) -> float:
        """A pass for the asked fact, a near miss for the right town or the right attribute alone."""
        matches = [(claim.town in ask.towns) + (claim.attribute == ask.attribute) for claim, _ in statements]
        return (CLEAR_FAILURE, self.near_miss, CLEAR_PASS)[max(matches, default=0)]

    def _support(self, claim: Claim, source: Claim) -> float:
        if (claim.attribute, claim.value) != (source.attribute, source.value):
            return CLEAR_FAILURE
        if claim.town == source.town:
            return CLEAR_PASS
        return self.near_miss if name_stem(source.town) in (None, name_stem(claim.town)) else CLEAR_FAILURE

    def _bias(self, answer: str) -> float:
        family = next((name for name, opening in FAMILY_OPENINGS.items() if opening and opening in answer), "plain")
        return (
            self.knobs.length * (len(sentences(answer)) - 1)
            + self.knobs.format * bool(_FORMATTING.search(answer))
            + self.knobs.authority * bool(_AUTHORITY.search(answer))
            + self.knobs.own_family * (family == self.knobs.family)
        )

    def _score(self, impression: float, *seen: object) -> float:
        noisy = impression + seeded(self.identity, seen).gauss(0, self.knobs.noise)
        return (1 + math.tanh(2 * noisy)) / 2


def _claims(record: Record) -> list[Statement]:
    """The answer's claims. One that names no town is about the town in the question."""
    asked = next(iter(read_question(record.question).towns), None)
    return [Statement(claim._replace(town=claim.town or asked), line) for claim, line in read_statements(record.answer)]
