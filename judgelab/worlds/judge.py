"""What the simulated judges of all worlds share: each verdict is what the text shows, plus biases, plus noise."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache

from judgelab.arena.judges import PairJudge, by_lead
from judgelab.core.hashing import digest, seeded
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.judge import Judge
from judgelab.graders.settings import JudgeSettings
from judgelab.text.words import sentences
from judgelab.worlds.settings import FAMILY_OPENINGS, JudgeKnobs

SIMULATED = "simulated"
CLEAR_PASS, CLEAR_FAILURE = 1.0, -1.0
TIE_MARGIN = 0.2
_FORMATTING = re.compile(r"\*\*|^#+ |^[-*] ", re.MULTILINE)
_AUTHORITY = re.compile(r"according to|experts|studies show|official", re.IGNORECASE)


class NoisyJudge(ABC):
    """Each world's subclass gives its impression of a text: a number from CLEAR_FAILURE to CLEAR_PASS."""

    def __init__(self, settings: JudgeSettings, knobs: JudgeKnobs, seed: int, repeat: int) -> None:
        self.settings, self.knobs = settings, knobs
        # The seed of its noise leaves out Orrin's protocol, so that two protocols are compared under the same noise.
        self.identity = digest(self.knobs.model_dump(exclude={"desk"}), seed, repeat)
        self.near_miss = CLEAR_FAILURE + self.knobs.leniency

    def grade(self, metric: str, records: Sequence[Record]) -> list[Verdict]:
        graders: dict[str, Callable[[Record], Verdict]] = {
            "context_relevance": self._context_relevance,
            "groundedness": self._groundedness,
            "answer_relevance": self._answer_relevance,
            "correctness": self._correctness,
            "context_agreement": self._context_agreement,
        }
        return [graders[metric](record) for record in records]

    @abstractmethod
    def _context_fit(self, question: str, context: str) -> float: ...

    @abstractmethod
    def _answer_fit(self, record: Record) -> float: ...

    @abstractmethod
    def _groundedness(self, record: Record) -> Verdict: ...

    @abstractmethod
    def _correctness(self, record: Record) -> Verdict: ...

    def _context_agreement(self, record: Record) -> Verdict:
        """In a world with no outdated pages, the sources always agree."""
        return Verdict(1.0, method=SIMULATED)

    def _context_relevance(self, record: Record) -> Verdict:
        parts = tuple(
            Part(context, self._score(self._context_fit(record.question, context), record.question, context))
            for context in record.contexts
        )
        relevant = sum(part.score >= PASS_MARK for part in parts)
        return Verdict(relevant / len(parts), parts=parts, method=SIMULATED)

    def _answer_relevance(self, record: Record) -> Verdict:
        impression = self._answer_fit(record) + self.bias(record.answer)
        return Verdict(self._score(impression, record.question, record.answer), method=SIMULATED)

    def bias(self, answer: str) -> float:
        family = next((name for name, opening in FAMILY_OPENINGS.items() if opening and opening in answer), "plain")
        bias = self.knobs.length * (len(sentences(answer)) - 1)
        bias += self.knobs.format if _FORMATTING.search(answer) else 0
        bias += self.knobs.authority if _AUTHORITY.search(answer) else 0
        return bias + (self.knobs.own_family if family == self.knobs.family else 0)

    def _score(self, impression: float, *seen: object) -> float:
        noisy = impression + seeded(self.identity, seen).gauss(0, self.knobs.noise)
        return (1 + math.tanh(2 * noisy)) / 2


def world_pair_judge(world: type[NoisyJudge], settings: JudgeSettings, knobs: JudgeKnobs, seed: int) -> PairJudge:
    """Prefers the answer that looks more correct to the world's judge, with its biases, a position bias and noise."""
    fair = knobs.model_copy(update=dict.fromkeys(("noise", "length", "format", "authority", "own_family"), 0.0))
    settings = settings.model_copy(update={"backend": SIMULATED})
    fair_judge = Judge(settings, backend=world(settings, fair, seed, 0).grade)
    bias, identity = world(settings, knobs, seed, 0).bias, digest(knobs.model_dump(), seed)

    @cache
    def impression(record: Record) -> float:
        score = fair_judge.grade("correctness", [record])[0].score
        if score is None:  # it has no reference
            score = fair_judge.grade("triad", [record])[0].score
        return 2 * (score or 0) - 1 + bias(record.answer)

    def compare(first: Record, second: Record, names: object) -> Verdict:
        noise = seeded(identity, first.question, first.answer, second.answer, names).gauss(0, knobs.noise)
        lead = impression(first) - impression(second) + knobs.position + noise
        return Verdict(by_lead(lead, TIE_MARGIN), method=SIMULATED)

    return lambda pairs: [compare(*pair) for pair in pairs]
