"""Sentence embeddings from a local model."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from judgelab.models.local import batch_size, load_model, run_cached, token_windows
from judgelab.stats import Vector

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"


def embed(model: str, texts: Sequence[str], *, queries: bool = False) -> Vector:
    """Unit vectors, one row per text. One that is too long for the model gets the mean direction of its windows."""

    def compute(batch: list[str]) -> Vector:
        sums = np.stack([windows.sum(axis=0) for windows in _by_window(model, batch, queries)])
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    return np.stack(run_cached("embed whole queries" if queries else "embed whole texts", model, texts, compute))


def best_cosines(model: str, pairs: Sequence[tuple[str, str]]) -> Vector:
    """For each (question, passage), the cosine of the question with the passage's nearest window."""
    questions = embed(model, [question for question, _ in pairs], queries=True)
    passages = run_cached("embed windows", model, [passage for _, passage in pairs], partial(_by_window, model))
    return np.array(
        [(flat.reshape(-1, len(asked)) @ asked).max() for asked, flat in zip(questions, passages, strict=True)]
    )


def _by_window(model: str, texts: list[str], queries: bool = False) -> list[Vector]:
    """For each text, a unit vector for each of its windows. Models that declare prompts get them."""
    tokenizer, encoder = load_model(model, "SentenceTransformer")
    windows = [token_windows(tokenizer, text, encoder.max_seq_length) for text in texts]
    encode = encoder.encode_query if queries else encoder.encode_document
    pieces = [piece for own in windows for piece in own]
    vectors = encode(pieces, batch_size=batch_size(), normalize_embeddings=True, show_progress_bar=False)
    return np.split(vectors, np.cumsum([len(own) for own in windows])[:-1])
