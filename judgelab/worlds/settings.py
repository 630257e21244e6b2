"""Where a study's documents and questions come from. params.yaml explains each key."""

from typing import Literal

from pydantic import Field

from judgelab.evalsets.settings import WritingSettings
from judgelab.section import Section

# The habits by which a simulated judge knows its own model family.
FAMILY_OPENINGS = {"plain": "", "eager": "Certainly!"}


class WorldSettings(Section):
    name: Literal["varn", "orrin", "orrin_agents"] = "varn"
    documents: str | None = None
    records: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    towns: int = Field(40, ge=2, le=100_000)
    seed: int = 0


class QuestionsSettings(Section):
    file: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    limit: int | None = Field(None, ge=1)
    comparisons: bool = False
    write: WritingSettings = Field(default_factory=WritingSettings)
