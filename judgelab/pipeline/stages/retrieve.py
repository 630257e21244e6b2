"""The top k chunks for each question."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.rag.embedding import embed
from judgelab.rag.llm import rewrite_questions
from judgelab.rag.own_retriever import from_run
from judgelab.rag.retrieval import Index, Ranking, retrieve
from judgelab.rag.settings import RetrieveSettings
from judgelab.stats.arrays import Vector
from judgelab.worlds.varn import embedder as simulated


def run(params: Params, questions: pl.DataFrame, chunks: pl.DataFrame, postings: pl.DataFrame) -> Outputs:
    rankings = _rank(params, questions, chunks, postings) if params else []
    rows = [
        (question_id, rank, score, chunk)
        for question_id, ranking in zip(questions["question_id"], rankings, strict=False)
        for rank, (chunk, score) in enumerate(ranking.items(), 1)
    ]
    found = pl.DataFrame(rows, {"question_id": str, "rank": int, "score": float, "chunk": int}, orient="row")
    return {"retrieved": found.drop("chunk").hstack(chunks.drop("embedder", "embedding")[found["chunk"]])}


def _rank(params: Params, questions: pl.DataFrame, chunks: pl.DataFrame, postings: pl.DataFrame) -> list[Ranking]:
    def embed_queries(queries: Sequence[str]) -> Vector:
        name, endpoint = chunks["embedder"][0], EndpointSettings.model_validate(params.get("endpoint", {}))
        return simulated.embed(queries) if name == "simulated" else embed(name, endpoint, queries, queries=True)

    settings = RetrieveSettings.model_validate(params["retrieve"])
    if settings.is_run_file:
        return from_run(Path(settings.method), chunks["doc_id"], questions["question_id"], settings.k)
    queries = [[question] for question in questions["question"]]
    if settings.rewrite != "none":
        writer = EndpointSettings.model_validate(params["writer"])
        queries = rewrite_questions(questions["question"].to_list(), settings.rewrite, writer, params["seed"])
    return retrieve(Index(chunks, postings, embed_queries), queries, settings)
