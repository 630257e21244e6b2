"""A simulated model that writes questions about Varn from the text that it is shown, with seeded mistakes."""

import random
from collections.abc import Sequence

from judgelab.core.hashing import seeded
from judgelab.evalsets.tasks import Draft, Rejection, WritingTask
from judgelab.rag.generation import Passage, Prompt
from judgelab.worlds.varn.reading import StatedFact, name_stem, read_question, read_statements
from judgelab.worlds.varn.vocabulary import COMPARISONS, FACTS, UNRECORDED, wins_comparison

MISCOPIES = 0.05
FORGETS_THE_PAGE = 0.1  # asks, as unanswerable, what another sentence of the page answers
MISREADS = {True: 0.15, False: 0.03}  # in the round trip, for towns with and without a namesake


class SimulatedWriter:
    name = "simulated"

    def write(self, tasks: Sequence[WritingTask], seed: int) -> list[Draft | Rejection | None]:
        return [_write(task, seeded("write", seed, at, task.kind, task.passage.text)) for at, task in enumerate(tasks)]

    def answer(self, prompts: Sequence[Prompt], seed: int) -> list[str | Rejection]:
        return [_answer(prompt, seeded("check", seed, prompt.question)) for prompt in prompts]


def _claims(*passages: Passage) -> list[StatedFact]:
    return [found.claim for one in passages for found in read_statements(one.text) if found.claim.attribute in FACTS]


def _write(task: WritingTask, rng: random.Random) -> Draft | None:
    claims = _claims(task.passage)
    if not claims:
        return None
    town, attribute, value = rng.choice(claims)
    if task.kind == "unanswerable":
        asked = rng.choice(list((FACTS if rng.random() < FORGETS_THE_PAGE else UNRECORDED).values()))
        return Draft(asked.questions[0].format(town=town))
    if task.kind == "comparison":
        return _comparison(attribute, _claims(task.passage, task.other or task.passage))
    literal, paraphrase = FACTS[attribute].questions
    question = (paraphrase if task.kind == "paraphrased" else literal).format(town=town or "the town")
    return Draft(question, FACTS[attribute].values.draw(rng) if rng.random() < MISCOPIES else value)


def _comparison(attribute: str, claims: list[StatedFact]) -> Draft | None:
    values = {str(claim.town): claim.value for claim in claims if claim.attribute == attribute}
    if attribute not in COMPARISONS or len(set(values.values())) != 2:
        return None
    first, second = values
    return Draft(COMPARISONS[attribute].format(first=first, second=second), wins_comparison(attribute, values))


def _answer(prompt: Prompt, rng: random.Random) -> str:
    towns, attribute = read_question(prompt.question)
    stated = {claim.town: claim.value for claim in _claims(*reversed(prompt.passages)) if claim.attribute == attribute}
    if not towns or attribute is None or any(town not in stated for town in towns):
        return ""
    if rng.random() < MISREADS[name_stem(towns[0]) != towns[0]]:
        return FACTS[attribute].values.draw(rng)
    return wins_comparison(attribute, {town: stated[town] for town in towns}) if len(towns) > 1 else stated[towns[0]]
