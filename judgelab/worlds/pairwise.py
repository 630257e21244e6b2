"""A simulated judge of pairs, for any world that can say how good an answer looks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from judgelab.graders.base import Record, Verdict
from judgelab.graders.judge import Judge
from judgelab.graders.pairwise import Pair, by_lead
from judgelab.graders.settings import JudgeKnobs, JudgeSettings
from judgelab.hashing import digest, seeded
from judgelab.worlds.judge import METHOD, NoisyJudge

TIE_MARGIN = 0.2
_NOISE_AND_BIASES = ("noise", "length", "format", "authority", "own_family")


@dataclass(frozen=True)
class SimulatedPairJudge:
    """Prefers the answer that looks better, after a lean to the first place and noise.

    `apparent_quality` is near 1 for a clear pass and near -1 for a clear failure, plus what the world's judge adds
    for length, format, authority and its own family.
    """

    apparent_quality: Callable[[Sequence[Record]], Sequence[float]]
    knobs: JudgeKnobs
    seed: int

    def __call__(self, pairs: Sequence[Pair], /) -> list[Verdict]:
        records = list(dict.fromkeys(record for pair in pairs for record in pair[:2]))
        quality = dict(zip(records, self.apparent_quality(records), strict=True))
        identity = digest(self.knobs.model_dump(), self.seed)
        verdicts = []
        for first, second, names in pairs:
            noise = seeded(identity, first.question, first.answer, second.answer, names).gauss(0, self.knobs.noise)
            lead = quality[first] - quality[second] + self.knobs.position + noise
            verdicts.append(Verdict(by_lead(lead, TIE_MARGIN), method=METHOD))
        return verdicts


def world_pair_judge(world: type[NoisyJudge], settings: JudgeSettings, seed: int) -> SimulatedPairJudge:
    """Sees correctness (without a reference, the triad) as the world's pointwise judge does, with the same biases."""
    unmoved = settings.simulator.model_copy(update=dict.fromkeys(_NOISE_AND_BIASES, 0.0))
    calm = settings.model_copy(update={"backend": "simulated", "simulator": unmoved})
    reader, bias = Judge(calm, simulated=world(calm, seed, 0).grade), world(settings, seed, 0).bias

    def apparent_quality(records: Sequence[Record]) -> list[float]:
        qualities = []
        for record, verdict in zip(records, reader.grade("correctness", records), strict=True):
            score = reader.grade("triad", [record])[0].score if verdict.score is None else verdict.score
            qualities.append(2 * (score or 0) - 1 + bias(record.answer))
        return qualities

    return SimulatedPairJudge(apparent_quality, settings.simulator, seed)
