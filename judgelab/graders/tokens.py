"""The words of an answer, in the form in which two wordings of one fact are compared."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

import regex

from judgelab.graders.metrics.reference import unglued
from judgelab.text.numbers import find_numbers, plain
from judgelab.text.words import STOP_WORDS, UNSPACED, terms

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
YEARS = range(1000, 2100)

_MONTH_KEYS = frozenset(terms(" ".join(MONTHS)))
# Titles and kinds of thing: part of many a name, and never enough to tell which.
_GENERIC_KEYS = frozenset(
    terms(
        """president king queen prince princess emperor lord lady general captain saint pope judge justice senator mayor
        minister prime governor professor coach actor actress singer director mount lake river sea ocean island city
        county state empire dynasty university college school company party church street"""
    )
)
_STOP_WORDS = STOP_WORDS | frozenset(
    """around approximately roughly almost nearly circa also just very both mr mrs ms dr sir jr sr
    de la le el der die das von van und et""".split()  # noqa: SIM905
)
_FULL_FORMS = {month[:3]: month for month in MONTHS} | dict(
    pair.split("=")
    for pair in """sept=september st=saint mt=mount ce=ad bce=bc km=kilometre kilometer=kilometre kilometers=kilometre
    meter=metre meters=metre kg=kilogram ft=feet foot=feet lb=pound lbs=pound ltd=limited""".split()  # noqa: SIM905
)
_ROMAN = {
    f"{'X' * tens}{unit}": str(10 * tens + value)
    for tens in range(3)
    for value, unit in enumerate(["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X"], 1)
}
_UNACCENTED = str.maketrans({"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "æ": "ae", "Æ": "Ae", "ı": "i"})
_REWRITES = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\p{Latin})\p{M}+|\[\d+\]|[*_]", ""),
        (r"\b(?:\p{L}\.){2,}|\b(?:\p{Lu}\. ){1,3}\p{Lu}\.", lambda letters: regex.sub(r"[. ]", "", letters[0])),
        (r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b", lambda date: f"{date[3]} {MONTHS[int(date[2]) - 1]} {date[1]}"),
        (r"\b((1\d|20)\d\d) ?[-–/] ?(\d\d)\b(?![-/])", r"\1-\2\3"),
        (r"(?<=\p{Lu}\p{Ll}+ )[IVX]{1,5}\b(?!\. \p{Lu}|['’])", lambda numeral: _ROMAN.get(numeral[0], numeral[0])),
        (r"n['’]t\b|(?<=\bcan)not\b|(?<!而)不是|并非", " not "),
        (r"['’]s\b|\bnot only\b|[的了是在和与及于市省县个名位约]", " "),
        (r"(?<=\d)%", " percent"),
        (r"\bUSA\b", "US"),
    ]
]
_WORD = regex.compile(rf"([{UNSPACED}]+)|(?:(?![{UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}])+(?:\+\+|#)?")


@dataclass(frozen=True, slots=True)
class Token:
    key: str  # a stem, or a number in digits
    word: str
    value: Decimal | None = None
    is_name: bool = False
    is_stop: bool = False
    is_unspaced: bool = False
    follows: bool = True  # no punctuation parts it from the token before

    @property
    def is_month(self) -> bool:
        return self.key in _MONTH_KEYS

    @property
    def is_generic(self) -> bool:
        return self.key in _GENERIC_KEYS

    @property
    def year(self) -> int | None:
        """The year that it begins with, if it is a date. Any more digits are then a footnote's."""
        return int(self.word[:4]) if self.word[:4].isdecimal() and int(self.word[:4]) in YEARS else None


Tokens = tuple[Token, ...]


@lru_cache(maxsize=8192)
def tokens(text: str) -> Tokens:
    text = unicodedata.normalize("NFKD", text).translate(_UNACCENTED)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = unglued(unicodedata.normalize("NFC", text))
    found: list[Token] = []
    position = 0
    for number in find_numbers(text):
        before = text[position : number.start]
        found += _word_tokens(before)
        written = text[number.start : number.end]
        is_decade = regex.match(r"s\b", text, pos=number.end) is not None
        found.append(Token(plain(number.value), written + "s" * is_decade, number.value, follows=_joins(before[-2:])))
        position = number.end + is_decade
    return (*found, *_word_tokens(text[position:]))


def content_tokens(found: Tokens) -> Tokens:
    """Without the stop words, unless there is nothing else, as in "The Who"."""
    return tuple(token for token in found if not token.is_stop) or found


def token_keys(found: Iterable[Token]) -> set[str]:
    return {token.key for token in found}


def _word_tokens(text: str) -> list[Token]:
    found: list[Token] = []
    position = 0
    for match in _WORD.finditer(text):
        gap = text[position : match.start()]
        after_initial = gap == ". " and bool(found) and len(found[-1].word) == 1
        if match[1]:
            found += [
                Token(term, term, is_unspaced=True, follows=place > 0 or _joins(gap))
                for place, term in enumerate(_characters_and_pairs(match[1]))
            ]
        else:
            found.append(_token(match[0], after_initial or (bool(gap) and _joins(gap))))
        position = match.end()
    return found


def _characters_and_pairs(run: str) -> list[str]:
    return [run[start:end] for start in range(len(run)) for end in (start + 1, start + 2) if end <= len(run)]


def _joins(gap: str) -> bool:
    return not any(mark in gap for mark in ".,;:!?()。\n")


@lru_cache(maxsize=100_000)
def _token(word: str, follows: bool) -> Token:
    folded = word.casefold()
    is_acronym = word.isupper() and (len(word) > 1 or (follows and word != "I"))  # US, WHO, vitamin A
    is_stop = folded in _STOP_WORDS and not is_acronym
    key = next(iter(terms(_FULL_FORMS.get(folded, folded))), folded) if folded.isalpha() else folded
    is_name = word[0].isupper() and not is_stop and key not in _MONTH_KEYS
    return Token(key, word, is_name=is_name, is_stop=is_stop, follows=follows)
