"""The contract of every generator: prompts in, one answer for each out."""

from dataclasses import dataclass
from typing import TypedDict

from judgelab.statuses import OK

ABSTENTION = "I don't know: the documents do not say."


@dataclass(frozen=True, slots=True)
class Passage:
    body: str
    header: str | None = None
    date: str | None = None
    doc_id: str | None = None
    start: int | None = None
    end: int | None = None

    @property
    def text(self) -> str:
        return f"{self.header}\n{self.body}" if self.header else self.body


@dataclass(frozen=True, slots=True)
class Prompt:
    question: str
    passages: tuple[Passage, ...]
    trial: int


class Truth(TypedDict):
    """What only a simulated generator can know about its answer."""

    correctness: float
    context_relevance: float
    groundedness: float | None
    answer_relevance: float
    claims: list[dict[str, str | None]]


@dataclass(frozen=True, slots=True)
class Answer:
    text: str | None
    status: str = OK
    error: str | None = None
    passages: tuple[Passage, ...] | None = None  # from an application that does its own retrieval
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float | None = None
    truth: Truth | None = None
