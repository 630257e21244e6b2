"""A simulated language model that answers questions about Varn, and keeps the truth about each answer."""

from collections.abc import Sequence, Set

import polars as pl

from judgelab.core.hashing import digest, seeded, uniform
from judgelab.rag.generation import ABSTENTION, Answer, Prompt
from judgelab.worlds.settings import FAMILY_OPENINGS, GeneratorKnobs, Truth
from judgelab.worlds.varn.questions import public_questions
from judgelab.worlds.varn.reading import StatedFact, name_stem, read_question, read_statements
from judgelab.worlds.varn.vocabulary import ATTRIBUTES, FACTS, FILLERS, LANDMARK, wins_comparison

Fact = tuple[str | None, str | None]  # a town and an attribute
Facts = dict[Fact, str]


def simulate_answers(
    prompts: Sequence[Prompt], facts: pl.DataFrame, knobs: GeneratorKnobs, strict: bool, seed: int
) -> list[Answer]:
    world: Facts = {(town, name): value for town, name, value in facts["town", "attribute", "value"].iter_rows()}
    if strict:  # being told to keep to the context halves each way of straying from it
        raised = {name: (1 + getattr(knobs, name)) / 2 for name in ("follows_context", "abstains")}
        knobs = knobs.model_copy(update={**raised, "confuses": knobs.confuses / 2, "extras": knobs.extras / 2})
    # A leak adds to what a model knows, and leaves its other answers as they were.
    model = digest(knobs.model_dump(exclude={"leak"}), seed)
    # The model learned facts, not strings, so it knows the leaked ones under any wording.
    public = map(read_question, public_questions(facts) if knobs.leak else [])
    leaked = {(town, name) for (town,), name in public if uniform("leak", seed, town, name) < knobs.leak}
    return [_Attempt(prompt, world, leaked, knobs, model).answer() for prompt in prompts]


class _Attempt:
    """One trial of one question."""

    def __init__(self, prompt: Prompt, world: Facts, leaked: Set[Fact], knobs: GeneratorKnobs, model: str) -> None:
        self.world, self.leaked, self.knobs = world, leaked, knobs
        self.rng = seeded(model, prompt.question, prompt.trial)
        self.ask = read_question(prompt.question)
        self.passages = [[found.claim for found in read_statements(passage.text)] for passage in prompt.passages]
        self.shown = [claim for claims in self.passages for claim in claims]

    def answer(self) -> Answer:
        main = self._main_claim()
        if main is None:
            return Answer(ABSTENTION, truth=self._truth([]))
        claims = [main]
        if self._chance(self.knobs.extras):
            claims.append(StatedFact(main.town, "landmark", LANDMARK.values.draw(self.rng)))
        lines = [FAMILY_OPENINGS[self.knobs.family], *map(self._write, claims)]
        if self._chance(self.knobs.filler):
            lines += self.rng.sample(FILLERS, 2)
        return Answer(" ".join(filter(None, lines)), truth=self._truth(claims))

    def _main_claim(self) -> StatedFact | None:
        towns, attribute = self.ask
        if not towns or attribute is None:
            return None
        irrelevant = [claim for claim in self.shown if claim.town and claim.attribute != attribute]
        if irrelevant and self._chance(self.knobs.off_topic):
            return self.rng.choice(irrelevant)
        values = {town: value for town in towns if (value := self._value(town, attribute))}
        if len(values) < len(towns):
            return None
        town = wins_comparison(attribute, values) if len(towns) > 1 else towns[0]
        return StatedFact(town, attribute, values[town])

    def _value(self, town: str, attribute: str) -> str | None:
        """What the model says for one fact; None when it abstains."""
        candidates = [claim for claim in self.shown if claim.attribute == attribute]
        own = [claim.value for claim in candidates if claim.town == town]
        namesakes = [c.value for c in candidates if c.town != town and name_stem(c.town) == name_stem(town)]
        if not own:
            if namesakes and self._chance(self.knobs.confuses):
                return namesakes[0]
            abstains = (town, attribute) not in self.leaked and self._chance(self.knobs.abstains)
            return None if abstains else self._remembered(town, attribute)
        if not self._chance(self.knobs.follows_context):
            return self._remembered(town, attribute)
        # With the right value in sight, a namesake's misleads far less often.
        if namesakes and self._chance(self.knobs.confuses**2):
            return namesakes[0]
        stale = [value for value in own if value != self.world[town, attribute]]
        if stale and (len(stale) == len(own) or self._chance(self.knobs.prefers_stale)):
            return stale[0]
        return self.world[town, attribute]

    def _remembered(self, town: str, attribute: str) -> str:
        if (town, attribute) in self.leaked or (attribute in FACTS and self._chance(self.knobs.memory)):
            return self.world[town, attribute]
        return ATTRIBUTES[attribute].values.draw(self.rng)

    def _write(self, claim: StatedFact) -> str:
        literal, paraphrase = ATTRIBUTES[claim.attribute].answers
        wording = paraphrase if self._chance(self.knobs.paraphrases) else literal
        return wording.format(town=claim.town, value=claim.value)

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _truth(self, claims: list[StatedFact]) -> Truth:
        relevant = [any(map(self._is_relevant, passage)) for passage in self.passages]
        return Truth(
            correctness=float(self._is_right(claims[0]) if claims else self.ask.attribute not in FACTS),
            context_relevance=sum(relevant) / len(relevant) if relevant else 0.0,
            groundedness=float(all(claim in self.shown for claim in claims)) if claims else None,
            answer_relevance=float(bool(claims) and self._is_relevant(claims[0])),
            claims=[claim._asdict() for claim in claims],
        )

    def _is_relevant(self, claim: StatedFact) -> bool:
        return claim.town in self.ask.towns and claim.attribute == self.ask.attribute

    def _is_right(self, claim: StatedFact) -> bool:
        if not self._is_relevant(claim) or claim.attribute not in FACTS:
            return False
        values = {town: self.world[town, claim.attribute] for town in self.ask.towns}
        if len(values) > 1:
            return claim.town == wins_comparison(claim.attribute, values)
        return claim.value in values.values()
