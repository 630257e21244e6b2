"""Tokens, in the form in which two wordings of one fact are compared, and which of a reference's an answer holds."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import dropwhile, pairwise, product, takewhile

import regex

from judgelab.graders.metrics.reference import unglued
from judgelab.text.numbers import find_numbers, plain
from judgelab.text.words import STOP_WORDS, UNSPACED, lazy_pattern, terms

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
YEARS = range(1000, 2100)
# Names must be spelt more alike than other words: Austria is not Australia, nor Iceland Ireland.
LIKE_WORD = 0.8
LIKE_NAME = 0.88

_NEGATIONS = frozenset({"not", "never", "neither", "nor", "nicht"})
_NEGATIVES = _NEGATIONS | {"no", "不", "没", "非"}
_PARTICIPLE = lazy_pattern(r"\p{Ll}+(?:ed|en)|built|born|made|held|won|found")
_ADJECTIVE_ENDINGS = ("n", "an", "ian", "es", "ish", "i")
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
    (lazy_pattern(pattern), replacement)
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
_WORD = lazy_pattern(rf"([{UNSPACED}]+)|(?:(?![{UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}])+(?:\+\+|#)?")


@dataclass(frozen=True, slots=True)
class Token:
    key: str  # a stem, or a number in digits
    word: str
    value: Decimal | None = None
    is_name: bool = False
    is_stop: bool = False
    is_unspaced: bool = False
    follows: bool = True  # no punctuation separates it from the previous token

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
        position = number.end + 1 if regex.match(r"s\b", text, pos=number.end) else number.end  # as in "1980s"
        written = text[number.start : position]
        found.append(Token(plain(number.value), written, number.value, follows=_joins(before[-2:])))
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
        if run := match[1]:  # each character, and each pair of characters
            pieces = [run[start:end] for start in range(len(run)) for end in (start + 1, start + 2) if end <= len(run)]
            found.append(Token(pieces[0], pieces[0], is_unspaced=True, follows=_joins(gap)))
            found += [Token(piece, piece, is_unspaced=True) for piece in pieces[1:]]
        else:
            found.append(_token(match[0], after_initial or (bool(gap) and _joins(gap))))
        position = match.end()
    return found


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


def held(wanted: Tokens, said: Tokens, *, dates: bool) -> set[Token]:
    """The wanted tokens that were said, in any spelling, joined or apart, in full or as initials."""
    acronyms = {token.word for token in said if token.word.isupper()}
    names = [name for name in _names(said) if len(name) > 1]
    forms = {form for token in content_tokens(said) for form in (token.key, token.word.casefold())}
    forms |= {_joined(pair) for pair in pairwise(said)} | {_initials(name).casefold() for name in names}
    similar, first_names = defaultdict(set), defaultdict(set)
    for token in content_tokens(said):
        similar[_beginning(token)].add(token)
    for name in names:
        first_names[name[-1].key].add(name[0])
    found = {
        token
        for token in set(wanted)
        if token.key in forms
        or token.word.casefold() in forms
        or any(_alike(token, other, dates) for other in similar[_beginning(token)])
    }
    found.update(*(pair for pair in pairwise(wanted) if _joined(pair) in forms))
    for name in set(_names(wanted)):
        is_named = any(_same_first_name(name[0], other) for other in first_names[name[-1].key])
        if len(name) > 1 and (is_named or _initials(name) in acronyms):
            found.update(name)
    return found


def affirmed(said: Tokens, asked: set[str]) -> Tokens:
    """Without what the answer denies: "not Ida Brenn", and all of "Ida Brenn is not the mayor"."""
    kept: list[Token] = []
    for clause in _runs(said, lambda _, token: token.follows and token.word not in ("but", "and")):
        place = next((place for place, token in enumerate(clause) if token.word.casefold() in _NEGATIONS), None)
        if place is None or "until" in token_keys(clause):
            kept += clause
        elif rest := tuple(dropwhile(lambda token: token.is_stop or token.key in asked, clause[place + 1 :])):
            # A participle only leads to the phrase that is denied: "not built in 1655" denies the year.
            if _PARTICIPLE.fullmatch(rest[0].word) and len(rest) > 1 and rest[1].is_stop:
                rest = tuple(dropwhile(lambda token: token.is_stop, rest[1:]))
            kept += [*clause[:place], *dropwhile(lambda token: not token.is_stop, rest)]
    return tuple(kept)


def is_negative(found: Tokens) -> bool:
    return any(token.word.casefold() in _NEGATIVES for token in found)


def without_rival_names(reference: Tokens, said: Tokens, asked: set[str]) -> tuple[Tokens, list[Tokens]]:
    """Set apart the names that share a part with the reference's and differ in another: Olav Brenn for Ida Brenn."""
    kept: list[Token] = []
    rivals = []
    wanted = [(name, token_keys(name)) for name in set(_names(reference))]
    for run in _runs(said, _continues_name):
        own = token_keys(run) if run[0].is_name else set()
        clashes = [_clash(name, run, asked) for name, parts in wanted if parts & own]
        if clashes and all(clashes):
            rivals.append(run)
        else:
            kept += run
    return tuple(kept), rivals


def has_rival_date(reference: Tokens, said: Tokens) -> bool:
    """Whether the answer gives another day or month. To say less, as 2018 does for 3 March 2018, is no rival."""
    same_year = [(right, date) for right, date in product(_dates(reference), _dates(said)) if _agree(right[0], date[0])]
    return bool(same_year) and not any(all(map(_agree, right, date)) for right, date in same_year)


def _beginning(token: Token) -> str:
    """Only tokens that begin alike are compared, which keeps long texts quick."""
    return token.key[:2] if token.value is None else "0"


def _joined(found: Tokens) -> str:
    return "".join(token.word for token in found).casefold()


def _initials(name: Tokens) -> str:
    return "".join(token.word[0] for token in name)


def _runs(found: Tokens, continues: Callable[[Token, Token], bool]) -> list[Tokens]:
    starts = [place for place in range(len(found)) if place == 0 or not continues(found[place - 1], found[place])]
    return [found[start:end] for start, end in pairwise([*starts, len(found)])]


def _continues_name(last: Token, token: Token) -> bool:
    return last.is_name and token.is_name and token.follows


def _names(found: Tokens) -> list[Tokens]:
    return [run for run in _runs(found, _continues_name) if run[0].is_name]


def _same_first_name(first: Token, second: Token) -> bool:
    """Beside a name that agrees, initials, a short form or a like spelling will do."""
    short, long = sorted((first.word, second.word), key=len)
    if short.isupper() and len(short) <= 3:
        return short[0] == long[0]
    stem = short[:3] if len(long) > len(short) == 4 and short.endswith("e") else short  # Kate, Dave
    return long.casefold().startswith(stem.casefold()) or SequenceMatcher(None, short, long).ratio() >= LIKE_WORD


def _clash(right: Tokens, name: Tokens, asked: set[str]) -> bool:
    """Whether, on one side of the words that they share, each has a word of its own."""
    shared = token_keys(right) & token_keys(name)
    if {right[0].key, right[-1].key} <= shared:
        return False
    for step in (1, -1):
        ours = [token for token in _before(right[::step], shared) if step < 0 or not token.is_generic]
        theirs = [token for token in _before(name[::step], shared) if token.key not in asked and not token.is_generic]
        if ours and theirs and not any(_same_first_name(first, second) for first in ours for second in theirs):
            return True
    return False


def _before(name: Tokens, shared: set[str]) -> Iterator[Token]:
    return takewhile(lambda token: token.key not in shared, name)


def _dates(found: Tokens) -> Iterator[tuple[object, ...]]:
    """The year, month and day around each month that is named; None for a part that is left out."""
    found = content_tokens(found)
    for place, token in enumerate(found):
        if token.is_month:
            years = (near.year for near in found[place + 1 : place + 3] if near.year)
            days = (near.value for near in found[max(place - 1, 0) : place + 2] if near.value and near.value <= 31)
            yield next(years, None), token.key, next(days, None)


def _agree(one: object, other: object) -> bool:
    return one is None or other is None or one == other


def _alike(wanted: Token, said: Token, dates: bool) -> bool:
    if wanted.value is not None and said.value is not None:
        return _same_time(wanted, said) if dates else _same_rounded(wanted.value, said.value)
    short, long = sorted((wanted.key, said.key), key=len)
    if len(short) < 4 or not (short + long).isalpha():
        return False
    if long.startswith(short):
        return not wanted.is_name or long.removeprefix(short) in _ADJECTIVE_ENDINGS
    matcher, needed = SequenceMatcher(None, short, long), LIKE_NAME if wanted.is_name else LIKE_WORD
    return matcher.quick_ratio() >= needed and matcher.ratio() >= needed


def _same_time(wanted: Token, said: Token) -> bool:
    """A year lies in its decade: 1984 will do for "the 1980s"."""
    if wanted.year is None or said.year is None:
        return False
    return wanted.year <= said.year < wanted.year + (10 if wanted.word.endswith("0s") else 1)


def _same_rounded(wanted: Decimal, said: Decimal) -> bool:
    """Whether one is the other with fewer decimals, and within a hundredth of it."""
    places = min(-int(value.normalize().as_tuple().exponent) for value in (wanted, said))
    return abs(wanted - said) <= min(Decimal(10) ** -max(places, 0) / 2, abs(wanted) / 100)
