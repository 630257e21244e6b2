"""Chunks, their BM25 postings, and their embeddings where a variant needs them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from judgelab.core.errors import InputError
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import Outputs, StageParams, digests, model_digests
from judgelab.rag.bm25 import POSTINGS, build_postings
from judgelab.rag.chunking import IndexSettings, chunk_documents, chunk_texts
from judgelab.rag.llm import context_headers, prompt_file
from judgelab.rag.retrieval import choose_embedder, embed_with

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config, Variant

VECTOR = pl.List(pl.Float32)


class Params(StageParams):
    index: IndexSettings
    embeds: bool
    writer: EndpointSettings | None  # of chunk contexts
    seed: int | None


def plan(config: Config, variant: Variant) -> Params | None:
    if not config.retrieves(variant):
        return None
    index, embeds, writes = variant.index, variant.retrieve.embeds, variant.index.header == "context"
    unused = {
        "sentences": index.chunk != "sentences",
        "size": index.chunk != "size",
        "overlap": index.chunk != "size",
        "embedder": not embeds,
        "endpoint": not embeds or index.embedder != "llm",
    }
    index = index.reset(*(key for key in unused if unused[key]))
    return Params(
        index=index,
        embeds=embeds,
        writer=variant.generate if writes else None,
        seed=variant.seed if writes else None,
        inputs=model_digests(index.embedder) + digests(prompt_file("chunk_context") if writes else None),
        world=WorldChoice.of(config.world) if index.embedder == "simulated" else None,
    )


def run(params: Params | None, documents: pl.DataFrame) -> Outputs:
    chunks = chunk_documents(documents, params.index) if params else chunk_documents(documents.clear(), IndexSettings())
    chunks = chunks.with_columns(embedder=pl.lit(None, pl.String), embedding=pl.lit(None, VECTOR))
    if not params:
        return {"chunks": chunks, "postings": POSTINGS.to_frame()}
    if chunks.is_empty():
        raise InputError("The documents hold no text, so there is nothing to index.")
    if params.writer:
        chunks = chunks.with_columns(context_headers(chunks, documents, params.writer, params.seed or 0))
    if params.embeds:
        chunks = _embedded(chunks, params)
    return {"chunks": chunks, "postings": build_postings(chunk_texts(chunks))}


def _embedded(chunks: pl.DataFrame, params: Params) -> pl.DataFrame:
    texts = chunk_texts(chunks).to_list()
    name = choose_embedder(params.index.embedder, texts)
    world = params.world and params.world.open()
    vectors = world.embed(texts) if world else embed_with(name, params.index.endpoint, texts, queries=False)
    return chunks.with_columns(embedder=pl.lit(name), embedding=pl.Series(vectors).cast(VECTOR))
