"""Settings of the judge stage. params.yaml explains each key."""

from typing import Any, Literal

from pydantic import Field, field_validator

from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.models.settings import TargetSettings
from judgelab.section import Probability, Section

AUTO = "auto"


class GroundingSettings(Section):
    over_evidence: Literal["max", "noisy_or"] = "max"
    over_claims: Literal["mean", "min", "product"] = "min"
    model: str = "auto"  # any NLI model or cross-encoder; `auto` chooses by the language of each record
    fitted: str | None = None  # the NAME of conf/fitted/NAME.yaml, which `judgelab fit` writes


class RelevanceSettings(Section):
    """Model names. `auto` takes an English model for English text and a multilingual one for the rest."""

    cross_encoder: str = AUTO
    embedder: str = AUTO


class CustomJudgeSettings(TargetSettings):
    scale: tuple[float, float] = (0.0, 1.0)  # its worst and its best score

    @field_validator("scale")
    @classmethod
    def _has_width(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] == scale[1]:
            raise ValueError("must give the worst score and then the best, such as [1, 5]")
        return scale


class Methods(Section):
    """`auto` takes the back end's own method for a metric."""

    context_relevance: Literal["auto", "words", "embedding", "cross_encoder", "llm"] = "auto"
    groundedness: Literal["auto", "overlap", "lexical", "nli", "local", "llm"] = "auto"
    answer_relevance: Literal["auto", "words", "embedding", "cross_encoder", "llm", "questions"] = "auto"
    correctness: Literal["auto", "rules", "llm"] = "auto"
    context_agreement: Literal["auto", "lexical", "local"] = "auto"


class DeskProtocol(Section):
    """How Orrin's judge is asked whether a reply succeeds."""

    reference: bool = False
    checks_sums: Probability = 0.0
    criteria: Literal["each", "overall"] = "each"
    scale: Literal["binary", "ten_points"] = "binary"


class JudgeKnobs(Section):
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


class JudgeSettings(LlmJudgeSettings):
    backend: Literal["auto", "simulated", "lexical", "local", "llm", "custom"] = "auto"
    metrics: list[str] = Field(default_factory=lambda: ["auto"], min_length=1)
    methods: Methods = Field(default_factory=Methods)
    repeats: int = Field(1, ge=1)
    jury: list[dict[str, Any]] = Field(default_factory=list)
    strip_style: bool = False
    fact_weights: Literal["equal", "on_topic"] = "equal"
    facts_wanted: int = Field(10, ge=1)
    grounding: GroundingSettings = Field(default_factory=GroundingSettings)
    relevance: RelevanceSettings = Field(default_factory=RelevanceSettings)
    custom: CustomJudgeSettings = Field(default_factory=CustomJudgeSettings)
    simulator: JudgeKnobs = Field(default_factory=JudgeKnobs)

    @field_validator("metrics", mode="before")
    @classmethod
    def _one_or_many(cls, metrics: object) -> object:
        return [name.strip() for name in metrics.split(",")] if isinstance(metrics, str) else metrics

    @property
    def name(self) -> str:
        """What the `judge` column of the scores calls this judge."""
        return self.model if self.backend == "llm" and self.model else self.backend

    @property
    def calls_endpoint(self) -> bool:
        return self.backend == "llm" or not {"llm", "questions"}.isdisjoint(self.methods.model_dump().values())
