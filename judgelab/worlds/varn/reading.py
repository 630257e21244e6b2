"""How the simulated models read and embed Varn's text. They see only the text that they are given."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from judgelab.core.hashing import digest
from judgelab.stats import Floats, Vector
from judgelab.text.words import STOP_WORDS, sentences, words
from judgelab.worlds.varn.vocabulary import ATTRIBUTES, MEANINGS, TOWN_PATTERN

DIMENSIONS = 256
NAME_DIMENSIONS = 4  # all names crowd into these few
OTHER_WORD_WEIGHT = 0.25  # against 1 for a town or an attribute
_TOWN = re.compile(TOWN_PATTERN)
_VALUES = {name: re.compile(rf"\b(?:{attribute.values.pattern})\b") for name, attribute in ATTRIBUTES.items()}


class StatedFact(NamedTuple):
    town: str | None  # None where the text does not say which town it means
    attribute: str
    value: str


class Statement(NamedTuple):
    claim: StatedFact
    sentence: str


class TownQuestion(NamedTuple):
    towns: tuple[str, ...]
    attribute: str | None


@lru_cache(maxsize=100_000)
def read_statements(text: str) -> tuple[Statement, ...]:
    """Each value in the text, as a claim about the town that was named last."""
    town, found = None, []
    for sentence in sentences(text):
        if named := _TOWN.search(sentence):
            town = named[0]
        for attribute, pattern in _VALUES.items():
            found += [Statement(StatedFact(town, attribute, value), sentence) for value in pattern.findall(sentence)]
    return tuple(found)


@lru_cache(maxsize=100_000)
def read_question(question: str) -> TownQuestion:
    attribute = next((MEANINGS[word] for word in words(question) if word in MEANINGS), None)
    return TownQuestion(tuple(match[0] for match in _TOWN.finditer(question)), attribute)


def name_stem(town: str | None) -> str | None:
    """What namesakes share: Port Eskholm and Eskholm Falls give Eskholm."""
    match = _TOWN.match(town or "")
    return match["stem"] if match else None


def simulate_embeddings(texts: Sequence[str]) -> Vector:
    """Like a real embedder, it knows synonyms and blurs names, most of all those that are spelled alike."""
    vectors = np.zeros((len(texts), DIMENSIONS), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in dict.fromkeys(words(text)):
            vector += _word_vector(word)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
    return vectors.round(4, out=vectors)


@lru_cache(maxsize=100_000)
def _word_vector(word: str) -> Floats:
    if word in MEANINGS:
        return _direction(MEANINGS[word])
    if _TOWN.fullmatch(word.capitalize()):
        pieces = [word[start : start + 3] for start in range(len(word) - 2)]
        name = np.zeros(DIMENSIONS)
        name[:NAME_DIMENSIONS] = sum(_direction(piece)[:NAME_DIMENSIONS] for piece in pieces)
        return name / float(np.linalg.norm(name))
    return (0 if word in STOP_WORDS else OTHER_WORD_WEIGHT) * _direction(word)


@lru_cache(maxsize=100_000)
def _direction(feature: str) -> Floats:
    return np.random.default_rng(int(digest(feature), 16)).standard_normal(DIMENSIONS) / math.sqrt(DIMENSIONS)
