"""Embeddings by a real model: a local one, or one behind an endpoint."""

from collections.abc import Sequence

from judgelab.models import embedder as local
from judgelab.models.endpoint import client
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.local import Vector
from judgelab.progress import say_once
from judgelab.rag.retrieval import mostly_english


def choose_embedder(embedder: str, texts: Sequence[str]) -> str:
    if embedder != "auto":
        return embedder
    if mostly_english(texts):
        return local.ENGLISH
    say_once(f"The documents are not all in English, so they are embedded by {local.MULTILINGUAL.partition('@')[0]}.")
    return local.MULTILINGUAL


def embed(embedder: str, endpoint: EndpointSettings, texts: Sequence[str], *, queries: bool) -> Vector:
    return client.embed(texts, endpoint) if embedder == "llm" else local.embed(embedder, texts, queries=queries)
