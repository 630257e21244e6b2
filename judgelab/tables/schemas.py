"""The columns of the tables that stages exchange. Users' other columns are carried after them."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from judgelab.tables.batches import Frame

Row = dict[str, Any]

TEXTS = pl.List(pl.String())
# Character offsets into a document's text. Both are null where only the document is known.
SPANS = pl.List(pl.Struct({"doc_id": pl.String(), "start": pl.Int64(), "end": pl.Int64()}))

DOCUMENTS = pl.Schema({"doc_id": pl.String(), "title": pl.String(), "date": pl.String(), "text": pl.String()})

QUESTIONS = pl.Schema(
    {
        "question_id": pl.String(),
        "question": pl.String(),
        "references": TEXTS,
        "gold_doc_ids": TEXTS,
        "gold_grades": pl.List(pl.Float64()),  # graded relevance of each gold document; empty means all 1
        "gold_spans": SPANS,  # within a gold document, any one of its spans is enough
        "answerable": pl.Boolean(),
        "slice": pl.String(),
        "split": pl.String(),
    }
)

# An agent's run, and what the user expects of it. A step is a message or a call: see messages.Step.
STEPS = pl.List(pl.Struct(dict.fromkeys(("kind", "text", "tool", "arguments", "result", "error"), pl.String())))
CALLS = pl.List(pl.Struct({"name": pl.String(), "arguments": pl.String()}))
RUNS = pl.Schema({"steps": STEPS, "tools": TEXTS, "expected_calls": CALLS})

RECORDS = pl.Schema(
    {
        "system": pl.String(),
        **QUESTIONS,
        "trial": pl.Int32(),
        "history": TEXTS,  # earlier turns, each as "role: text"
        "answer": pl.String(),
        "contexts": TEXTS,  # what the generator was shown
        "context_dates": TEXTS,
        "retrieved": SPANS,  # in rank order; longer than `contexts` when a context limit cut it
        "status": pl.String(),  # "ok", or why there is no answer
        **RUNS,
    }
)

# What judgelab knows of an answer that it had generated itself. `truth` is null unless the back end knows it.
TRUE_METRICS = ("correctness", "context_relevance", "groundedness", "answer_relevance")
GENERATION = pl.Schema(
    {
        "error": pl.String(),
        "input_tokens": pl.Int64(),
        "output_tokens": pl.Int64(),
        "seconds": pl.Float64(),
        "truth": pl.Struct(dict.fromkeys(TRUE_METRICS, pl.Float64())),
    }
)

RECORD_KEY = ("system", "question_id", "trial")

SCORES = pl.Schema(
    {
        "system": pl.String(),
        "question_id": pl.String(),
        "trial": pl.Int32(),
        "record_hash": pl.String(),
        "judge": pl.String(),
        "repeat": pl.Int32(),
        "metric": pl.String(),
        "score": pl.Float64(),
        "status": pl.String(),
        "reason": pl.String(),
    }
)

LABELS = pl.Schema(
    {
        "record_hash": pl.String(),
        "other_hash": pl.String(),
        "metric": pl.String(),
        "value": pl.Float64(),
        "reason": pl.String(),
        "annotator": pl.String(),
        "scale": pl.String(),
    }
)


def conform(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Put the schema's columns first, with its types. What is missing becomes null, or an empty list."""

    def column(name: str, dtype: pl.DataType) -> pl.Expr:
        values = (pl.col(name) if name in table.columns else pl.repeat(None, pl.len())).cast(dtype).alias(name)
        return values.fill_null(pl.lit([], dtype=dtype)) if isinstance(dtype, pl.List) else values

    return table.select(*(column(name, dtype) for name, dtype in schema.items()), pl.exclude(schema.names()))


def set_aside(table: Frame, names: Iterable[str]) -> Frame:
    """Rename the user's columns that have these names, which a stage is about to use."""
    renames = {name: f"source_{name}" for name in names if name in table.collect_schema()}
    return table.drop(renames.values(), strict=False).rename(renames)
