"""Settings of the metrics and report stages. params.yaml explains each key."""

from typing import Annotated, Literal

from pydantic import Field

from judgelab.evalsets.settings import ContaminationSettings
from judgelab.section import Probability, Section

# Of the files in figures/. A run must know them before it starts, to refuse a folder where the user has one.
FIGURE_NAMES = r"leaderboard|cost|triad|slices_\d+|causes|corrected|ratings|wins|style|questions|search|contamination"


class MetricsSettings(Section):
    primary: str = "auto"
    baseline: str | None = None
    split: Literal["auto", "all", "dev", "held_out"] = "auto"
    slices: list[str] = Field(default_factory=lambda: ["slice"])
    track: Literal["all"] | list[str] = Field(default_factory=lambda: ["recall", "groundedness"])
    length_slopes: dict[str, Annotated[float, Field(ge=-1, le=1)]] = Field(default_factory=dict)
    max_unscored: Probability = 0.05
    contamination: ContaminationSettings = Field(default_factory=ContaminationSettings)


class ReportSettings(Section):
    title: str | None = None
    examples: int = Field(600, ge=0)
