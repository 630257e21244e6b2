"""A simulated judge for Varn. It reads only the record, so like a real one it cannot tell that a source is stale."""

from collections.abc import Sequence
from itertools import zip_longest

from judgelab.graders.base import Part, Record, Verdict
from judgelab.graders.claims import combine
from judgelab.graders.metrics.reference import contains
from judgelab.worlds.judge import CLEAR_FAILURE, CLEAR_PASS, SIMULATED, NoisyJudge
from judgelab.worlds.varn.reading import StatedFact, Statement, TownQuestion, name_stem, read_question, read_statements


class VarnJudge(NoisyJudge):
    def _context_fit(self, question: str, context: str) -> float:
        return self._fit(read_statements(context), read_question(question))

    def _answer_fit(self, record: Record) -> float:
        return self._fit(_claims(record), read_question(record.question))

    def _groundedness(self, record: Record) -> Verdict:
        shown = [statement for context in record.contexts for statement in read_statements(context)]
        parts = []
        for claim, sentence in _claims(record):
            supports = ((self._support(claim, source.claim), source.sentence) for source in shown)
            support, best = max(supports, default=(CLEAR_FAILURE, ""))
            score = self._score(support + self.bias(record.answer), record.answer, record.contexts, claim)
            start = record.answer.index(sentence)
            parts.append(Part(sentence, score, start, start + len(sentence), best if support > CLEAR_FAILURE else ""))
        return combine(parts, self.settings.grounding, SIMULATED)

    def _context_agreement(self, record: Record) -> Verdict:
        """Fails when the contexts give two values for the fact that is asked."""
        asked, quotes = read_question(record.question), dict[str | None, dict[str, str]]()
        for context, date in zip_longest(record.contexts, record.context_dates):
            for fact, sentence in read_statements(context):
                if fact.town in asked.towns and fact.attribute == asked.attribute:
                    quotes.setdefault(fact.town, {})[fact.value] = f'"{sentence}" ({date})' if date else f'"{sentence}"'
        for values in quotes.values():
            if len(values) > 1:
                reason = f"The sources disagree: {' against '.join(values.values())}."
                return Verdict(0.0, reason=reason, method=SIMULATED)
        return Verdict(1.0, method=SIMULATED)

    def _correctness(self, record: Record) -> Verdict:
        """A wrong value of the right kind is a near miss."""
        wrong = self.near_miss if self._answer_fit(record) == CLEAR_PASS else CLEAR_FAILURE
        match = CLEAR_PASS if contains(record.answer, record.references) else wrong
        score = self._score(match + self.bias(record.answer), record.question, record.answer, record.references)
        return Verdict(score, method=SIMULATED)

    def _fit(self, statements: Sequence[Statement], ask: TownQuestion) -> float:
        """A pass for the asked fact, a near miss for the right town or the right attribute alone."""
        matches = [(claim.town in ask.towns) + (claim.attribute == ask.attribute) for claim, _ in statements]
        return (CLEAR_FAILURE, self.near_miss, CLEAR_PASS)[max(matches, default=0)]

    def _support(self, claim: StatedFact, source: StatedFact) -> float:
        if (claim.attribute, claim.value) != (source.attribute, source.value):
            return CLEAR_FAILURE
        if claim.town == source.town:
            return CLEAR_PASS
        return self.near_miss if name_stem(source.town) in (None, name_stem(claim.town)) else CLEAR_FAILURE


def _claims(record: Record) -> list[Statement]:
    """The answer's claims. One that names no town is about the town in the question."""
    asked = next(iter(read_question(record.question).towns), None)
    return [Statement(claim._replace(town=claim.town or asked), line) for claim, line in read_statements(record.answer)]
