"""Embeddings from an endpoint, sent in batches and cached text by text."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from judgelab.core.errors import InputError, RunStopped
from judgelab.models.cache import open_cache
from judgelab.models.endpoint.connection import Connection, call_key, load_or_buy, server_name
from judgelab.models.endpoint.messages import estimate_tokens
from judgelab.models.endpoint.pool import Pool, run_blocking
from judgelab.models.endpoint.retry import CallError
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.endpoint.spend import attribute, current_meter
from judgelab.models.endpoint.wire import Body
from judgelab.stats.arrays import Vector
from judgelab.tables.cells import whole_characters

TEXTS_A_BATCH = 32


def embed(texts: Sequence[str], settings: EndpointSettings, label: str = "embed") -> Vector:
    """Unit vectors, one row a text. In a dry run that lacks any of them, all rows are the same."""
    if not texts:
        return np.empty((0, 0), np.float32)
    server_name(settings)
    if settings.api == "anthropic":
        raise InputError("Anthropic's API has no embeddings. Name another endpoint, or a local model.")
    meter = current_meter()
    meter.require_prices(settings.model, settings.price_input)
    keys = [call_key(settings, "embedding", text) for text in texts]
    distinct = dict(zip(keys, texts, strict=True))

    def buy(missing: Mapping[str, str]) -> dict[str, bytes]:
        if not meter.dry_run:
            return run_blocking(_embed_all(missing, settings, label))
        for batch in _batches([key for key in missing if meter.plan(key)]):
            meter.pay(label, settings, sum(estimate_tokens(missing[key]) for key in batch), 0)
        return {}

    vectors, bought = load_or_buy(distinct, _load, buy, settings)
    meter.reuse(label, math.ceil((len(distinct) - len(bought)) / TEXTS_A_BATCH))
    # A server counts tokens by the batch, and batches differ with what is cached.
    attribute(settings, sum(map(estimate_tokens, distinct.values())), 0, cached=not bought)
    if len(vectors) < len(distinct):
        return np.ones((len(texts), 1), np.float32)
    if len(set(map(len, vectors.values()))) > 1:
        raise RunStopped(f"{server_name(settings)} has changed the length of its vectors. Prune its cached calls.")
    return np.stack([np.frombuffer(vectors[key], np.float32) for key in keys])


def _load(texts: Mapping[str, str]) -> dict[str, bytes]:
    with open_cache("calls") as cache:
        return cache.get(list(texts))


def _batches(keys: list[str]) -> list[list[str]]:
    return [keys[start : start + TEXTS_A_BATCH] for start in range(0, len(keys), TEXTS_A_BATCH)]


async def _embed_all(texts: Mapping[str, str], settings: EndpointSettings, label: str) -> dict[str, bytes]:
    pool = Pool(server_name(settings), settings.concurrency, settings.retries)
    with open_cache("calls") as cache:

        async def embed_batch(connection: Connection, keys: list[str]) -> dict[str, bytes]:
            rows = await _pay_for([texts[key] for key in keys], connection, pool, label)
            vectors = {key: row.tobytes() for key, row in zip(keys, rows, strict=True)}
            cache.put(str(settings.model), vectors)
            return vectors

        async with Connection(settings) as connection:
            batches = await pool.map(partial(embed_batch, connection), _batches(list(texts)), label)
    return {key: vector for batch in batches for key, vector in batch.items()}


async def _pay_for(texts: list[str], connection: Connection, pool: Pool, label: str) -> Vector:
    inputs = [whole_characters(text) or " " for text in texts]  # servers refuse an empty text
    body = {"model": connection.settings.model, "input": inputs, "encoding_format": "float"}
    meter = current_meter()
    try:
        with meter.reserving():
            rows, tokens = await pool.call(partial(connection.post, "/embeddings", body, partial(_read, len(texts))))
    except CallError as failure:
        raise RunStopped(f"{connection.name} could not embed the texts ({failure.status}). {failure.detail}") from None
    meter.pay(label, connection.settings, tokens or sum(map(estimate_tokens, texts)), 0)
    return rows


def _read(expected: int, body: Body) -> tuple[Vector, int]:
    entries = sorted(body["data"], key=lambda entry: entry.get("index") or 0)
    rows = np.array([entry["embedding"] for entry in entries], np.float32)
    if rows.ndim != 2 or len(rows) != expected or not np.isfinite(rows).all():
        raise ValueError("not one vector a text")
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    np.divide(rows, lengths, out=rows, where=lengths > 0)
    return rows, int((body.get("usage") or {}).get("prompt_tokens") or 0)
