"""An application's logged questions and answers, in our columns or another tool's."""

from collections.abc import Iterator, Mapping

import polars as pl

from judgelab.core.progress import say_once
from judgelab.core.statuses import OK
from judgelab.tables import cells
from judgelab.tables.batches import Spool
from judgelab.tables.dialects import ANSWER_NAMES, QUESTION_NAMES, in_our_names, with_recorded_scores
from judgelab.tables.lists import without_blanks
from judgelab.tables.messages import RUN_NAMES, with_runs
from judgelab.tables.questions import carried, question_columns
from judgelab.tables.reader import Source, open_batches
from judgelab.tables.schemas import RECORDS, RUNS, SPANS, TEXTS, conform
from judgelab.tables.table import Table, shown, stacked

MAX_TRIAL = 2**31 - 1


def read_records(source: Source, columns: Mapping[str, str] = {}) -> pl.DataFrame:
    """RECORDS, then the other columns. `contexts` is null, not empty, if the source has no such column."""
    return pl.concat(record_batches(source, columns), rechunk=True)


def record_batches(source: Source, columns: Mapping[str, str] = {}) -> Iterator[pl.DataFrame]:
    """The same, a batch at a time. Only the keys and the user's other columns are held in memory for all rows.

    That is needed because trials are counted over the file, and a column is numeric only if all of its cells are.
    """
    spool, others, has_contexts, has_systems = Spool(), [], False, False
    for batch in open_batches(source):
        table = _in_our_columns(batch, columns)
        records = _records(table)
        spool.add(conform(records, RECORDS))
        has_contexts |= "contexts" in table
        has_systems |= "system" in table
        others.append(table.drop("context_doc_ids", *records.columns).with_columns(*records["system", "question_id"]))
    rest = with_recorded_scores(stacked(others))
    if not has_systems:
        rest = _with_models_as_systems(rest)
    rest = rest.with_columns(cells.one_spelling(rest.frame["system"]))
    keys = rest.frame.select("system", "question_id", _trials(rest, spool.scan()))
    whole = keys.select("system", "trial", *carried(rest, keys))
    del others, rest
    for records in spool:
        own, whole = whole[: len(records)], whole[len(records) :]
        yield records.with_columns(*own, contexts="contexts" if has_contexts else pl.lit(None, TEXTS))


def _in_our_columns(table: Table, columns: Mapping[str, str]) -> Table:
    names = {**QUESTION_NAMES, **ANSWER_NAMES, **RUN_NAMES}
    table = with_runs(in_our_names(table.non_empty("records"), columns, names))
    table.require("question", "answer")
    if not _written_by_us(table):
        return table.set_aside(["status", "retrieved"])
    return table if table.optional("contexts").count() else table.drop("contexts")


def _records(table: Table) -> pl.DataFrame:
    answer = cells.texts(table.column("answer"))
    system = cells.stripped(table.optional("system")).fill_null("system")
    status = answer.is_null().replace_strict({True: "no_answer", False: OK}, return_dtype=pl.String)
    status = table.optional("status").fill_null(status)
    runs = [column for column in table.frame if column.name in RUNS]
    return question_columns(table).with_columns(system, answer, status, *_contexts(table), *runs)


def _with_models_as_systems(table: Table) -> Table:
    """Where several models answered one question, each model is a system, rather than a trial of one system."""
    models = cells.one_spelling(cells.stripped(table.optional("model")))
    answered = table.frame.select("question_id", model=models).drop_nulls().unique()
    if answered["question_id"].is_unique().all():
        return table
    say_once(f"{table.source} has no `system` column, so each value of `{models.name}` is a system.")
    return table.with_columns(models.fill_null("system").alias("system"))


def _written_by_us(table: Table) -> bool:
    return table.optional("retrieved").dtype == SPANS


def _trials(table: Table, records: pl.LazyFrame) -> pl.Series:
    if table.optional("trial").count() == 0:
        counted = pl.int_range(pl.len(), dtype=pl.Int32).over("system", "question_id")
        return table.frame.select(trial=counted).to_series()
    trials = table.numbers("trial")
    whole = (trials == trials.round()) & trials.is_between(0, MAX_TRIAL)
    table.refuse(~whole.fill_null(False), lambda _: "trial must be a whole number, from 0 up")

    def describe(at: int) -> str:
        question = records.select("question").slice(at, 1).collect().item()
        return f"trial {trials[at]:.0f} of {shown(question)} for this system"

    table.refuse_repeats(table.frame.select(pl.struct("system", "question_id", trials)).to_series(), describe)
    return trials.cast(pl.Int32)


def _contexts(table: Table) -> list[pl.Series]:
    """contexts, context_dates and retrieved. A blank context is dropped, and its date and id with it."""
    contexts = table.lists("contexts")
    dates, ids = (_per_context(table, contexts, name) for name in ("context_dates", "context_doc_ids"))
    spans = ids.list.eval(pl.struct(doc_id=pl.element().str.strip_chars(), start=None, end=None)).cast(SPANS)
    retrieved = table.column("retrieved") if _written_by_us(table) else spans.alias("retrieved")
    return [without_blanks(contexts), dates, retrieved]


def _per_context(table: Table, contexts: pl.Series, name: str) -> pl.Series:
    """A list with an item for each context. It may be empty, or go on past the contexts that were shown."""
    items = table.lists(name)
    count, needed = items.list.len(), contexts.list.len()
    table.refuse((count > 0) & (count < needed), lambda at: f"{name} has {count[at]} items for {needed[at]} contexts")
    if count.sum() == 0:
        return items
    kept = contexts.list.eval(pl.arg_where(pl.element().str.contains(r"\S")))
    aligned = items.list.gather(kept, null_on_oob=True).list.concat(items.list.slice(pl.lit(needed)))
    return aligned.zip_with(count > 0, items)
