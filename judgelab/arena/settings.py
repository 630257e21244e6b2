"""Settings of the arena stage. params.yaml explains each key."""

from typing import Literal

from pydantic import Field

from judgelab.models.settings import TargetSettings
from judgelab.section import Probability, Section

Order = Literal["both", "average", "random"]


class ArenaSettings(Section):
    pairs: Literal["none", "all", "baseline"] = "none"
    budget: int | None = Field(None, ge=1)  # battles in all, shared evenly among the pairs of systems
    order: Order = "both"
    criterion: str = Field("The answer is true, and gives what the question asks for.", min_length=1)
    style: bool = True
    judge: TargetSettings = Field(default_factory=TargetSettings)  # the user's own, in place of the judge section's
    # For a judge that is no language model: the first metric that both answers have decides, by more than the margin.
    metrics: list[str] = Field(default_factory=lambda: ["correctness", "triad", "answer_relevance"], min_length=1)
    margin: Probability = 0.25
