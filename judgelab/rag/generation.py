"""From retrieved chunks to prompts, and from answers to records."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import polars as pl
from pydantic import Field

from judgelab.core.statuses import OK
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.tables.lists import list_series
from judgelab.tables.schemas import GENERATION, RECORDS, SPANS, conform
from judgelab.text.words import word_spans

ABSTENTION = "I don't know: the documents do not say."


class GenerateSettings(EndpointSettings):
    backend: Literal["auto", "simulated", "lexical", "local", "llm", "none"] = "auto"
    prompt: str = "plain"
    trials: int = Field(1, ge=1)
    context_limit: int | None = Field(None, ge=1)
    reader: str = "auto"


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


Passages = tuple[Passage, ...]


@dataclass(frozen=True, slots=True)
class Prompt:
    question: str
    passages: Passages
    trial: int


@dataclass(frozen=True, slots=True)
class Answer:
    text: str | None
    status: str = OK
    error: str | None = None
    passages: Passages | None = None  # from an application that does its own retrieval
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float | None = None
    truth: Mapping[str, object] | None = None  # the true value of each metric, where a back end knows it


def passages_by_question(retrieved: pl.DataFrame) -> dict[str, Passages]:
    found = defaultdict(list)
    columns = retrieved.select("question_id", "body", "header", "date", "doc_id", "start", "end")
    for question_id, *fields in columns.iter_rows():
        found[question_id].append(Passage(*fields))
    return {question_id: tuple(passages) for question_id, passages in found.items()}


def within_limit(passages: Passages, settings: GenerateSettings) -> Passages:
    """The leading passages that fit the context limit whole. The first is always shown."""
    if settings.context_limit is None:
        return passages
    totals = accumulate(len(word_spans(passage.text)) for passage in passages)
    return passages[: max(sum(total <= settings.context_limit for total in totals), 1)]


def to_records(
    asked: pl.DataFrame,
    retrieved: Sequence[Passages | None],
    prompts: Sequence[Prompt],
    answers: Sequence[Answer],
    generation: pl.Schema = GENERATION,
) -> pl.DataFrame:
    """`asked` has a row for each trial of each question. `retrieved` is None where nothing reports its contexts."""
    shown = [answer.passages or prompt.passages for prompt, answer in zip(prompts, answers, strict=True)]
    # Where an application names no documents, retrieval cannot be scored.
    spans = [
        [{"doc_id": p.doc_id, "start": p.start, "end": p.end} for p in found] if any(p.doc_id for p in found) else []
        for found in (passages or () for passages in retrieved)
    ]
    records = asked.with_columns(
        list_series("contexts", [[passage.text for passage in passages] for passages in shown]),
        list_series("context_dates", [[passage.date for passage in passages] for passages in shown]),
        pl.Series("retrieved", spans, SPANS),
        pl.Series("answer", [answer.text for answer in answers], pl.String),
        pl.Series("status", [answer.status for answer in answers], pl.String),
        *(pl.Series(name, [getattr(answer, name) for answer in answers], dtype) for name, dtype in generation.items()),
    )
    has_contexts = pl.Series([passages is not None for passages in retrieved])
    return conform(records, RECORDS).drop("system").with_columns(pl.when(has_contexts).then("contexts"))
