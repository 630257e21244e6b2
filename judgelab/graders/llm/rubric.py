"""A rubric: one criterion for a judge, kept as conf/rubrics/NAME.yaml."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from judgelab.core.settings import Settings, read_yaml, validated
from judgelab.core.statuses import DOES_NOT_APPLY, UNKNOWN

LONGEST_SCALE = 101

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_ONE_OR_MANY = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Texts = Annotated[tuple[str, ...], _ONE_OR_MANY]
Fields = Annotated[tuple[Literal["question", "contexts", "references", "steps", "answer"], ...], _ONE_OR_MANY]
Trait = Literal["matches_reference", "on_topic", "grounded", "abstains", "repeated_call", "failed_call"]


class Example(Settings):
    question: str = ""
    contexts: Texts = ()
    references: Texts = ()
    steps: Texts = ()
    answer: str
    reason: Text
    verdict: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


class Cues(Settings):
    """How to judge with no model: a record with any one of the cues gets `verdict`, and the rest get `otherwise`."""

    says: Texts = ()
    calls: Texts = ()
    shows: Annotated[tuple[Trait, ...], _ONE_OR_MANY] = ()
    longer_than: int | None = Field(None, ge=0)  # words
    takes_up: int | None = Field(None, ge=0, le=100)  # more than this percentage of the question's content words
    verdict: Literal["pass", "fail"]
    otherwise: Literal["pass", "fail", "not_applicable"]


class Rubric(Settings):
    format: Literal[1] = 1  # of the file; `version` is the author's own
    name: str
    version: Text
    criterion: Text
    show: Fields = Field(("question", "answer"), min_length=1)
    scale: dict[int, str] | None = None  # what some levels mean, the lowest and highest among them
    examples: tuple[Example, ...] = ()
    solve_first: bool = False
    weighted: bool = False
    may_not_apply: bool = False
    cues: Cues | None = None

    @property
    def levels(self) -> dict[str, float]:
        """Each verdict, with its score from 0 to 1."""
        if self.scale is None:
            return {"fail": 0.0, "pass": 1.0}
        low, high = min(self.scale), max(self.scale)
        return {str(level): (level - low) / (high - low) for level in range(low, high + 1)}

    @property
    def verdicts(self) -> list[str]:
        return [*self.levels, *([DOES_NOT_APPLY] if self.may_not_apply else []), UNKNOWN]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scale is not None:
            if len(self.scale) < 2 or max(self.scale) - min(self.scale) >= LONGEST_SCALE:
                raise ValueError(f"scale must describe its lowest and highest level, with {LONGEST_SCALE} at most")
            if self.weighted and not 0 <= min(self.scale) < max(self.scale) <= 9:
                raise ValueError("weighted needs a scale within 0 to 9, where each level is one token")
        if self.solve_first and "question" not in self.show:
            raise ValueError("solve_first needs `question` in show")
        for number, example in enumerate(self.examples, 1):
            if example.verdict not in self.verdicts:
                raise ValueError(f"the verdict of example {number} must be one of: {', '.join(self.verdicts)}")
        return self


def load_rubric(path: Path) -> Rubric:
    """The rubric's name is that of its file."""
    return validated(Rubric, {"name": path.stem} | read_yaml(path), str(path))
