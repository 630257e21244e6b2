"""Settings for writing questions, and for the check for leaked ones. params.yaml explains each key."""

from datetime import date
from importlib.util import find_spec
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, StringConstraints, field_serializer, field_validator, model_validator

from judgelab.section import Section

Kind = Literal["direct", "paraphrased", "comparison", "confusable", "unanswerable"]
KINDS: tuple[Kind, ...] = get_args(Kind)
ONE_FACT: tuple[Kind, ...] = ("direct", "paraphrased", "confusable")


class WritingSettings(Section):
    """`auto` is simulated on Varn, and otherwise follows the generator. Without the `local` extra, local is lexical."""

    backend: Literal["auto", "simulated", "lexical", "local", "llm"] = "auto"
    count: int = Field(200, ge=1)
    kinds: list[Kind] = Field(default=list(KINDS), min_length=1)
    recipe: Literal["checked", "naive"] = "checked"

    def chosen_backend(self, simulated: bool, generator: str) -> str:
        if self.backend != "auto":
            return self.backend
        if simulated:
            return "simulated"
        if generator in ("llm", "lexical"):
            return generator
        return "local" if find_spec("transformers") else "lexical"


# A shorter string could turn up in an answer by chance.
Canary = Annotated[str, StringConstraints(strip_whitespace=True, min_length=8)]


class ContaminationSettings(Section):
    public: str | None = None
    dated: str | None = None
    cutoff: date | None = None
    reference: list[str] = Field(default_factory=list)
    canaries: list[Canary] = Field(default_factory=list)

    @field_validator("reference", "canaries", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value or []

    @field_serializer("cutoff")
    def _as_text(self, cutoff: date | None) -> str | None:
        """Params are hashed and stored as JSON."""
        return cutoff.isoformat() if cutoff else None

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if bool(self.dated) != bool(self.cutoff):
            raise ValueError("set both dated (a column of dates) and cutoff (such as 2025-06-30), or neither")
        if self.public and self.dated:
            raise ValueError("set public or dated, not both")
        if self.reference and not (self.public or self.dated):
            raise ValueError("reference needs public, or dated and cutoff, to say which questions are public")
        return self
