"""What the simulated judges of all worlds share: each verdict is what the text shows, plus biases, plus noise."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.settings import JudgeSettings
from judgelab.hashing import digest, seeded
from judgelab.text import sentences
from judgelab.worlds.settings import FAMILY_OPENINGS

METHOD = "simulated"
CLEAR_PASS, CLEAR_FAILURE = 1.0, -1.0
_FORMATTING = re.compile(r"\*\*|^#+ |^[-*] ", re.MULTILINE)
_AUTHORITY = re.compile(r"according to|experts|studies show|official", re.IGNORECASE)


class NoisyJudge(ABC):
    """A world's judge says what impression a text makes, from CLEAR_FAILURE to CLEAR_PASS."""

    def __init__(self, settings: JudgeSettings, seed: int, repeat: int) -> None:
        self.settings, self.knobs = settings, settings.simulator
        # Without the protocol, so that two protocols are compared under the same noise.
        self.identity = digest(self.knobs.model_dump(exclude={"desk"}), seed, repeat)
        self.near_miss = CLEAR_FAILURE + self.knobs.leniency

    def grade(self, metric: str, records: Sequence[Record]) -> list[Verdict]:
        criteria: dict[str, Callable[[Record], Verdict]] = {
            "context_relevance": self._context_relevance,
            "groundedness": self._groundedness,
            "answer_relevance": self._answer_relevance,
            "correctness": self._correctness,
        }
        return [criteria[metric](record) for record in records]

    @abstractmethod
    def _context_bearing(self, question: str, context: str) -> float: ...

    @abstractmethod
    def _answer_bearing(self, record: Record) -> float: ...

    @abstractmethod
    def _groundedness(self, record: Record) -> Verdict: ...

    @abstractmethod
    def _correctness(self, record: Record) -> Verdict: ...

    def _context_relevance(self, record: Record) -> Verdict:
        parts = tuple(
            Part(context, self._score(self._context_bearing(record.question, context), record.question, context))
            for context in record.contexts
        )
        relevant = sum(part.score >= PASS_MARK for part in parts)
        return Verdict(relevant / len(parts), parts=parts, method=METHOD)

    def _answer_relevance(self, record: Record) -> Verdict:
        impression = self._answer_bearing(record) + self.bias(record.answer)
        return Verdict(self._score(impression, record.question, record.answer), method=METHOD)

    def bias(self, answer: str) -> float:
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
