"""A simulated judge for Orrin. It reads only the record, and takes a sum on trust unless it is shown the reference."""

from statistics import fmean

from judgelab.core.hashing import uniform
from judgelab.graders.aggregation import combine
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.text.words import sentence_spans
from judgelab.worlds.judge import CLEAR_FAILURE, CLEAR_PASS, METHOD, NoisyJudge
from judgelab.worlds.orrin.desk import look_up, names_next_step, read_question, stated_value

SCALE_STEPS = {"binary": 1, "ten_points": 9}  # between the lowest mark and the highest


class OrrinJudge(NoisyJudge):
    def _context_bearing(self, question: str, context: str) -> float:
        ask = read_question(question)
        if ask is None:
            return CLEAR_FAILURE
        if look_up(ask, [context]) is not None:
            return CLEAR_PASS
        return self.near_miss if ask.hours and "credit" in context else CLEAR_FAILURE

    def _answer_bearing(self, record: Record) -> float:
        ask = read_question(record.question)
        matches = (ask is not None and ask.subject in record.answer) + (stated_value(record.answer) is not None)
        return (CLEAR_FAILURE, self.near_miss, CLEAR_PASS)[matches]

    def _groundedness(self, record: Record) -> Verdict:
        parts = []
        for start, end in sentence_spans(record.answer):
            claim = record.answer[start:end]
            if (value := stated_value(claim)) is not None:
                impression = self._support(record, value) + self.bias(record.answer)
                parts.append(Part(claim, self._score(impression, record.answer, record.contexts, claim), start, end))
        return combine(parts, self.settings.grounding, METHOD)

    def _correctness(self, record: Record) -> Verdict:
        criteria = {"key fact": self._key_fact(record), "next step": _clearly(names_next_step(record.answer))}
        if self.knobs.desk.criteria == "overall":
            criteria = {"overall": fmean(criteria.values())}
        bias, steps = self.bias(record.answer), SCALE_STEPS[self.knobs.desk.scale]
        parts = tuple(
            Part(name, round(steps * self._score(impression + bias, record.question, record.answer, name)) / steps)
            for name, impression in criteria.items()
        )
        failed = [part.text for part in parts if part.score < PASS_MARK]
        reason = f"Fails: {', '.join(failed)}." if failed else ""
        return Verdict(min(part.score for part in parts), reason=reason, parts=parts, method=METHOD)

    def _key_fact(self, record: Record) -> float:
        value = stated_value(record.answer)
        if value is None:
            return CLEAR_FAILURE
        if self.knobs.desk.reference:
            return _clearly(value in map(stated_value, record.references))
        return self._support(record, value)

    def _support(self, record: Record, value: int) -> float:
        """A policy's value can be read off its page. A credit takes a sum, and unchecked it merely looks right."""
        ask = read_question(record.question)
        if ask is None or (figure := look_up(ask, record.contexts)) is None:
            return self.near_miss
        checks = (
            ask.hours is None or uniform(self.identity, record.question, record.answer) < self.knobs.desk.checks_sums
        )
        return _clearly(value == ask.value(figure)) if checks else self.knobs.leniency


def _clearly(is_met: bool) -> float:
    return CLEAR_PASS if is_met else CLEAR_FAILURE
