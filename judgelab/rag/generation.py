"""From retrieved chunks to prompts, and from answers to records."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import polars as pl

from judgelab.rag.answers import Answer, Passage, Prompt
from judgelab.rag.settings import GenerateSettings
from judgelab.tables.lists import list_series
from judgelab.tables.schemas import GENERATION, RECORDS, SPANS, conform
from judgelab.text import word_spans

Passages = tuple[Passage, ...]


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
    asked: pl.DataFrame, retrieved: Sequence[Passages | None], prompts: Sequence[Prompt], answers: Sequence[Answer]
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
        *(pl.Series(name, [getattr(answer, name) for answer in answers], dtype) for name, dtype in GENERATION.items()),
    )
    has_contexts = pl.Series([passages is not None for passages in retrieved])
    return conform(records, RECORDS).drop("system").with_columns(pl.when(has_contexts).then("contexts"))
