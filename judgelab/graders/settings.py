"""Settings of the judge stage. params.yaml explains each key."""

from typing import Any, Literal

from pydantic import Field, field_validator

from judgelab.core.errors import did_you_mean
from judgelab.core.settings import Settings
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.models.target import TargetSettings

AUTO = "auto"


class GroundingSettings(Settings):
    over_evidence: Literal["max", "noisy_or"] = "max"
    over_claims: Literal["mean", "min", "product"] = "min"
    model: str = "auto"  # any NLI model or cross-encoder; `auto` chooses by the language of each record
    fitted: str | None = None  # the NAME of conf/fitted/NAME.yaml, which `judgelab fit` writes


class RelevanceSettings(Settings):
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


def _method_choices() -> dict[str, list[str]]:
    from judgelab.graders.metric import built_in

    return {name: [AUTO, *metric.methods] for name, metric in built_in().items() if metric.methods}


class JudgeSettings(LlmJudgeSettings):
    backend: Literal["auto", "simulated", "lexical", "local", "llm", "custom"] = "auto"
    metrics: list[str] = Field(default_factory=lambda: ["auto"], min_length=1)
    methods: dict[str, str] = Field(default_factory=lambda: dict.fromkeys(_method_choices(), AUTO))  # by metric
    repeats: int = Field(1, ge=1)
    jury: list[dict[str, Any]] = Field(default_factory=list)
    strip_style: bool = False
    fact_weights: Literal["equal", "on_topic"] = "equal"
    facts_wanted: int = Field(10, ge=1)
    grounding: GroundingSettings = Field(default_factory=GroundingSettings)
    relevance: RelevanceSettings = Field(default_factory=RelevanceSettings)
    custom: CustomJudgeSettings = Field(default_factory=CustomJudgeSettings)

    @field_validator("metrics", mode="before")
    @classmethod
    def _one_or_many(cls, metrics: object) -> object:
        return [name.strip() for name in metrics.split(",")] if isinstance(metrics, str) else metrics

    @field_validator("methods")
    @classmethod
    def _known_methods(cls, methods: dict[str, str]) -> dict[str, str]:
        choices = _method_choices()
        for metric, method in methods.items():
            if metric not in choices:
                raise ValueError(f"{metric!r} is no metric with a choice of methods. {did_you_mean(metric, choices)}")
            if method not in choices[metric]:
                raise ValueError(f"{metric} has no method {method!r}. {did_you_mean(method, choices[metric])}")
        return dict.fromkeys(choices, AUTO) | methods

    @property
    def name(self) -> str:
        """What the `judge` column of the scores calls this judge."""
        return self.model if self.backend == "llm" and self.model else self.backend

    @property
    def calls_endpoint(self) -> bool:
        return self.backend == "llm" or not {"llm", "questions"}.isdisjoint(self.methods.values())
