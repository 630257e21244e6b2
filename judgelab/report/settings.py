"""What the report is told beside the run's tables."""

from typing import Any

from pydantic import Field

from judgelab.core.settings import Settings


class ReportSettings(Settings):
    title: str | None = None
    examples: int = Field(600, ge=0)


class StudyInfo(Settings):
    """How a run was made."""

    source: str  # the name of its input
    simulated: bool
    split: str  # the one that is counted
    limit: int | None
    has_search: bool  # whether the study has a log of `judgelab search`
    style: bool  # whether the arena also rates with style control
    asked_for: list[str]  # judge.metrics
    params: dict[str, Any]  # every value
    settings: dict[str, Any]  # the values that are not the defaults
    changes: dict[str, dict[str, Any]]  # each variant's own values
    models: dict[str, str]  # each model's job
    generators: dict[str, str]  # the language model of each variant that has one
    judges: dict[str, list[str]]  # each variant's judges that are language models
    files: dict[str, str]  # digests of prompts and rubrics, by name
    extractive: list[str]  # the variants that copy their answers from the passages
