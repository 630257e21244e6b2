"""Why answers fail: each failure gets the most upstream broken step as its cause."""

from typing import NamedTuple

import polars as pl

from judgelab.graders.agents import FAILURES as AGENT_FAILURES
from judgelab.graders.agents import classify_failures
from judgelab.graders.base import PASS_MARK
from judgelab.graders.metric import EDGES
from judgelab.graders.metrics.retrieval import gold_found
from judgelab.stats.agreement import auc_of
from judgelab.tables.batches import in_batches
from judgelab.tables.schemas import RECORD_KEY
from judgelab.text.words import terms

SHORT_REFERENCE_CHARACTERS = 40  # a longer reference is a paraphrase, which no document need hold word for word


class Cause(NamedTuple):
    label: str
    meaning: str
    advice: str


CAUSES = {
    "not_in_corpus": Cause(
        "Not in the corpus",
        "the documents hold no answer",
        "Add the missing documents, or make the generator abstain more readily (generate.prompt=strict).",
    ),
    "not_retrieved": Cause(
        "Not retrieved",
        "no retrieved passage was found to hold the answer",
        "Work on retrieval: try hybrid search, a larger k, reranking or title headers.",
    ),
    "cut_off": Cause(
        "Cut off",
        "the right passage was retrieved, but fell past the context limit",
        "Raise generate.context_limit, use smaller chunks, or rerank.",
    ),
    "not_used": Cause(
        "Not used",
        "the right passage was shown, but the answer is still wrong or incomplete",
        "Show fewer look-alike passages (rerank, or a smaller k), or use a stronger generator.",
    ),
    "invented": Cause(
        "Hallucination",
        "the answer makes a claim that its context does not support",
        "Hold the generator to its context with a stricter prompt or a stronger model.",
    ),
    "off_topic": Cause(
        "Off topic", "the answer is about something else", "Check how the question reaches the generator's prompt."
    ),
    "wrong_abstention": Cause(
        "Wrong abstention",
        "the generator abstained, though it was shown the answer",
        "Loosen the prompt, or give chunks a header so that they say what they are about.",
    ),
    "stale_source": Cause(
        "Stale source",
        "the answer follows an older document over a newer one",
        "Remove outdated documents, or tell the generator to prefer the newest.",
    ),
    **{name: Cause(*words) for name, words in AGENT_FAILURES.items()},
    "unexplained": Cause(
        "Unexplained",
        "the records do not say enough to tell why",
        "Tracing a failure takes the answer's contexts, and the triad's metrics (judge.metrics=[auto]).",
    ),
}


def trace(records: pl.LazyFrame, outcomes: pl.LazyFrame, documents: pl.DataFrame, primary: str) -> pl.DataFrame:
    """For each record: `passed`, `found` (whether retrieval brought the answer), and the `cause` of a failure."""
    table = records.select(*RECORD_KEY, "split", "answerable").collect()
    for metric in ("correctness", "triad", "recall", "context_recall", "abstained", *EDGES):
        columns = pl.col("value").alias(metric), pl.col("score").alias(f"{metric}_score")
        rows = outcomes.filter(metric=metric).select(*RECORD_KEY, *columns).collect()
        table = table.join(rows, on=RECORD_KEY, how="left", maintain_order="left")
    success = pl.col("triad") if primary == "triad" else pl.coalesce("correctness", "triad")
    if table["abstained"].is_null().all():
        success = pl.coalesce(success, pl.col("recall").floor())  # a study of retrieval alone
    found = pl.coalesce(pl.col("recall") == 1, pl.col("context_recall") >= PASS_MARK, pl.col("context_relevance") > 0)
    answerable = pl.col("answerable").fill_null(True)
    table = table.with_columns(passed=success > PASS_MARK, found=pl.when(answerable).then(found))
    absent, rest, causes = _absent_from(documents, records, table), table, []
    for batch in in_batches(records):
        own, rest = rest[: len(batch)], rest[len(batch) :]
        causes.append(_causes(batch, own, absent))
    return table.with_columns(pl.concat(causes))


def _causes(records: pl.DataFrame, verdicts: pl.DataFrame, absent: pl.Expr) -> pl.Series:
    table = verdicts.hstack(records["question", "answer", "references", "contexts", "context_dates"])
    table = table.with_columns(
        last_gold_rank=_last_gold_rank(records),
        agent_failure=classify_failures(records) if records["steps"].list.len().sum() else None,
        absent=absent,
        stale=_follows_older_source(table),
    )
    return table.select(cause=pl.when(~pl.col("passed")).then(_cause())).to_series()


def breakdown(traced: pl.DataFrame) -> pl.DataFrame:
    """For each system, P(right) = P(found) P(right | found) + P(missed) P(right | missed), and what the triad sees."""
    right, found, grounded = pl.col("correctness") > PASS_MARK, pl.col("found"), pl.col("groundedness") > PASS_MARK
    known = right.is_not_null() & found.is_not_null()
    table = traced.group_by("system", maintain_order=True).agg(
        n=known.sum(),
        found=found.filter(known).mean(),
        right_if_found=right.filter(known & found).mean(),
        right_if_missed=right.filter(known & ~found).mean(),
        lost_to_retrieval=(~right & ~found).filter(known).mean(),
        lost_to_generation=(~right & found).filter(known).mean(),
        grounded_but_wrong=(grounded & ~right).sum(),
        ungrounded_but_right=(~grounded & right).sum(),
    )
    answered = traced.filter(pl.col("abstained") == 0, right.is_not_null()).with_columns(right=right)
    for edge in EDGES:
        scored = answered.drop_nulls(f"{edge}_score")
        groups = (scored.filter(pl.col("system") == system) for system in table["system"])
        areas = [auc_of(group[f"{edge}_score"], group["right"]) for group in groups]
        table = table.with_columns(pl.Series(f"{edge}_auc", areas, pl.Float64))
    return table


def _cause() -> pl.Expr:
    steps = [
        ("not_in_corpus", ~pl.col("answerable") | (~pl.col("found") & pl.col("absent"))),
        ("not_retrieved", ~pl.col("found")),
        ("cut_off", pl.col("last_gold_rank") > pl.col("contexts").list.len()),
        ("wrong_abstention", (pl.col("abstained") == 1) & pl.col("found")),
        ("off_topic", (pl.col("answer_relevance") <= PASS_MARK) & (pl.col("abstained") == 0)),
        ("invented", pl.col("groundedness") <= PASS_MARK),
        ("stale_source", pl.col("stale")),
        ("not_used", pl.col("found")),
    ]
    causes = (pl.when(broken).then(pl.lit(cause)) for cause, broken in steps)
    return pl.coalesce("agent_failure", *causes, pl.lit("unexplained"))


def _last_gold_rank(records: pl.DataFrame) -> pl.Series:
    """How many passages the generator must be shown to see every gold document that was retrieved."""
    ranks = gold_found(records).group_by("row", "doc_id").agg(pl.col("rank").min()).group_by("row").agg(pl.max("rank"))
    return records.with_row_index("row").join(ranks, on="row", how="left", maintain_order="left")["rank"]


def _absent_from(documents: pl.DataFrame, records: pl.LazyFrame, table: pl.DataFrame) -> pl.Expr:
    """Whether a question with no gold documents has only short references, none of which occurs in any document."""
    references = pl.col("references").list.eval(pl.element().str.to_lowercase())
    missed = records.select("references").collect().filter(table["recall"].is_null() & ~table["found"])
    sought = missed.select(references.explode().drop_nulls().unique())
    short = sought.filter(pl.col("references").str.len_chars() <= SHORT_REFERENCE_CHARACTERS).to_series().to_list()
    if documents.is_empty() or not short:
        return pl.lit(False)
    present = set(documents["text"].str.to_lowercase().str.extract_many(short, overlapping=True).explode())
    absent = [reference for reference in short if reference not in present]
    return pl.col("recall").is_null() & references.list.eval(pl.element().is_in(absent)).list.all()


def _follows_older_source(table: pl.DataFrame) -> pl.Series:
    """Whether a failed answer shares more words with an older context than with any of the newest."""
    stale = [False] * len(table)
    suspects = table.with_row_index().filter(~pl.col("passed"), pl.col("context_dates").list.n_unique() > 1)
    columns = suspects["index", "question", "answer", "contexts", "context_dates"]
    for row, question, answer, contexts, dates in columns.iter_rows():
        said, newest = {*terms(answer or "")} - {*terms(question)}, max(date or "" for date in dates)
        shared = {False: 0, True: 0}
        for context, date in zip(contexts, dates, strict=False):
            is_older = bool(date) and date < newest
            shared[is_older] = max(shared[is_older], len(said.intersection(terms(context))))
        stale[row] = shared[True] > shared[False]
    return pl.Series(stale, dtype=pl.Boolean)
