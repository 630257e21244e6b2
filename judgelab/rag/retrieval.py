"""Ranking chunks for a question: by BM25, by embeddings, by both, and again by a cross-encoder."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from judgelab.language import mostly_english
from judgelab.models import cross_encoder
from judgelab.progress import progress
from judgelab.rag.bm25 import bm25_scores
from judgelab.rag.chunking import chunk_texts
from judgelab.rag.own_retriever import search_with
from judgelab.rag.settings import RetrieveSettings
from judgelab.stats.arrays import Vector

Ranking = dict[int, float]  # the positions of chunks, best first, with their scores
Embed = Callable[[Sequence[str]], Vector]

FUSION_OFFSET = 60
FUSION_DEPTH = 50
_BLOCK = 256
_QUERIES_A_BATCH = 128


@dataclass(frozen=True)
class Index:
    chunks: pl.DataFrame
    postings: pl.DataFrame
    embed_queries: Embed


def search_bm25(index: Index, queries: Sequence[str], depth: int) -> Iterable[Ranking]:
    return (top(scores, depth) for scores in bm25_scores(index.postings, len(index.chunks), queries))


def search_dense(index: Index, queries: Sequence[str], depth: int) -> Iterable[Ranking]:
    chunks = index.chunks["embedding"].explode().to_numpy().reshape(len(index.chunks), -1)
    vectors = index.embed_queries(queries)
    for start in range(0, len(queries), _QUERIES_A_BATCH):
        # Rounded, so that the last bits of a matrix product cannot reorder equal chunks.
        cosines = (vectors[start : start + _QUERIES_A_BATCH] @ chunks.T).round(5)
        yield from (top(scores, depth) for scores in cosines)


def search_hybrid(index: Index, queries: Sequence[str], depth: int) -> Iterable[Ranking]:
    deep = max(depth, FUSION_DEPTH)
    for by_words, by_meaning in zip(search_bm25(index, queries, deep), search_dense(index, queries, deep), strict=True):
        yield fuse([{chunk: score for chunk, score in by_words.items() if score > 0}, by_meaning], depth)


RETRIEVERS = {"bm25": search_bm25, "dense": search_dense, "hybrid": search_hybrid}


def retrieve(index: Index, queries: Sequence[Sequence[str]], settings: RetrieveSettings) -> list[Ranking]:
    """The top k for each question. Its first query is the question itself; any others are rewritings of it."""
    depth = max(settings.k, settings.candidates) if settings.rerank else settings.k
    rewritten = any(len(group) > 1 for group in queries)
    flat = [query for group in queries for query in group]
    found = iter(_search(settings.method, index, flat, max(depth, FUSION_DEPTH) if rewritten else depth))
    rankings = []
    with progress("retrieve", len(queries)) as advance:
        for group in queries:
            rankings.append(fuse([next(found) for _ in group], depth) if rewritten else next(found))
            advance(1)
    return _rerank(index, [group[0] for group in queries], rankings, settings) if settings.rerank else rankings


def _search(method: str, index: Index, queries: Sequence[str], depth: int) -> Iterable[Ranking]:
    if method in RETRIEVERS:
        return RETRIEVERS[method](index, queries, depth)
    return search_with(method, chunk_texts(index.chunks).to_list(), queries, depth)


def top(scores: Vector, depth: int) -> Ranking:
    """The best `depth` positions; among equals, the earlier first."""
    candidates = np.arange(len(scores)) if len(scores) <= depth * _BLOCK else _at_least_as_good(scores, depth)
    best = candidates[np.argsort(-scores[candidates], kind="stable")[:depth]]
    return dict(zip(best.tolist(), scores[best].tolist(), strict=True))


def _at_least_as_good(scores: Vector, depth: int) -> NDArray[np.intp]:
    """The depth-th largest of the blocks' maxima is a floor for the winners, and far cheaper than a partition."""
    maxima = scores[: len(scores) // _BLOCK * _BLOCK].reshape(_BLOCK, -1).max(axis=0)
    return np.flatnonzero(scores >= np.partition(maxima, -depth)[-depth])


def fuse(rankings: Iterable[Ranking], depth: int) -> Ranking:
    """Reciprocal rank fusion (Cormack et al. 2009): each ranking gives a chunk 1 / (60 + rank)."""
    fused: Ranking = defaultdict(float)
    for ranking in rankings:
        for rank, chunk in enumerate(ranking, 1):
            fused[chunk] += 1 / (FUSION_OFFSET + rank)
    return _best(fused, depth)


def _rerank(index: Index, questions: list[str], rankings: list[Ranking], settings: RetrieveSettings) -> list[Ranking]:
    texts = chunk_texts(index.chunks).to_list()
    model = settings.reranker
    if model == "auto":
        model = cross_encoder.ENGLISH if mostly_english(texts, questions) else cross_encoder.MULTILINGUAL
    pairs = [(question, texts[at]) for question, ranking in zip(questions, rankings, strict=True) for at in ranking]
    logits = iter(cross_encoder.relevance_logits(model, pairs).round(4).tolist())
    return [_best({chunk: next(logits) for chunk in ranking}, settings.k) for ranking in rankings]


def _best(scores: Ranking, depth: int) -> Ranking:
    return dict(sorted(scores.items(), key=lambda item: -item[1])[:depth])
