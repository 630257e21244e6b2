"""What a sentence mentions: its keys (terms, with each number in one spelling), its names and its values."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex

from judgelab.text.numbers import SMALL_NUMBERS, TENS
from judgelab.text.words import STOP_WORDS, UNSPACED, lazy_pattern, terms

Keys = frozenset[str]

_DIGITS = {stem: str(value) for value, stem in enumerate(terms(" ".join([*SMALL_NUMBERS[2:], TENS[0]])), start=2)}
_NUMBER_OR_UNIT = lazy_pattern(r"\d[\d.,]*|\D+")
_PADDING = lazy_pattern(r",(?=\d{3}\b)|\.0+$|^0+(?=\d)")
_ACCENT = lazy_pattern(r"(?<=\p{Latin})\p{M}+")
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "s")

_CAPITALISED = r"\p{Lu}[\p{L}\p{M}\d]*(?:-\p{L}+)*"
NAME = rf"\b{_CAPITALISED}(?:[ ]{_CAPITALISED})*"
_NAME = lazy_pattern(NAME)
# Any word is capitalised at the start of a sentence, so there only a verb or a possessive after it marks a name.
_SUBJECT_FOLLOWS = lazy_pattern(
    r"['’]s\b|(?: also| \w+ly)? (?:is|had|and|\w+ed|(?!(?:this|its|as|his|your)\b)\w+s)\b|\W*$"
)
_OPENS_SENTENCE = lazy_pattern(r"(?r)(?:^|[.!?:\n])[^\w,]*\Z")
_OPENING_NAME = lazy_pattern(
    rf"(?:(?:In|By|As of) \d{{4}},? )?(?:[Tt]he (?:\p{{Ll}}+ ){{1,3}}of )?(?:[Tt]he )?({NAME})"
)
_OPENING_CHARACTERS = lazy_pattern(r"(?:\d{4}年，?)?+(?![他她它其该这那])(\p{Han}{2})")
_NEGATION = lazy_pattern(r"\b(?:no|not|never|cannot|neither|nor)\b(?! (?:only|just|\d))|n['’]t\b|[不没沒未]", regex.I)
_UNSPACED = lazy_pattern(f"[{UNSPACED}]")
_LINK = r"\b(?:is|was|are|were)\ (?:(?:the|an?|now|currently|still)\ )*"
_VALUE = lazy_pattern(
    rf"""(?<year>(?<![\d,.$€£])(?:1\d|20)\d\d(?![\d%]|[,.]\d))
    | (?<number>(?<![\p{{Latin}}\d])(?!^\d\d?\ +\p{{Lu}})\d+(?:[,.]\d+)*)
    | (?:{_LINK}|\b\w+ed\ (?:by|in)\ \K)(?<name>{NAME})
    | ^(?<holder>{NAME})(?=\ is\ the\ (?:\p{{Ll}}+\ ){{1,3}}of\ \p{{Lu}})
    | {_LINK}(?<thing>(?!not\b)\p{{Ll}}+(?:\ \p{{Ll}}+)?)(?=\.?$)
    | [是为](?<thing>\p{{Han}}{{1,6}})(?=。?$)""",
    regex.VERBOSE,
)
_CLAUSE_END = lazy_pattern(r"[,;:(，；]\s?(?!\d)|\b(?:and|but|while|whereas)\b")
_VAGUE = lazy_pattern(r"\b(?:around|approximately|roughly|some|only|just|nearly|now|currently|stands)\b|[是为有约于的]")
# Words that join or hedge facts, and are no facts themselves.
_GLUE = frozenset(
    terms(
        """also too however therefore although despite while due including various both well like overall other
        additional some all many several may might should just very really currently approximately around according
        article passage document context mentioned states yes t 是 的 了 在 也 这 个 该"""
    )
)
NEGATORS = frozenset(
    terms("no not never cannot neither nor isn wasn aren weren doesn didn don hasn haven won 不 没 沒 未")
)
_NO_NAMES = STOP_WORDS | frozenset(
    """after all also although any before both during each however many most no not once one only other since some
    yes while""".split()  # noqa: SIM905
)


def keys(text: str) -> list[str]:
    """The terms of a text, in order. "4,200" is "4200", "four" is "4", "5km" is two, and accents are dropped."""
    return [key for token in text.split() for key in _token_keys(token)]


@lru_cache(maxsize=4096)
def key_set(text: str) -> Keys:
    return frozenset(keys(text))


@lru_cache(maxsize=200_000)
def _token_keys(token: str) -> tuple[str, ...]:
    found = []
    for term in terms(token if token.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", token))):
        if is_number(term):
            pieces = _NUMBER_OR_UNIT.findall(term)
            found += [_PADDING.sub("", piece) for piece in pieces if piece not in _ORDINAL_ENDINGS]
        else:
            found.append(_DIGITS.get(term, term))
    return tuple(found)


def fact_keys(text: str) -> Keys:
    """The keys that carry facts. Pairs of characters are left out, or each character would count three times."""
    found = key_set(text) - _GLUE
    return found if text.isascii() else frozenset(key for key in found if len(key) == 1 or not _UNSPACED.match(key))


def is_character(key: str) -> bool:
    return not key.isascii() and len(key) == 1 and bool(_UNSPACED.match(key))


def is_number(key: str) -> bool:
    return key[0].isdigit()


@lru_cache(maxsize=4096)
def names(text: str) -> tuple[str, ...]:
    """Runs of capitalised words, as written. Scripts without capitals have none."""
    found = []
    for match in _NAME.finditer(text):
        kept = [word for word in match[0].split() if word.lower() not in _NO_NAMES]
        alone = " " not in match[0] and _OPENS_SENTENCE.match(text, 0, match.start())
        if kept and (not alone or _SUBJECT_FOLLOWS.match(text, match.end())):
            found.append(" ".join(kept))
    return tuple(found)


@lru_cache(maxsize=4096)
def name_keys(text: str) -> frozenset[Keys]:
    return frozenset(filter(None, map(key_set, names(text))))


@lru_cache(maxsize=4096)
def subject(sentence: str) -> str:
    """The name that opens the sentence, after any "In 2009" or "The mayor of"; in Chinese, its first two characters."""
    if topic := _OPENING_CHARACTERS.match(sentence):
        return str(topic[1])
    opening = _OPENING_NAME.match(sentence)
    return opening[1] if opening and opening[1] in names(sentence) else ""


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def stated_values(sentence: str) -> Iterator[Keys]:
    """The values that it gives to attributes: "a population of 3,100", "the mayor is Ida Brenn"."""
    for match in _VALUE.finditer(sentence):
        kind, before, after = match.lastgroup, sentence[: match.start()], sentence[match.end() :]
        if kind == "holder":  # "Ida Brenn is the mayor of Eskholm"
            attribute = [after.partition(" of ")[0]]
        else:
            attribute = [_CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0] if kind == "number" else ""]
        if any(len(key) > 1 for text in attribute for key in keys(_VAGUE.sub(" ", text))):
            yield key_set(match[kind])
