"""Settings of the check for leaked questions. params.yaml explains each key."""

from datetime import date
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_serializer, field_validator, model_validator

from judgelab.section import Section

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
