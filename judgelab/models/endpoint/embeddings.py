"""Embeddings from an endpoint, sent in batches and cached text by text."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from judgelab.core.errors import InputError, RunStopped
from judgelab.models.endpoint.connection import Endpoint
from judgelab.models.endpoint.messages import Body, estimate_tokens
from judgelab.models.endpoint.retry import CallError
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.endpoint.spend import Usage, attribute
from judgelab.stats import Vector
from judgelab.tables.cells import whole_characters


def embed(texts: Sequence[str], settings: EndpointSettings, label: str = "embed") -> Vector:
    """Unit vectors, one row per text. In a dry run that lacks any of them, all rows are the same."""
    if not texts:
        return np.empty((0, 0), np.float32)
    model = EmbeddingModel(settings, label)
    if settings.api == "anthropic":
        raise InputError("Anthropic's API has no embeddings. Name another endpoint, or a local model.")
    model.meter.require_prices(settings.model, settings.price_input)
    keys = {text: model.cache_key("embedding", text) for text in texts}
    vectors, paid = model.results(list(keys.values()), list(keys))
    # An estimate: a server counts tokens by the batch, and batches differ with what is cached.
    attribute(model.usage(sum(map(estimate_tokens, keys)), paid=bool(paid)))
    if len(vectors) < len(keys):
        return np.ones((len(texts), 1), np.float32)
    if len(set(map(len, vectors.values()))) > 1:
        raise RunStopped(f"{model.name} has changed the length of its vectors. Prune its cached calls.")
    return np.stack([vectors[keys[text]] for text in texts])


class EmbeddingModel(Endpoint[str, Vector]):
    batch_size = 32

    def encode(self, result: Vector) -> bytes:
        return result.tobytes()

    def decode(self, stored: bytes, item: str) -> Vector:
        return np.frombuffer(stored, np.float32)

    def estimate(self, batch: list[str]) -> Usage:
        return self.usage(sum(map(estimate_tokens, batch)))

    async def fetch(self, batch: list[str]) -> list[Vector]:
        inputs = [whole_characters(text) or " " for text in batch]  # servers refuse an empty text
        body = {"model": self.model, "input": inputs, "encoding_format": "float"}
        try:
            with self.meter.reserving():
                rows, tokens = await self.pool.call(partial(self.post, "/embeddings", body, partial(_read, len(batch))))
        except CallError as failure:
            raise RunStopped(f"{self.name} could not embed the texts ({failure.status}). {failure.detail}") from None
        self.meter.add(self.label, self.usage(tokens) if tokens else self.estimate(batch))
        return list(rows)


def _read(expected: int, body: Body) -> tuple[Vector, int]:
    entries = sorted(body["data"], key=lambda entry: entry.get("index") or 0)
    rows = np.array([entry["embedding"] for entry in entries], np.float32)
    if rows.ndim != 2 or len(rows) != expected or not np.isfinite(rows).all():
        raise ValueError("not one vector per text")
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    np.divide(rows, lengths, out=rows, where=lengths > 0)
    return rows, int((body.get("usage") or {}).get("prompt_tokens") or 0)
