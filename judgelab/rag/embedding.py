"""Embeddings by a real model: a local one, or one behind an endpoint."""

from collections.abc import Sequence

from judgelab.language import mostly_english
from judgelab.models import embedder as local
from judgelab.models.endpoint import embeddings
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.local import short_name
from judgelab.progress import say_once
from judgelab.stats.arrays import Vector


def choose_embedder(embedder: str, texts: Sequence[str]) -> str:
    if embedder != "auto":
        return embedder
    if mostly_english(texts):
        return local.ENGLISH
    say_once(f"The documents are not all in English, so they are embedded by {short_name(local.MULTILINGUAL)}.")
    return local.MULTILINGUAL


def embed(embedder: str, endpoint: EndpointSettings, texts: Sequence[str], *, queries: bool) -> Vector:
    return embeddings.embed(texts, endpoint) if embedder == "llm" else local.embed(embedder, texts, queries=queries)
