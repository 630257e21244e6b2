"""Which words of a reference an answer holds, and where it denies them or holds a rival in their place."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import dropwhile, pairwise, takewhile
from typing import TypeVar

import regex

from judgelab.graders.tokens import Token, Tokens, content_tokens, token_keys

T = TypeVar("T")

# Names must be spelt more alike than other words: Austria is not Australia, nor Iceland Ireland.
LIKE_WORD = 0.8
LIKE_NAME = 0.88

_NEGATIONS = frozenset({"not", "never", "neither", "nor", "nicht"})
_NEGATIVES = _NEGATIONS | {"no", "不", "没", "非"}
_PARTICIPLE = regex.compile(r"\p{Ll}+(?:ed|en)|built|born|made|held|won|found")
_ADJECTIVE_ENDINGS = ("n", "an", "ian", "es", "ish", "i")


def held(wanted: Tokens, said: Tokens, *, dates: bool) -> set[Token]:
    """The wanted tokens that were said, in any spelling, joined or apart, in full or as initials."""
    acronyms = {token.word for token in said if token.word.isupper()}
    names = [name for name in _names(said) if len(name) > 1]
    forms = {form for token in content_tokens(said) for form in (token.key, token.word.casefold())}
    forms |= {_joined(pair) for pair in pairwise(said)} | {_initials(name).casefold() for name in names}
    similar = _grouped(content_tokens(said), _beginning)
    found = {
        token
        for token in set(wanted)
        if token.key in forms
        or token.word.casefold() in forms
        or any(_alike(token, other, dates) for other in similar[_beginning(token)])
    }
    found.update(*(pair for pair in pairwise(wanted) if _joined(pair) in forms))
    namesakes = _grouped(names, lambda name: name[-1].key)
    for name in set(_names(wanted)):
        is_named = any(_same_first_name(name[0], other[0]) for other in namesakes[name[-1].key])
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
            kept += clause[:place] + _after_first_phrase(rest)
    return tuple(kept)


def _after_first_phrase(found: Tokens) -> Tokens:
    """A participle only leads to the phrase: "not built in 1655" denies the year."""
    if _PARTICIPLE.fullmatch(found[0].word) and len(found) > 1 and found[1].is_stop:
        found = tuple(dropwhile(lambda token: token.is_stop, found[1:]))
    return tuple(dropwhile(lambda token: not token.is_stop, found))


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
    pairs = [(right, date) for right in _dates(reference) for date in _dates(said)]
    same_year = [(right, date) for right, date in pairs if _agree(right[:1], date[:1])]
    return bool(same_year) and not any(_agree(right, date) for right, date in same_year)


def _grouped(items: Iterable[T], key: Callable[[T], str]) -> defaultdict[str, set[T]]:
    groups = defaultdict(set)
    for item in items:
        groups[key(item)].add(item)
    return groups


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


def _dates(found: Tokens) -> Iterator[tuple[object, object, object]]:
    """The year, month and day around each month that is named; None for a part that is left out."""
    found = content_tokens(found)
    for place, token in enumerate(found):
        if token.is_month:
            years = (near.year for near in found[place + 1 : place + 3] if near.year)
            days = (near.value for near in found[max(place - 1, 0) : place + 2] if near.value and near.value <= 31)
            yield next(years, None), token.key, next(days, None)


def _agree(first: tuple[object, ...], second: tuple[object, ...]) -> bool:
    return all(one is None or other is None or one == other for one, other in zip(first, second, strict=True))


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
