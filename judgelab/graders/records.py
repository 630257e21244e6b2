"""A table's rows as the records that graders take, and the hash that labels bind to."""

from collections.abc import Sequence

import polars as pl

from judgelab.graders.base import Record
from judgelab.hashing import digest


def as_records(table: pl.DataFrame, columns: Sequence[str] = ()) -> list[Record]:
    """`columns` are numeric columns of the user's to bring along."""
    call = pl.element().struct
    outcome = pl.coalesce("error: " + call["error"], call["result"], pl.lit("nothing"))
    line = pl.when(call["kind"] == "call").then(
        pl.format("{}({}) gave {}", call["tool"].fill_null("?"), call["arguments"].fill_null(""), outcome)
    )
    lists = pl.col("contexts", "references", "history", "context_dates").fill_null([])
    rows = table.select(
        "question", pl.col("answer").fill_null(""), "answerable", lists, pl.col("steps").list.eval(line.drop_nulls())
    )
    numbers = {
        name: table[name].cast(pl.Float64, strict=False).fill_nan(None).to_list()
        for name in columns
        if name in table.columns
    }
    return [
        Record(
            question,
            answer,
            tuple(contexts),
            tuple(references),
            tuple(history),
            tuple(dates),
            answerable,
            tuple(steps),
            tuple((name, values[row]) for name, values in numbers.items() if values[row] is not None),
        )
        for row, (question, answer, answerable, contexts, references, history, dates, steps) in enumerate(
            rows.iter_rows()
        )
    ]


def record_hash(record: Record) -> str:
    """Of what a person would be shown, and not of the system or the references: labels bind to it."""
    return digest(record.question, record.history, record.contexts, record.answer, *record.steps)


def hashes_of(records: Sequence[Record]) -> pl.Series:
    return pl.Series("record_hash", map(record_hash, records), pl.String)
