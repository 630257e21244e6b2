"""Whether an English-only model can read a text."""

from collections.abc import Sequence
from functools import lru_cache

import regex

from judgelab.text.words import STOP_WORDS

CHARACTERS_READ = 5000

_WORD = regex.compile(r"[\p{Latin}\p{M}\d]+|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{L}\p{M}]+")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_OTHER_FUNCTION_WORDS = frozenset(
    """le la les des du est et une que qui dans pour sont au aux sur quel quelle el los las del es y en por una con
    fue se su der die das ist und ein eine nicht von mit wer wie im auf sind wurde il di che della chi uma em os um foi
    quem het een van de zijn niet och att er og av jest nie jak ve bir yang dan itu adalah oli ja je na
    """.split()  # noqa: SIM905
)
# These are everyday words of other languages too, so they are no sign of English.
_ENGLISH_FUNCTION_WORDS = STOP_WORDS - {"a", "an", "as", "do", "i", "is", "me", "on", "s", "so", "to"}


@lru_cache(maxsize=4096)
def is_english(text: str) -> bool:
    """False when a fifth of the words are in another script, or the signs of other languages outnumber English ones.

    A sign is a function word or an accent. Capitalised words give none after the first: "Los Angeles" is English.
    """
    found = _WORD.findall(text[:CHARACTERS_READ])
    if 5 * sum(bool(_OTHER_SCRIPT.match(word)) for word in found) > len(found):
        return False
    common = [word.lower() for word in found[:1]] + [word for word in found[1:] if word.islower()]
    other = sum(word in _OTHER_FUNCTION_WORDS or not word.isascii() for word in common)
    return other < 2 or other <= sum(word.lower() in _ENGLISH_FUNCTION_WORDS for word in found)


def mostly_english(*collections: Sequence[str]) -> bool:
    """Whether, in an even sample of each collection, at most one text in twenty is not English."""
    samples = [texts[:: len(texts) // 200 + 1] for texts in collections]
    return all(20 * sum(not is_english(text) for text in sample) <= len(sample) for sample in samples)
