"""The contract of every writer of questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from judgelab.evalsets.settings import Kind
from judgelab.rag.answers import Passage, Prompt


@dataclass(frozen=True, slots=True)
class Task:
    """Write one question of this kind about the passage, whose header is its document's title."""

    kind: Kind
    passage: Passage
    before: str = ""  # the text that leads up to the passage
    other: Passage | None = None  # the likest sentence under another title, for a comparison or an unanswerable


@dataclass(frozen=True, slots=True)
class Draft:
    question: str
    reference: str = ""  # none for an unanswerable question


@dataclass(frozen=True, slots=True)
class Failure:
    cause: str


class Writer(Protocol):
    @property
    def name(self) -> str: ...

    def write(self, tasks: Sequence[Task], seed: int) -> list[Draft | Failure | None]:
        """None where the passage holds nothing to ask."""
        ...

    def answer(self, prompts: Sequence[Prompt], seed: int) -> list[str | Failure]:
        """The round trip: each answer from the passages alone, or "" where they give none.

        The first passage is from the document that the question is about.
        """
        ...
