"""Sentences, words and search terms, for spaced and unspaced scripts alike."""

import unicodedata
from functools import lru_cache
from typing import Any, cast

import regex
import Stemmer

Span = tuple[int, int]

STOP_WORDS = frozenset(
    """a about an and are as at be been being but by can could did do does for from had has have he her his how i if in
    into is it its me my of on or our s she so such than that the their them then there these they this those to was we
    were what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_CHARACTER = rf"[[{UNSPACED}]&&\p{{L}}]\p{{M}}*"
_SPACED_WORD = rf"(?:[[\p{{L}}\p{{N}}\p{{M}}]--[[{UNSPACED}]&&\p{{L}}]]|(?<=\d)[.,](?=\d))+"
_WORD = regex.compile(rf"{_CHARACTER}|{_SPACED_WORD}", regex.V1)
_RUN = regex.compile(rf"({_CHARACTER})+|{_SPACED_WORD}", regex.V1)

_TITLE = "Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Rev|Gov|Sen|Rep|Col|Lt|Sgt|Capt"
_ABBREVIATION = rf"\b(?:\p{{Lu}}|{_TITLE}|No(?=\.\s*\d)|Fig|Vol|vs?|al|ca?|approx|e\.g|i\.e)"
_CLOSERS = r"""["'”’»)\]」』）*]*"""
_SENTENCE_END = regex.compile(
    rf"""(?:[!?]|\.(?<!{_ABBREVIATION}\.|^[ \t]{{0,8}}\d{{1,3}}\.)){_CLOSERS}(?:\[\d+\])*(?=\s++(?!\p{{Ll}}))
    | [。！？।؟]++{_CLOSERS}
    | \n[ \t\r]*\n
    | \n(?=[ \t]*+(?:[-*•|]|\#{{1,6}}|\d{{1,3}}[.)])\s)
    | ^\#{{1,6}}\s.*""",
    regex.VERBOSE | regex.MULTILINE,
)
_STEMMER = Stemmer.Stemmer("english", 0)


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, getattr(regex.compile(*self._source), name))
        return getattr(self, name)


def lazy_pattern(pattern: str, flags: int = 0) -> regex.Pattern[str]:
    """Compiled on first use. Compiling all of our patterns would add 0.1 s to every process."""
    return cast(regex.Pattern[str], _LazyPattern(pattern, flags))


def sentence_spans(text: str) -> list[Span]:
    """Where each sentence, heading or list item lies. Text with no final stop is a sentence too."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    spans = (trimmed(text, start, end) for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [(start, end) for start, end in spans if start < end]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def trimmed(text: str, start: int, end: int) -> Span:
    """The span without the white space at its edges."""
    piece = text[start:end]
    return start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())


def fold(text: str) -> str:
    """Remove differences of case and width."""
    return unicodedata.normalize("NFKC", text).casefold()


def word_spans(text: str) -> list[Span]:
    return [match.span() for match in _WORD.finditer(text)]


def words(text: str) -> list[str]:
    """Folded words. In unspaced scripts each character counts as one."""
    found: list[str] = _WORD.findall(fold(text))
    return found


def spaced_words(text: str) -> str:
    """The words with one space around each, so that `in` finds a phrase as whole words."""
    return f" {' '.join(words(text))} "


@lru_cache(maxsize=4096)
def term_set(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def terms(text: str) -> list[str]:
    """What a search matches on: stems of content words, and in unspaced scripts each character and each pair."""
    return [term for token in text.split() for term in _token_terms(token)]


@lru_cache(maxsize=200_000)
def _token_terms(token: str) -> tuple[str, ...]:
    found: list[str] = []
    for run in _RUN.finditer(fold(token)):
        if characters := run.captures(1):
            found += [*characters, *map(str.__add__, characters, characters[1:])]
        elif run[0] not in STOP_WORDS:
            found.append(_STEMMER.stemWord(run[0]))
    return tuple(found)
