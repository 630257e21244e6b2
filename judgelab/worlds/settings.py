"""The knobs of the simulated worlds. params.yaml explains each key."""

from typing import Literal, TypedDict

from pydantic import Field

from judgelab.core.settings import Probability, Settings

# The habits by which a simulated judge knows its own model family.
FAMILY_OPENINGS = {"plain": "", "eager": "Certainly!"}


class GeneratorKnobs(Settings):
    follows_context: Probability = 0.94
    memory: Probability = 0.15
    abstains: Probability = 0.85
    confuses: Probability = 0.35
    off_topic: Probability = 0.02
    prefers_stale: Probability = 0.3
    paraphrases: Probability = 0.3
    filler: Probability = 0.2
    extras: Probability = 0.04
    leak: Probability = 0.0
    family: Literal["plain", "eager"] = "plain"


class DeskKnobs(Settings):
    """Orrin's assistant. Its true pass rate is accuracy x next_step."""

    accuracy: Probability = 0.66
    next_step: Probability = 0.8
    wordiness: Probability = 0.1
    spells_numbers: Probability = 0.0
    rewords: Probability = 0.0
    family: Literal["plain", "eager"] = "plain"


class Truth(TypedDict):
    """What only a simulated generator can know about its answer."""

    correctness: float
    context_relevance: float
    groundedness: float | None
    answer_relevance: float
    claims: list[dict[str, str | None]]


class DeskProtocol(Settings):
    """How Orrin's judge is asked whether a reply succeeds."""

    reference: bool = False
    checks_sums: Probability = 0.0
    criteria: Literal["each", "overall"] = "each"
    scale: Literal["binary", "ten_points"] = "binary"


class JudgeKnobs(Settings):
    """Noise and biases, on a scale where a clear pass is 1 and a clear failure -1."""

    noise: float = Field(0.45, ge=0)
    leniency: Probability = 0.6
    position: float = 0.3
    length: float = 0.05
    format: float = 0.1
    authority: float = 0.2
    own_family: float = 0.2
    family: Literal["plain", "eager"] = "eager"
    desk: DeskProtocol = Field(default_factory=DeskProtocol)


class Labellers(Settings):
    count: int = Field(80, ge=0)
    annotators: int = Field(3, ge=1)
    flip: Probability = 0.05


class WorldKeys(Settings):
    name: Literal["varn", "orrin", "orrin_agents"] = "varn"
    towns: int = Field(40, ge=2, le=100_000)

    @property
    def logs_answers(self) -> bool:
        return self.name == "orrin_agents"


class QuestionsKeys(Settings):
    comparisons: bool = False


class GenerateKeys(Settings):
    simulator: GeneratorKnobs = Field(default_factory=GeneratorKnobs)
    desk: DeskKnobs = Field(default_factory=DeskKnobs)


class JudgeKeys(Settings):
    simulator: JudgeKnobs = Field(default_factory=JudgeKnobs)


class LabelsKeys(Settings):
    simulator: Labellers = Field(default_factory=Labellers)


class Knobs(Settings):
    """The keys that a simulated study has beyond a real one's, by section of params.yaml."""

    world: WorldKeys = Field(default_factory=WorldKeys)
    questions: QuestionsKeys = Field(default_factory=QuestionsKeys)
    generate: GenerateKeys = Field(default_factory=GenerateKeys)
    judge: JudgeKeys = Field(default_factory=JudgeKeys)
    labels: LabelsKeys = Field(default_factory=LabelsKeys)
