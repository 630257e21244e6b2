"""Ranking chunks for a question: by BM25, by embeddings, by both, and reranking by a cross-encoder."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field, field_validator

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.progress import progress, say_once
from judgelab.core.redaction import without_secrets
from judgelab.core.settings import Settings
from judgelab.core.user_code import load_function
from judgelab.models import cross_encoder
from judgelab.models import embedder as local
from judgelab.models.endpoint import embeddings
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.local import short_name
from judgelab.rag.bm25 import bm25_scores
from judgelab.rag.chunking import chunk_texts
from judgelab.stats import Vector
from judgelab.tables.trec import read_run
from judgelab.text.language import mostly_english

Hits = dict[int, float]  # the positions of chunks, best first, with their scores
FUSION_OFFSET = 60
FUSION_DEPTH = 50
_BLOCK = 256
_QUERIES_PER_BATCH = 128


class RetrieveSettings(Settings):
    method: str = "bm25"
    k: int = Field(3, ge=1)
    rerank: bool = False
    reranker: str = "auto"
    candidates: int = Field(20, ge=1)
    rewrite: Literal["none", "hyde", "subquestions"] = "none"

    @field_validator("method")
    @classmethod
    def _built_in_or_own(cls, method: str) -> str:
        built_in = ("bm25", "dense", "hybrid", "none")
        if method not in built_in and ":" not in method and "." not in method:
            raise ValueError(f"there is no retriever {method!r}. {did_you_mean(method, built_in)}")
        return method

    @property
    def is_run_file(self) -> bool:
        return "." in self.method and not self.method.rpartition(":")[2].isidentifier()

    @property
    def embeds(self) -> bool:
        return self.method in ("dense", "hybrid")


@dataclass(frozen=True)
class Index:
    chunks: pl.DataFrame
    postings: pl.DataFrame
    embed_queries: Callable[[Sequence[str]], Vector]

    def search(self, method: str, queries: Sequence[str], depth: int) -> Iterator[Hits]:
        """The best `depth` chunks for each query. Any other method than these names a function of the user's."""
        if method == "bm25":
            for scores in bm25_scores(self.postings, len(self.chunks), queries):
                yield top(scores, depth)
        elif method == "dense":
            chunks = self.chunks["embedding"].explode().to_numpy().reshape(len(self.chunks), -1)
            vectors = self.embed_queries(queries)
            for start in range(0, len(queries), _QUERIES_PER_BATCH):
                # Rounded, so that the last bits of a matrix product cannot reorder equal chunks.
                for scores in (vectors[start : start + _QUERIES_PER_BATCH] @ chunks.T).round(5):
                    yield top(scores, depth)
        elif method == "hybrid":
            deep = max(depth, FUSION_DEPTH)
            dense = self.search("dense", queries, deep)
            for hits in self.search("bm25", queries, deep):
                yield fuse([{chunk: score for chunk, score in hits.items() if score > 0}, next(dense)], depth)
        else:
            yield from _search_with(method, chunk_texts(self.chunks).to_list(), queries, depth)


def retrieve(index: Index, queries: Sequence[Sequence[str]], settings: RetrieveSettings) -> list[Hits]:
    """The top k for each question. Its first query is the question itself; any others are rewrites of it."""
    depth = max(settings.k, settings.candidates) if settings.rerank else settings.k
    rewritten = any(len(group) > 1 for group in queries)
    flat = [query for group in queries for query in group]
    found = index.search(settings.method, flat, max(depth, FUSION_DEPTH) if rewritten else depth)
    rankings = []
    with progress("retrieve", len(queries)) as advance:
        for group in queries:
            rankings.append(fuse([next(found) for _ in group], depth) if rewritten else next(found))
            advance(1)
    return _rerank(index, [group[0] for group in queries], rankings, settings) if settings.rerank else rankings


def top(scores: Vector, depth: int) -> Hits:
    """The best `depth` positions; among equals, the earlier first."""
    if len(scores) > depth * _BLOCK:
        # The depth-th largest of the blocks' maxima is a lower bound for the winners, and far cheaper than a partition.
        maxima = scores[: len(scores) // _BLOCK * _BLOCK].reshape(_BLOCK, -1).max(axis=0)
        candidates = np.flatnonzero(scores >= np.partition(maxima, -depth)[-depth])
    else:
        candidates = np.arange(len(scores))
    best = candidates[np.argsort(-scores[candidates], kind="stable")[:depth]]
    return dict(zip(best.tolist(), scores[best].tolist(), strict=True))


def fuse(rankings: Iterable[Hits], depth: int) -> Hits:
    """Reciprocal rank fusion (Cormack et al. 2009): each ranking gives a chunk 1 / (60 + rank)."""
    fused: Hits = defaultdict(float)
    for ranking in rankings:
        for rank, chunk in enumerate(ranking, 1):
            fused[chunk] += 1 / (FUSION_OFFSET + rank)
    return _best(fused, depth)


def _rerank(index: Index, questions: list[str], rankings: list[Hits], settings: RetrieveSettings) -> list[Hits]:
    texts = chunk_texts(index.chunks).to_list()
    model = settings.reranker
    if model == "auto":
        model = cross_encoder.ENGLISH if mostly_english(texts, questions) else cross_encoder.MULTILINGUAL
    pairs = [(question, texts[at]) for question, ranking in zip(questions, rankings, strict=True) for at in ranking]
    logits = iter(cross_encoder.relevance_logits(model, pairs).round(4).tolist())
    return [_best({chunk: next(logits) for chunk in ranking}, settings.k) for ranking in rankings]


def _best(scores: Hits, depth: int) -> Hits:
    return dict(sorted(scores.items(), key=lambda item: -item[1])[:depth])


def choose_embedder(embedder: str, texts: Sequence[str]) -> str:
    if embedder != "auto":
        return embedder
    if mostly_english(texts):
        return local.ENGLISH
    say_once(f"The documents are not all in English, so they are embedded by {short_name(local.MULTILINGUAL)}.")
    return local.MULTILINGUAL


def embed_with(embedder: str, endpoint: EndpointSettings, texts: Sequence[str], *, queries: bool) -> Vector:
    return embeddings.embed(texts, endpoint) if embedder == "llm" else local.embed(embedder, texts, queries=queries)


def _search_with(target: str, chunks: list[str], queries: Sequence[str], depth: int) -> list[Hits]:
    """`function(chunks, queries, k)` gives, for each query, the positions of its best chunks in order."""
    function = load_function(target)
    try:
        rankings = [[int(position) for position in ranking] for ranking in function(chunks, list(queries), depth)]
    except Exception as error:  # noqa: BLE001  (the user's code may raise anything)
        raise InputError(f"{target} failed: {type(error).__name__}: {without_secrets(str(error))}") from None
    if len(rankings) != len(queries) or any(not 0 <= at < len(chunks) for ranking in rankings for at in ranking):
        raise InputError(f"{target} must give one list for each query, of positions from 0 to {len(chunks) - 1}.")
    return [_scored(ranking, depth) for ranking in rankings]


def from_run(path: Path, doc_ids: pl.Series, question_ids: pl.Series, depth: int) -> list[Hits]:
    """A TREC run over whole documents. A question that it leaves out retrieved nothing."""
    run, position = read_run(path, doc_ids), {doc_id: at for at, doc_id in enumerate(doc_ids)}
    if run.keys().isdisjoint(question_ids):
        raise InputError(f"{path} has none of the questions' ids, which look like {question_ids[0]!r}.")
    return [_scored([position[doc_id] for doc_id in run.get(question, [])], depth) for question in question_ids]


def _scored(ranking: list[int], depth: int) -> Hits:
    return {at: 1 / rank for rank, at in enumerate(list(dict.fromkeys(ranking))[:depth], 1)}
