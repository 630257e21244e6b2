"""The speed of BM25, with tokenising, and of retrieval metrics."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.measuring import Row, cpu_row, measure
from benchmarks.peers.environments import BM25S, PYTREC_EVAL
from benchmarks.peers.retrieval import DEPTH, TREC_NAMES, bm25s_search, pytrec_metrics
from benchmarks.prose import STOPS, Prose
from judgelab.graders.metrics.retrieval import retrieval_metrics
from judgelab.rag.bm25 import bm25_scores, build_postings
from judgelab.rag.retrieval import top
from judgelab.tables.schemas import RECORDS
from judgelab.text import words as text

PEERS = (BM25S, PYTREC_EVAL)
PASSAGES, QUERIES, JUDGED_QUERIES = 100_000, 5000, 100_000


def our_search(data):
    postings = pl.DataFrame()

    def index():
        nonlocal postings
        postings = build_postings(pl.Series(data["passages"]))
        return []

    def search():
        text._token_terms.cache_clear()  # as in a process that did not build the index
        scored = bm25_scores(postings, len(data["passages"]), data["queries"])
        return [sum(top(scores, DEPTH).values()) for scores in scored]

    return {"index": index, "search": search}


def our_metrics(data):
    spans = pl.col("retrieved").list.eval(pl.struct(doc_id=pl.element(), start=None, end=None))
    records = pl.DataFrame({"gold_doc_ids": data["gold"], "retrieved": data["retrieved"]})
    records = records.with_columns(spans, gold_grades=[], gold_spans=[])
    records = records.cast({name: RECORDS[name] for name in records.columns})
    return {"metrics": lambda: retrieval_metrics(records).select(list(TREC_NAMES)).mean().row(0)}


def judged_runs() -> dict[str, list[list[str]]]:
    """Each query has 3 gold documents and 10 retrieved ones, among 30 that are near it."""
    rng = np.random.default_rng(0)
    near = rng.integers(PASSAGES, size=(JUDGED_QUERIES, 1)) + np.arange(30)
    gold, retrieved = (rng.permuted(near, axis=1)[:, :size].astype(str).tolist() for size in (3, DEPTH))
    return {"gold": gold, "retrieved": retrieved}


def rows() -> Iterator[Row]:
    prose = Prose(0)
    data = {"passages": prose.passages(PASSAGES), "queries": prose.sentences(QUERIES, 10), "stop_words": STOPS}
    ours, theirs = measure(our_search, data, calls=(1, 1)), measure(bm25s_search, data, BM25S, calls=(1, 1))
    yield cpu_row(f"BM25, indexing {PASSAGES:,} passages", ours["index"], {BM25S: theirs["index"]}, 1, tolerance=0)
    backends = {BM25S: theirs["numpy"], "with numba": theirs["numba"]}
    yield cpu_row(f"BM25, {QUERIES:,} queries", ours["search"], backends, 1, tolerance=0.01)

    runs = judged_runs()
    ours, peers = measure(our_metrics, runs), {PYTREC_EVAL: measure(pytrec_metrics, runs, PYTREC_EVAL)["metrics"]}
    yield cpu_row(f"Five retrieval metrics, {JUDGED_QUERIES:,} queries", ours["metrics"], peers, 1, tolerance=1e-9)
