"""What is asked of a model, and what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from judgelab.statuses import OK

Schema = Mapping[str, Any]
# A token of the reply, and the log probability of each likely token in its place.
Token = tuple[str, Mapping[str, float]]


@dataclass(frozen=True, slots=True)
class Request:
    """`read` turns the reply's text into its value, or raises ValueError to have the model asked again.

    Without `read`, the value is the JSON that `schema` describes, or else the text.
    """

    system: str
    user: str
    schema: Schema | None = None
    trial: int = 0
    read: Callable[[str], Any] | None = None
    logprobs: bool = False
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Reply:
    status: str
    text: str  # for a failure: the cause, then the raw reply
    value: Any = None
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    served_model: str = ""
    fingerprint: str = ""
    notes: tuple[str, ...] = ()  # departures from what was asked, such as "no temperature"
    last_tokens: tuple[Token, ...] = ()  # when logprobs were asked for and the server has them

    @property
    def ok(self) -> bool:
        return self.status == OK


def object_schema(**properties: Schema) -> Schema:
    """An object as strict structured output needs it: every property is required, and no other is allowed."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def choice_schema(*choices: str) -> Schema:
    """One of some words. Scales are written this way too, since not every server knows `minimum` and `maximum`."""
    return {"type": "string", "enum": list(choices)}
