"""Whether an answer declines to answer.

It does when one of its clauses declines, and all the others are asides: an apology, a remark on what the sources do
cover, advice on where to look, or a question back. So an answer that hedges and then answers is no abstention.
"""

from functools import lru_cache

import regex

from judgelab.abstention_phrases import ASIDES, DECLINES, TURNS
from judgelab.text import fold, sentences, words

_DECLINE, _ASIDE, _TURN = (regex.compile("|".join(phrases), regex.VERBOSE) for phrases in (DECLINES, ASIDES, TURNS))
_CONCESSION = regex.compile(r"^(?:while|(?:al)?though|even though) ([^,]+),")
_QUOTATION = regex.compile(r'(?<=\w.{0,3})["“][^"“”]{1,120}["”]|["“][^"“”]{1,120}["”](?=.{0,3}\w)')
_SPELT_OUT = {
    "’": "'",
    "*": "",
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "n't": " not",
    "dont ": "do not ",
    "i'm": "i am",
    "i've": "i have",
    "it's": "it is",
    "that's": "that is",
    "there's": "there is",
}


@lru_cache(maxsize=100_000)
def is_abstention(answer: str) -> bool:
    """True for an empty answer, and for one that says it cannot answer and offers no answer after all."""
    declined = False
    for sentence in sentences(answer):
        for clause in _clauses(sentence):
            if _DECLINE.search(clause):
                declined = True
            elif not _ASIDE.search(clause):
                return False
    return declined or not answer.strip().strip(".…")


def _clauses(sentence: str) -> list[str]:
    text = fold(sentence)
    for short, full in _SPELT_OUT.items():
        text = text.replace(short, full)
    # A quotation inside a sentence is a title or the question, not the model's own voice.
    text = _CONCESSION.sub(r"\1;", _QUOTATION.sub("it", text))
    return [" ".join(clause.split()).strip(' ,"“”[]<>') for clause in _TURN.split(text) if words(clause)]
