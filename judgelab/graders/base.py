"""The contract of every grader: `grade(records, settings) -> verdicts`, one verdict for each record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from judgelab.core.hashing import digest
from judgelab.core.statuses import OK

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
    notes: tuple[str, ...] = ()  # details of the method, and departures from what was asked
    fallback: bool = False  # the judge's reply was not plain JSON


def grade_rest(
    records: Sequence[Record], known: Sequence[Verdict | None], grade: Callable[[list[Record]], list[Verdict]]
) -> list[Verdict]:
    """The known verdicts, with the gaps filled by one call of `grade` on the records that have none."""
    graded = iter(grade([record for record, verdict in zip(records, known, strict=True) if verdict is None]))
    return [verdict or next(graded) for verdict in known]


def as_records(table: pl.DataFrame, columns: Sequence[str] = ()) -> list[Record]:
    """`columns` are numeric columns of the user's to bring along."""
    call = pl.element().struct
    outcome = pl.coalesce("error: " + call["error"], call["result"], pl.lit("nothing"))
    line = pl.when(call["kind"] == "call").then(
        pl.format("{}({}) gave {}", call["tool"].fill_null("?"), call["arguments"].fill_null(""), outcome)
    )
    lists = pl.col("contexts", "references", "history", "context_dates").fill_null([])
    steps = pl.col("steps").list.eval(line.drop_nulls())
    rows = table.select("question", pl.col("answer").fill_null(""), "answerable", lists, steps)
    present = [name for name in columns if name in table.columns]
    numbers = {name: table[name].cast(pl.Float64, strict=False).fill_nan(None).to_list() for name in present}
    records = []
    for row, (question, answer, answerable, *listed) in enumerate(rows.iter_rows()):
        contexts, references, history, dates, calls = map(tuple, listed)
        own = tuple((name, values[row]) for name, values in numbers.items() if values[row] is not None)
        records.append(Record(question, answer, contexts, references, history, dates, answerable, calls, own))
    return records


def record_hash(record: Record) -> str:
    """Labels are stored under it. It covers what a labeller sees, and not the system or the references."""
    return digest(record.question, record.history, record.contexts, record.answer, *record.steps)


def hashes_of(records: Sequence[Record]) -> pl.Series:
    return pl.Series("record_hash", map(record_hash, records), pl.String)
