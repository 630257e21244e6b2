"""The values that a sentence gives to attributes: "a population of 3,100", "the mayor is Ida Brenn"."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import regex

from judgelab.graders.grounding.mentions import NAME, Keys, key_set, keys

_LINK = r"\b(?:is|was|are|were)\ (?:(?:the|an?|now|currently|still)\ )*"
_VALUE = regex.compile(
    rf"""(?<year>(?<![\d,.$€£])(?:1\d|20)\d\d(?![\d%]|[,.]\d))
    | (?<number>(?<![\p{{Latin}}\d])(?!^\d\d?\ +\p{{Lu}})\d+(?:[,.]\d+)*)
    | (?:{_LINK}|\b\w+ed\ (?:by|in)\ \K)(?<name>{NAME})
    | ^(?<holder>{NAME})(?=\ is\ the\ (?:\p{{Ll}}+\ ){{1,3}}of\ \p{{Lu}})
    | {_LINK}(?<thing>(?!not\b)\p{{Ll}}+(?:\ \p{{Ll}}+)?)(?=\.?$)
    | [是为](?<thing>\p{{Han}}{{1,6}})(?=。?$)""",
    regex.VERBOSE,
)
_CLAUSE_END = regex.compile(r"[,;:(，；]\s?(?!\d)|\b(?:and|but|while|whereas)\b")
_VAGUE = regex.compile(
    r"\b(?:around|approximately|roughly|some|only|just|nearly|now|currently|stands)\b|[是为有约于的]"
)


class Slot(NamedTuple):
    attribute: Keys  # the words next to the value
    kind: str
    value: Keys


@lru_cache(maxsize=4096)
def slots(sentence: str, subject: Keys) -> tuple[Slot, ...]:
    """`subject` is left out of attributes, so that "the mayor of Eskholm is" and "the mayor is" read alike."""

    def attribute(text: str) -> list[str]:
        found = [key for key in keys(_VAGUE.sub(" ", text)) if len(key) > 1]
        # In "the CEO of Acme", the attribute is written like a name too.
        return [key for key in found if key not in subject] or found[:-1]

    found = []
    for match in _VALUE.finditer(sentence):
        kind = str(match.lastgroup)
        before = attribute(_CLAUSE_END.split(sentence[: match.start()])[-1])
        after = attribute(_CLAUSE_END.split(sentence[match.end() :])[0]) if kind == "number" else []
        if kind == "holder":  # "Ida Brenn is the mayor of Eskholm"
            before, kind = attribute(sentence[match.end() :].partition(" of ")[0]), "name"
        found.append(Slot(frozenset(before[-1:] + after[:1]), kind, key_set(match[match.lastgroup]) - subject))
    return tuple(slot for slot in found if slot.attribute and slot.value)


def clashes(first: tuple[Slot, ...], second: tuple[Slot, ...]) -> list[tuple[Slot, Slot]]:
    """The attributes to which two sentences give different values. None if they share a value, a date apart."""
    if any(one.kind == other.kind != "year" and one.value == other.value for one in first for other in second):
        return []
    return [
        (one, other)
        for one, other in product(first, second)
        if one.kind == other.kind and _nested(one.attribute, other.attribute) and not _nested(one.value, other.value)
    ]


def _nested(first: Keys, second: Keys) -> bool:
    return first <= second or second <= first
