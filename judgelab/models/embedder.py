"""Sentence embeddings from a local model."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from judgelab.errors import import_extra
from judgelab.models.local import batch_size, device, load, run_cached
from judgelab.models.windows import token_windows
from judgelab.stats.arrays import Vector

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"


def embed(model: str, texts: Sequence[str], *, queries: bool = False) -> Vector:
    """Unit vectors, one row a text. Models that declare prompts for queries and documents get them."""

    def compute(batch: list[str]) -> Vector:
        encoder = _encoder(model)
        encode = encoder.encode_query if queries else encoder.encode_document
        return np.asarray(encode(batch, **_options()))

    return np.stack(run_cached("embed queries" if queries else "embed", model, texts, compute))


def best_cosines(model: str, pairs: Sequence[tuple[str, str]]) -> Vector:
    """For each (question, passage), the cosine of the question with the passage's nearest window."""

    def compute(batch: list[str]) -> list[Vector]:
        encoder = _encoder(model)
        windows = [token_windows(encoder.tokenizer, text, encoder.max_seq_length) for text in batch]
        pieces = [piece for text_windows in windows for piece in text_windows]
        vectors = encoder.encode_document(pieces, **_options())
        return np.split(vectors, np.cumsum([len(text_windows) for text_windows in windows])[:-1])

    questions = embed(model, [question for question, _ in pairs], queries=True)
    passages = run_cached("embed windows", model, [passage for _, passage in pairs], compute)
    return np.array(
        [(flat.reshape(-1, len(asked)) @ asked).max() for asked, flat in zip(questions, passages, strict=True)]
    )


def _options() -> dict[str, Any]:
    return {"batch_size": batch_size(), "normalize_embeddings": True, "show_progress_bar": False}


@lru_cache(maxsize=2)
def _encoder(model: str) -> Any:
    def build(name: str, revision: str | None) -> Any:
        library = import_extra("sentence_transformers", "local")
        return library.SentenceTransformer(name, revision=revision, device=device())

    return load(model, build)
