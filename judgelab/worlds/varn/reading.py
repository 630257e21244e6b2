"""How the simulated models read: from the text that they are shown, and from nothing else."""

import re
from functools import lru_cache
from typing import NamedTuple

from judgelab.text.words import sentences, words
from judgelab.worlds.varn.vocabulary import ATTRIBUTES, MEANINGS, TOWN_PATTERN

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
