"""The record of every look at the held-out split, and Thresholdout for looking again."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import takewhile
from math import sqrt
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, Field

from judgelab.core.errors import InputError
from judgelab.core.hashing import seeded
from judgelab.tables.files import Line, append_lines, read_lines

HELD_OUT_LOG = Path("data/held_out.jsonl")
BUDGET = 10  # answers in which Thresholdout may contradict dev
NOISE = 0.1  # of the threshold

How = Literal["compare", "run", "thresholdout"]


class Use(Line):
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    how: How
    systems: list[str]
    metric: str
    query: str | None = None  # Thresholdout: a digest of the scores that it was asked about
    contradicted: bool | None = None


def record_use(
    how: How, systems: Sequence[str], metric: str, query: str | None = None, contradicted: bool | None = None
) -> int:
    """Append a use to the log, and return how many there have now been."""
    use = Use(how=how, systems=list(systems), metric=metric, query=query, contradicted=contradicted)
    earlier = uses()  # read first, since a file that is not this log must not be added to
    append_lines([use], HELD_OUT_LOG)
    return earlier + 1


def uses() -> int:
    return len(read_lines(HELD_OUT_LOG, Use))


def use_sentence(count: int) -> str:
    if count == 1:
        return f"This is the first use of the held-out split. It is recorded in {HELD_OUT_LOG}: commit that file."
    return (
        f"The held-out split has now been opened {count} times ({HELD_OUT_LOG}). Whatever was chosen after seeing it "
        "may score too high on it."
    )


def budget_left(before: str | None = None) -> int:
    """Now, or when the query `before` was first asked."""
    earlier = takewhile(lambda use: before is None or use.query != before, read_lines(HELD_OUT_LOG, Use))
    return BUDGET - len({use.query for use in earlier if use.contradicted})


def thresholdout(
    dev: float, held_out: float, questions: int, query: str, left: int, sampling_error: float
) -> tuple[float, float, bool]:
    """An answer, its margin of error, and whether the held-out value contradicted dev's (Dwork et al. 2015).

    While the two agree to within a noisy threshold the answer is dev's own, and tells little about the held-out
    questions. The noise is fixed by the `query`, so asking again cannot average it away. The threshold, 1 / sqrt(n),
    is about two standard errors of a paired difference: far below what the paper's proof would need.
    """
    if left <= 0:
        raise InputError(
            f"Thresholdout's budget is spent: the held-out split has contradicted dev {BUDGET} times. "
            f"Collect new held-out questions, and then start a new {HELD_OUT_LOG}."
        )
    threshold = 1 / sqrt(questions)
    sigma = NOISE * threshold
    noisy_threshold = threshold + _laplace(2 * sigma, "threshold", left) + _laplace(4 * sigma, "test", query)
    contradicted = abs(held_out - dev) > noisy_threshold
    answer = held_out + _laplace(sigma, "answer", query) if contradicted else dev
    return answer, sampling_error + threshold, contradicted


def _laplace(scale: float, *parts: object) -> float:
    draws = seeded("thresholdout", *parts)
    return scale * (draws.expovariate(1) - draws.expovariate(1))
