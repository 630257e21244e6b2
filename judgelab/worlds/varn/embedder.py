"""A simulated embedder. Like real ones, it knows synonyms and blurs names, most of all those spelled alike."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from judgelab.core.hashing import digest
from judgelab.stats.arrays import Floats, Vector
from judgelab.text.words import STOP_WORDS, words
from judgelab.worlds.varn.vocabulary import MEANINGS, TOWN_PATTERN

DIMENSIONS = 256
NAME_DIMENSIONS = 4  # all names crowd into these few
MEANING_WEIGHT, NAME_WEIGHT, OTHER_WEIGHT = 1.0, 1.0, 0.25

_TOWN = re.compile(TOWN_PATTERN)


def embed(texts: Sequence[str]) -> Vector:
    vectors = np.zeros((len(texts), DIMENSIONS), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in dict.fromkeys(words(text)):
            vector += _word_vector(word)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
    return vectors.round(4, out=vectors)


@lru_cache(maxsize=100_000)
def _word_vector(word: str) -> Floats:
    if word in MEANINGS:
        return MEANING_WEIGHT * _direction(MEANINGS[word])
    if _TOWN.fullmatch(word.capitalize()):
        pieces = [word[start : start + 3] for start in range(len(word) - 2)]
        name = np.zeros(DIMENSIONS)
        name[:NAME_DIMENSIONS] = sum(_direction(piece)[:NAME_DIMENSIONS] for piece in pieces)
        return NAME_WEIGHT * name / float(np.linalg.norm(name))
    return (0 if word in STOP_WORDS else OTHER_WEIGHT) * _direction(word)


@lru_cache(maxsize=100_000)
def _direction(feature: str) -> Floats:
    return np.random.default_rng(int(digest(feature), 16)).standard_normal(DIMENSIONS) / math.sqrt(DIMENSIONS)
