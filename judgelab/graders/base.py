"""The contract of every grader: `grade(records, settings) -> verdicts`, one verdict for each record."""

from dataclasses import dataclass

from judgelab.statuses import OK

PASS_MARK = 0.5


@dataclass(frozen=True, slots=True)
class Record:
    question: str
    answer: str
    contexts: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    history: tuple[str, ...] = ()
    context_dates: tuple[str | None, ...] = ()
    answerable: bool | None = None
    steps: tuple[str, ...] = ()  # an agent's tool calls, each with its result
    columns: tuple[tuple[str, float], ...] = ()  # the user's own numbers, where a metric reads them


@dataclass(frozen=True, slots=True)
class Part:
    """One claim or one context with its own score. A claim has offsets into the answer, and its best evidence."""

    text: str
    score: float
    start: int | None = None
    end: int | None = None
    evidence: str = ""


@dataclass(frozen=True, slots=True)
class Verdict:
    """A score in [0, 1] that passes from PASS_MARK up, or no score and the status that says why."""

    score: float | None
    status: str = OK
    reason: str = ""
    parts: tuple[Part, ...] = ()
    method: str = ""  # the method and model that really scored it, which can depend on the text's language
