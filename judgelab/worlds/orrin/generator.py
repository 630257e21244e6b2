"""A simulated assistant at Orrin's desk. A reply succeeds when its key fact is right and it names the next step."""

import random
from collections.abc import Sequence

from judgelab.core.hashing import digest, seeded
from judgelab.rag.generation import ABSTENTION, Answer, Prompt
from judgelab.text.numbers import SMALL_NUMBERS, TENS
from judgelab.worlds.orrin.desk import (
    CREDIT_STEPS,
    POLICY_STEPS,
    POLICY_VALUES,
    RATES,
    DeskQuestion,
    look_up,
    read_question,
    with_unit,
)
from judgelab.worlds.settings import FAMILY_OPENINGS, DeskKnobs, Truth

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
    value = ask.value(figure) if is_right else mistake(ask, figure, rng)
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


def mistake(ask: DeskQuestion, figure: int, rng: random.Random) -> int:
    """Another policy's value; or another plan's rate, an hour too few, or no cap."""
    slips = list(POLICY_VALUES)
    if ask.hours is not None:
        slips = [*map(ask.value, RATES), figure * (ask.hours - 1), figure * ask.hours]
    return rng.choice([slip for slip in slips if slip != ask.value(figure)])


def _in_words(number: int) -> str:
    if number < len(SMALL_NUMBERS):
        return SMALL_NUMBERS[number]
    tens, units = divmod(number, 10)
    return f"{TENS[tens - 2]}-{SMALL_NUMBERS[units]}" if units else TENS[tens - 2]
