"""What the simulated judges of all worlds share: each verdict is what the text shows, plus biases, plus noise."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from judgelab.arena.judges import AnswerPair, by_lead
from judgelab.core.hashing import digest, seeded
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.judge import Judge
from judgelab.graders.settings import JudgeSettings
from judgelab.text.words import sentences
from judgelab.worlds.settings import FAMILY_OPENINGS, JudgeKnobs

METHOD = "simulated"
CLEAR_PASS, CLEAR_FAILURE = 1.0, -1.0
_FORMATTING = re.compile(r"\*\*|^#+ |^[-*] ", re.MULTILINE)
_AUTHORITY = re.compile(r"according to|experts|studies show|official", re.IGNORECASE)
TIE_MARGIN = 0.2
_NOISE_AND_BIASES = ("noise", "length", "format", "authority", "own_family")


class NoisyJudge(ABC):
    """A world's judge says what impression a text makes, from CLEAR_FAILURE to CLEAR_PASS."""

    def __init__(self, settings: JudgeSettings, knobs: JudgeKnobs, seed: int, repeat: int) -> None:
        self.settings, self.knobs = settings, knobs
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


@dataclass(frozen=True)
class SimulatedPairJudge:
    """Prefers the answer that looks better, after a lean to the first place and noise.

    `apparent_quality` is near 1 for a clear pass and near -1 for a clear failure, plus what the world's judge adds
    for length, format, authority and its own family.
    """

    apparent_quality: Callable[[Sequence[Record]], Sequence[float]]
    knobs: JudgeKnobs
    seed: int

    def __call__(self, pairs: Sequence[AnswerPair], /) -> list[Verdict]:
        records = list(dict.fromkeys(record for pair in pairs for record in pair[:2]))
        quality = dict(zip(records, self.apparent_quality(records), strict=True))
        identity = digest(self.knobs.model_dump(), self.seed)
        verdicts = []
        for first, second, names in pairs:
            noise = seeded(identity, first.question, first.answer, second.answer, names).gauss(0, self.knobs.noise)
            lead = quality[first] - quality[second] + self.knobs.position + noise
            verdicts.append(Verdict(by_lead(lead, TIE_MARGIN), method=METHOD))
        return verdicts


def world_pair_judge(
    world: type[NoisyJudge], settings: JudgeSettings, knobs: JudgeKnobs, seed: int
) -> SimulatedPairJudge:
    """Sees correctness (without a reference, the triad) as the world's pointwise judge does, with the same biases."""
    unmoved = knobs.model_copy(update=dict.fromkeys(_NOISE_AND_BIASES, 0.0))
    calm = settings.model_copy(update={"backend": "simulated"})
    reader, bias = Judge(calm, backend=world(calm, unmoved, seed, 0).grade), world(settings, knobs, seed, 0).bias

    def apparent_quality(records: Sequence[Record]) -> list[float]:
        qualities = []
        for record, verdict in zip(records, reader.grade("correctness", records), strict=True):
            score = reader.grade("triad", [record])[0].score if verdict.score is None else verdict.score
            qualities.append(2 * (score or 0) - 1 + bias(record.answer))
        return qualities

    return SimulatedPairJudge(apparent_quality, knobs, seed)
