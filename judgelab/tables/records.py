"""An application's logged questions and answers, in our columns or another tool's."""

from collections.abc import Mapping

import polars as pl

from judgelab.errors import InputError
from judgelab.tables import cells
from judgelab.tables.dialects import ANSWER_NAMES, QUESTION_NAMES, in_our_names, with_recorded_scores
from judgelab.tables.lists import without_blanks
from judgelab.tables.questions import carried, question_columns
from judgelab.tables.reader import Source, open_table
from judgelab.tables.runs import RUN_NAMES, with_runs
from judgelab.tables.schemas import RECORDS, SPANS, TEXTS, conform
from judgelab.tables.table import Table, shown

MAX_TRIAL = 2**31 - 1


def read_records(source: Source, columns: Mapping[str, str] = {}) -> pl.DataFrame:
    """RECORDS, then the other columns. `contexts` is null, not empty, if the source has no such column."""
    table = open_table(source)
    if table.frame.is_empty():
        raise InputError(f"{table.source} holds no records.")
    table = with_recorded_scores(in_our_names(table, columns, {**QUESTION_NAMES, **ANSWER_NAMES, **RUN_NAMES}))
    table = with_runs(table)
    table.require("question", "answer")
    if not _written_by_us(table):
        table = table.set_aside(["status", "retrieved"])
    elif table.optional("contexts").count() == 0:
        table = table.drop("contexts")
    answer = cells.texts(table.column("answer"))
    system = cells.texts(table.optional("system")).str.strip_chars().fill_null("system")
    records = question_columns(table).with_columns(system, answer, _status(table, answer), *_contexts(table))
    records = records.with_columns(_trials(table, records))
    records = conform(records.hstack(carried(table.drop("context_doc_ids"), records)), RECORDS)
    return records if "contexts" in table else records.with_columns(contexts=pl.lit(None, TEXTS))


def _written_by_us(table: Table) -> bool:
    return table.optional("retrieved").dtype == SPANS


def _status(table: Table, answer: pl.Series) -> pl.Series:
    status = answer.is_null().replace_strict({True: "no_answer", False: "ok"}, return_dtype=pl.String).alias("status")
    return table.optional("status").fill_null(status)


def _trials(table: Table, records: pl.DataFrame) -> pl.Series:
    if table.optional("trial").count() == 0:
        return records.select(trial=pl.int_range(pl.len()).over("system", "question_id")).to_series()
    trials = table.numbers("trial")
    whole = (trials == trials.round()) & trials.is_between(0, MAX_TRIAL)
    table.refuse(~whole.fill_null(False), lambda _: "trial must be a whole number, from 0 up")
    keys = records.select(pl.struct("system", "question_id", trials)).to_series()
    table.refuse_repeats(keys, lambda at: f"trial {trials[at]:.0f} of {shown(records['question'][at])} for this system")
    return trials


def _contexts(table: Table) -> list[pl.Series]:
    """contexts, context_dates and retrieved. A blank context is dropped, and its date and id with it."""
    contexts = table.lists("contexts")
    dates, ids = (_beside(table, contexts, name) for name in ("context_dates", "context_doc_ids"))
    spans = ids.list.eval(pl.struct(doc_id=pl.element().str.strip_chars(), start=None, end=None)).cast(SPANS)
    retrieved = table.column("retrieved") if _written_by_us(table) else spans.alias("retrieved")
    return [without_blanks(contexts), dates, retrieved]


def _beside(table: Table, contexts: pl.Series, name: str) -> pl.Series:
    """A list with an item for each context. It may be empty, or go on past the contexts that were shown."""
    items = table.lists(name)
    count, needed = items.list.len(), contexts.list.len()
    table.refuse((count > 0) & (count < needed), lambda at: f"{name} has {count[at]} items for {needed[at]} contexts")
    if count.sum() == 0:
        return items
    kept = contexts.list.eval(pl.arg_where(pl.element().str.contains(r"\S")))
    aligned = items.list.gather(kept, null_on_oob=True).list.concat(items.list.slice(pl.lit(needed)))
    return aligned.zip_with(count > 0, items)
