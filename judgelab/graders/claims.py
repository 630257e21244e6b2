"""An answer as claims: sentences that need a check, each worded so that it can be read alone."""

from dataclasses import dataclass

import regex

from judgelab.graders.base import Record
from judgelab.text import sentence_spans, terms, words

SHORT_ANSWER_WORDS = 6

_MARKUP = regex.compile(
    r"""^(?:[-*•>]|\#{1,6}|\d{1,3}[.)])\s+ | [*`]+ | __ | \]\([^()\s]*\) | \[(?=[^\[\]]*\]\()
    | \s?[\[【]\^?\d{1,3}(?:[,–-]\s?\d{1,3})*[\]】]
    | \s?[(\[](?:see\ |from\ )?(?:passage|source|doc(?:ument)?|context)s?[\s:\#]*\d[^()\[\]]{0,40}[)\]]""",
    regex.VERBOSE | regex.IGNORECASE,
)
_PLEASANTRY = regex.compile(
    r"""(?:(?:that(?:'s|\ is)\ an?\ |what\ an?\ )?(?:great|good|excellent|interesting)\ question
    | sure|certainly|of\ course|hello|hi|thanks|thank\ you|(?:i\ )?hope\ (?:that|this|it)\ helps)\W*""",
    regex.VERBOSE | regex.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Claim:
    """`text` reads alone; `start` and `end` are the offsets of its sentence in the answer."""

    text: str
    start: int
    end: int


def split_claims(record: Record) -> list[Claim]:
    found = []
    for start, end in sentence_spans(record.answer):
        text = " ".join(_MARKUP.sub("", record.answer[start:end]).split())
        if terms(text) and not _PLEASANTRY.fullmatch(text):
            found.append(Claim(text, start, end))
    if len(found) == 1 and len(words(found[0].text)) <= SHORT_ANSWER_WORDS and record.question not in found[0].text:
        return [Claim(f"{record.question} {found[0].text}", found[0].start, found[0].end)]
    return found
