"""The top k chunks for each question."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from judgelab.core.user_code import source_files
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import Outputs, StageParams, digests, model_digests
from judgelab.rag.llm import prompt_file, rewrite_questions
from judgelab.rag.retrieval import Hits, Index, RetrieveSettings, embed_with, from_run, retrieve
from judgelab.stats import Vector

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config, Variant


class Params(StageParams):
    retrieve: RetrieveSettings
    embedder: EndpointSettings
    writer: EndpointSettings | None  # of rewritten queries
    seed: int | None


def plan(config: Config, variant: Variant) -> Params | None:
    if not config.retrieves(variant):
        return None
    settings = variant.retrieve if variant.retrieve.rerank else variant.retrieve.reset("reranker", "candidates")
    embedder, rewrites = variant.index.embedder if settings.embeds else None, settings.rewrite != "none"
    files: list[str | Path] = [prompt_file(settings.rewrite)] if rewrites else []
    if settings.is_run_file:
        files.append(settings.method)
    elif ":" in settings.method:
        files += source_files(settings.method)
    return Params(
        retrieve=settings,
        embedder=variant.index.endpoint if embedder == "llm" else EndpointSettings(),
        writer=variant.generate if rewrites else None,
        seed=variant.seed if rewrites else None,
        inputs=digests(*files) + model_digests(settings.reranker),
        world=WorldChoice.of(config.world) if embedder == "simulated" else None,
    )


def run(params: Params | None, questions: pl.DataFrame, chunks: pl.DataFrame, postings: pl.DataFrame) -> Outputs:
    rankings = _rank(params, questions, chunks, postings) if params else []
    rows = [
        (question_id, rank, score, chunk)
        for question_id, ranking in zip(questions["question_id"], rankings, strict=False)
        for rank, (chunk, score) in enumerate(ranking.items(), 1)
    ]
    found = pl.DataFrame(rows, {"question_id": str, "rank": int, "score": float, "chunk": int}, orient="row")
    return {"retrieved": found.drop("chunk").hstack(chunks.drop("embedder", "embedding")[found["chunk"]])}


def _rank(params: Params, questions: pl.DataFrame, chunks: pl.DataFrame, postings: pl.DataFrame) -> list[Hits]:
    def embed_queries(queries: Sequence[str]) -> Vector:
        if params.world:
            return params.world.open().embed(queries)
        return embed_with(chunks["embedder"][0], params.embedder, queries, queries=True)

    settings = params.retrieve
    if settings.is_run_file:
        return from_run(Path(settings.method), chunks["doc_id"], questions["question_id"], settings.k)
    queries = [[question] for question in questions["question"]]
    if params.writer:
        queries = rewrite_questions(questions["question"].to_list(), settings.rewrite, params.writer, params.seed or 0)
    return retrieve(Index(chunks, postings, embed_queries), queries, settings)
