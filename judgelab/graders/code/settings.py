"""A code grader's file: a list of checks, and how their results combine."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from judgelab.graders.numbers import find_numbers
from judgelab.section import Section

KINDS = ("number", "require", "require_any", "forbid", "pattern", "forbid_pattern", "json_schema", "function")
FROM_REFERENCES = "reference"

Phrases = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]],
    BeforeValidator(lambda phrases: phrases if isinstance(phrases, list) else [phrases]),
    Field(min_length=1),
]
Pick = Literal["only", "first", "last", "any"]


class Check(Section):
    """One of KINDS, with its options."""

    number: str | None = None
    require: Phrases | None = None
    require_any: Phrases | None = None
    forbid: Phrases | None = None
    pattern: str | None = None
    forbid_pattern: str | None = None
    json_schema: dict[str, Any] | None = None
    function: str | None = None

    tolerance: str = "0"
    pick: Pick = "only"
    within: Literal["answer", "steps"] = "answer"  # `steps` are an agent's calls and their results, one a line
    name: str = ""
    weight: float = Field(1, gt=0, allow_inf_nan=False)
    if_failed: Literal["fail", "undecided"] = "fail"

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    def allowed_error(self, expected: Decimal) -> Decimal:
        amount = find_numbers(self.tolerance)[0].value
        return abs(expected) * amount / 100 if self.tolerance.endswith("%") else amount

    @field_validator("number")
    @classmethod
    def _one_number(cls, number: str | None) -> str | None:
        if number != FROM_REFERENCES and len(find_numbers(number or "")) != 1:
            raise ValueError(f"give one number, or `{FROM_REFERENCES}` to take it from each row's references")
        return number

    @field_validator("tolerance")
    @classmethod
    def _amount_or_percentage(cls, tolerance: str) -> str:
        found = find_numbers(tolerance)
        if len(found) != 1 or found[0].value < 0 or tolerance[found[0].end :].strip() not in ("", "%"):
            raise ValueError("give an amount such as 0.5, or a percentage such as 2%")
        return tolerance

    @field_validator("pattern", "forbid_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            regex.compile(pattern or "")
        except regex.error as error:
            raise ValueError(f"this is not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"a check needs exactly one of: {', '.join(KINDS)}. Start each check with `- `")
        if self.number is None and self.model_fields_set & {"tolerance", "pick"}:
            raise ValueError("`tolerance` and `pick` belong to a `number` check")
        return self


class CodeGrader(Section):
    format: Literal[1] = 1  # of the file; `version` is the author's own
    version: str = "1"
    checks: list[Check] = Field(min_length=1)
    combine: Literal["all", "weighted"] = "all"
    otherwise: str | None = None  # the metric that scores the rows which the checks leave undecided

    @property
    def functions(self) -> list[str]:
        """The user's functions that it calls, as `file.py:function` or `module:function`."""
        return [check.function for check in self.checks if check.function is not None]

    @model_validator(mode="after")
    def _weights_count(self) -> Self:
        if self.combine == "all" and any("weight" in check.model_fields_set for check in self.checks):
            raise ValueError("weights count only with `combine: weighted`")
        return self
