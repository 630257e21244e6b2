"""Chunks, their BM25 postings, and their embeddings where a variant needs them."""

import polars as pl

from judgelab.errors import InputError
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.rag.bm25 import POSTINGS, build_postings
from judgelab.rag.chunking import chunk_documents, chunk_texts
from judgelab.rag.embedding import choose_embedder, embed
from judgelab.rag.llm import context_headers
from judgelab.rag.settings import IndexSettings
from judgelab.worlds.varn import embedder as simulated

VECTOR = pl.List(pl.Float32)


def run(params: Params, documents: pl.DataFrame) -> Outputs:
    settings = IndexSettings.model_validate(params.get("index", {}))
    chunks = chunk_documents(documents if params else documents.clear(), settings)
    chunks = chunks.with_columns(embedder=pl.lit(None, pl.String), embedding=pl.lit(None, VECTOR))
    if not params:
        return {"chunks": chunks, "postings": POSTINGS.to_frame()}
    if chunks.is_empty():
        raise InputError("The documents hold no text, so there is nothing to index.")
    if settings.header == "context":
        writer = EndpointSettings.model_validate(params["writer"])
        chunks = chunks.with_columns(context_headers(chunks, documents, writer, params["seed"]))
    if "embedder" in params["index"]:
        chunks = _embedded(chunks, settings)
    return {"chunks": chunks, "postings": build_postings(chunk_texts(chunks))}


def _embedded(chunks: pl.DataFrame, settings: IndexSettings) -> pl.DataFrame:
    texts = chunk_texts(chunks).to_list()
    name = choose_embedder(settings.embedder, texts)
    vectors = simulated.embed(texts) if name == "simulated" else embed(name, settings.endpoint, texts, queries=False)
    return chunks.with_columns(embedder=pl.lit(name), embedding=pl.Series(vectors).cast(VECTOR))
