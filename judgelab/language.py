"""Whether an English-only model can read a text."""

import regex

from judgelab.text import STOP_WORDS, words

_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_OTHER_FUNCTION_WORDS = frozenset(
    """le la les des du est et une que qui dans pour el los las del es y en por una con der die das ist und ein eine
    nicht von mit il di che è della não uma em os het een van de och är att på się jest nie ve bir yang dan và của
    """.split()  # noqa: SIM905
)


def is_english(text: str) -> bool:
    """False when a fifth of the words are in another script, or other languages' function words outnumber English."""
    found = words(text[:5000])
    other_script = sum(bool(_OTHER_SCRIPT.match(word)) for word in found)
    other = sum(word in _OTHER_FUNCTION_WORDS for word in found)
    return 5 * other_script <= len(found) and (other < 2 or other <= sum(word in STOP_WORDS for word in found))
