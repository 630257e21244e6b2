"""Orrin's simulated assistant and judge. A reply succeeds when its key fact is right and it names the next step."""

import random
from collections.abc import Sequence
from statistics import fmean

from judgelab.core.hashing import digest, seeded, uniform
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.claims import combine
from judgelab.rag.generation import ABSTENTION, Answer, Prompt
from judgelab.text.numbers import SMALL_NUMBERS, TENS
from judgelab.text.words import sentence_spans
from judgelab.worlds.judge import CLEAR_FAILURE, CLEAR_PASS, SIMULATED, NoisyJudge
from judgelab.worlds.orrin.corpus import (
    POLICY_VALUES,
    RATES,
    DeskQuestion,
    look_up,
    read_question,
    stated_value,
    with_unit,
)
from judgelab.worlds.settings import FAMILY_OPENINGS, DeskKnobs, Truth

SCALE_STEPS = {"binary": 1, "ten_points": 9}  # between the lowest mark and the highest
# The usual wording, then the others.
CREDIT_STEPS = (
    "It will appear on your next bill.",
    "We will take it off what you owe in the coming month.",
    "Look for it when your statement arrives.",
)
POLICY_STEPS = (
    "Contact support to go ahead.",
    "Give us a ring when you are ready.",
    "Send in the form from your account page to begin.",
)
NEXT_STEPS = (*CREDIT_STEPS, *POLICY_STEPS)
PLEASANTRIES = (
    "Thank you for being an Orrin customer.",
    "We know how much a steady supply matters.",
    "Your comfort is at the heart of all we do.",
    "We are always glad to hear from you.",
    "Our teams work hard in every season.",
)


def simulate_answers(prompts: Sequence[Prompt], knobs: DeskKnobs, seed: int) -> list[Answer]:
    """The assistant knows only the passages that it is shown, and abstains when the right page is not among them."""
    model = digest(knobs.model_dump(), seed)
    return [_answer(prompt, knobs, seeded(model, prompt.question, prompt.trial)) for prompt in prompts]


def _answer(prompt: Prompt, knobs: DeskKnobs, rng: random.Random) -> Answer:
    ask, texts = read_question(prompt.question), [passage.text for passage in prompt.passages]
    if ask is None or (figure := look_up(ask, texts)) is None:
        truth = Truth(correctness=0.0, context_relevance=0.0, groundedness=None, answer_relevance=0.0, claims=[])
        return Answer(ABSTENTION, truth=truth)
    is_right = rng.random() < knobs.accuracy
    value = ask.value(figure) if is_right else _mistake(ask, figure, rng)
    number = _in_words(value) if rng.random() < knobs.spells_numbers else value
    step = next_step(ask, rng.random() < knobs.rewords, rng) if rng.random() < knobs.next_step else None
    padding = [line for line in PLEASANTRIES if rng.random() < knobs.wordiness]
    claims = {ask.subject: str(value), "next_step": step}
    truth = Truth(
        correctness=float(is_right and step is not None),
        context_relevance=sum(look_up(ask, [text]) is not None for text in texts) / len(texts),
        groundedness=float(is_right),
        answer_relevance=1.0,
        claims=[{"town": None, "attribute": name, "value": said} for name, said in claims.items() if said],
    )
    lines = [FAMILY_OPENINGS[knobs.family], key_fact(ask, number), step, *padding]
    return Answer(" ".join(filter(None, lines)), truth=truth)


def key_fact(ask: DeskQuestion, number: int | str) -> str:
    if ask.hours is None:
        return f"The {ask.subject} is {with_unit(number, ask.unit)}."
    return f"For {ask.hours} hours on the {ask.subject}, your credit is {with_unit(number, ask.unit)}."


def next_step(ask: DeskQuestion, reworded: bool, rng: random.Random) -> str:
    usual, *others = POLICY_STEPS if ask.hours is None else CREDIT_STEPS
    return rng.choice(others) if reworded else usual


def _mistake(ask: DeskQuestion, figure: int, rng: random.Random) -> int:
    """Another policy's value; or another plan's rate, an hour too few, or no cap."""
    wrong = list(POLICY_VALUES)
    if ask.hours is not None:
        wrong = [*map(ask.value, RATES), figure * (ask.hours - 1), figure * ask.hours]
    return rng.choice([value for value in wrong if value != ask.value(figure)])


def _in_words(number: int) -> str:
    if number < len(SMALL_NUMBERS):
        return SMALL_NUMBERS[number]
    tens, units = divmod(number, 10)
    return f"{TENS[tens - 2]}-{SMALL_NUMBERS[units]}" if units else TENS[tens - 2]


class OrrinJudge(NoisyJudge):
    """It reads only the record, and takes a sum on trust unless it is shown the reference."""

    def _context_fit(self, question: str, context: str) -> float:
        ask = read_question(question)
        if ask is None:
            return CLEAR_FAILURE
        if look_up(ask, [context]) is not None:
            return CLEAR_PASS
        return self.near_miss if ask.hours and "credit" in context else CLEAR_FAILURE

    def _answer_fit(self, record: Record) -> float:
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
        return combine(parts, self.settings.grounding, SIMULATED)

    def _correctness(self, record: Record) -> Verdict:
        has_step = any(step.rstrip(".").casefold() in record.answer.casefold() for step in NEXT_STEPS)
        criteria = {"key fact": self._key_fact(record), "next step": _clearly(has_step)}
        if self.knobs.desk.criteria == "overall":
            criteria = {"overall": fmean(criteria.values())}
        bias, steps = self.bias(record.answer), SCALE_STEPS[self.knobs.desk.scale]
        parts = tuple(
            Part(name, round(steps * self._score(impression + bias, record.question, record.answer, name)) / steps)
            for name, impression in criteria.items()
        )
        failed = [part.text for part in parts if part.score < PASS_MARK]
        reason = f"Fails: {', '.join(failed)}." if failed else ""
        return Verdict(min(part.score for part in parts), reason=reason, parts=parts, method=SIMULATED)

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
        if ask.hours is None or uniform(self.identity, record.question, record.answer) < self.knobs.desk.checks_sums:
            return _clearly(value == ask.value(figure))
        return self.knobs.leniency


def _clearly(is_met: bool) -> float:
    return CLEAR_PASS if is_met else CLEAR_FAILURE
