"""What is asked of a model, and what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import regex

from judgelab.core.statuses import OK

Schema = Mapping[str, Any]
# A token of the reply, and the log probability of each likely token in its place.
TokenLogprobs = tuple[str, Mapping[str, float]]
# No tokenizer in use joins these pieces. A run of letters is cut where it would be a sentence of an unspaced script.
_PIECE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[\p{L}\p{M}]{1,20}|\d{1,3}")
SMALLEST_CONTEXT = 256
TOKENS_A_REPLY = 100
TOKENS_A_PROPERTY = 40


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
    last_tokens: tuple[TokenLogprobs, ...] = ()  # when logprobs were asked for and the server has them

    @property
    def ok(self) -> bool:
        return self.status == OK


def object_schema(**properties: Schema) -> Schema:
    """An object as strict structured output needs it: every property is required, and no other is allowed."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def choice_schema(*choices: str) -> Schema:
    """One of some words. Scales are written this way too, since not every server knows `minimum` and `maximum`."""
    return {"type": "string", "enum": list(choices)}


def estimate_tokens(text: str) -> int:
    """About four bytes a token."""
    return len(text.encode(errors="replace")) // 4 + 1


def estimate_reply_tokens(schema: Schema | None) -> int:
    """A guess, which leaves out any reasoning that the model does first."""
    return TOKENS_A_PROPERTY * len(schema["properties"]) if schema else TOKENS_A_REPLY


def was_cut(prompt: str, reported_tokens: int) -> bool:
    """Whether the server counted fewer tokens than the prompt has words, and so dropped some of it."""
    if not SMALLEST_CONTEXT <= reported_tokens < len(prompt) / 2:
        return False
    return reported_tokens < len(_PIECE.findall(prompt))
