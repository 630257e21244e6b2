"""Whether an answer says what a reference says, with no model."""

from collections.abc import Sequence

from judgelab.graders.base import Record, Verdict
from judgelab.graders.reference import contains, context_recall


def correctness(records: Sequence[Record]) -> list[Verdict]:
    return [Verdict(_score(record), method="lexical") for record in records]


def _score(record: Record) -> float:
    return contains(record.answer, record.references) or context_recall([record.answer], record.references) ** 2
