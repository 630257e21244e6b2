"""An answer as claims: sentences that need a check, each worded so that it can be read alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import regex

from judgelab.graders.base import Record
from judgelab.graders.grounding.filler import asserted
from judgelab.graders.grounding.mentions import keys, names
from judgelab.graders.grounding.pronouns import resolved
from judgelab.graders.grounding.sources import short_spans
from judgelab.text import sentences, words

SHORT_ANSWER_WORDS = 6
LEAD_IN_KEYS = 5  # a heading or a list's lead-in is a claim when it adds this many keys to the question's

_YES_OR_NO = regex.compile(r"(?:yes|no|yeah|yep|nope|是的?|不是)\W*", regex.IGNORECASE)
_HEADING = regex.compile(r"#{1,6}\s.*|(?:\d+\.\s+)?\*\*[^*]+\*\*|.*[:：]\**", regex.DOTALL)
_ITEM_NUMBER = regex.compile(r"\d{1,2}[.)]")
_QUESTION_PRONOUN = regex.compile(r"\b(?:it|its|he|his|she)\b", regex.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Claim:
    """`text` reads alone; `start` and `end` are the offsets of its sentence in the answer."""

    text: str
    start: int
    end: int
    said: str = ""  # the answer's own words, before a pronoun was resolved or the question joined
    short: bool = False  # whether the question was joined


def split_claims(record: Record) -> list[Claim]:
    """One claim for each sentence that asserts something. A short answer is joined to its question."""
    found = list(_statements(record))
    # A lone heading or number is the whole answer; beside other sentences it only introduces them.
    found = [claim for claim in found if not _introduces(claim, record)] or found
    question = _standalone(record.question, record.history)
    claims: list[Claim] = []
    for claim in found:
        claims.append(replace(claim, text=resolved(claim.said, claims[-1].text if claims else question)))
    if claims and _is_short(claims[0], question, alone=len(claims) == 1):
        stop = "?" if question[-1].isalnum() else ""
        claims[0] = replace(claims[0], text=f"{question}{stop} {claims[0].said}", short=True)
    return claims


def _statements(record: Record) -> Iterator[Claim]:
    for start, end in short_spans(record.answer):
        said = asserted(record.answer[start:end])
        if words(said):
            yield Claim(said, start, end, said)


def _introduces(claim: Claim, record: Record) -> bool:
    if _YES_OR_NO.fullmatch(claim.said) or _ITEM_NUMBER.fullmatch(claim.said) or not keys(claim.said):
        return True
    is_heading = _HEADING.fullmatch(record.answer, claim.start, claim.end)
    return bool(is_heading) and len({*keys(claim.said)} - {*keys(record.question)}) < LEAD_IN_KEYS


def _is_short(claim: Claim, question: str, *, alone: bool) -> bool:
    """Whether the claim is too brief to say what it is about: it leaves out the question's names, or all its terms."""
    opens_reply = claim.start == 0 and question.endswith("?")
    longest = SHORT_ANSWER_WORDS if alone else SHORT_ANSWER_WORDS // 2 if opens_reply else 0
    if not question or len(words(claim.said)) > longest:
        return False
    stated = {*keys(claim.text)}
    return stated.isdisjoint(keys(question)) or not stated.issuperset(keys(" ".join(names(question))))


def _standalone(question: str, history: Sequence[str]) -> str:
    """The question's last sentence. If that says "it" and names nothing, the name last used in the history."""
    question = " ".join(" ".join(sentences(question)[-1:]).split())
    if history and not names(question) and (pronoun := _QUESTION_PRONOUN.search(question)):
        for turn in reversed(history):
            if named := names(turn):
                name = {"its": "{}'s", "his": "{}'s"}.get(pronoun[0].lower(), "{}").format(named[0])
                return question[: pronoun.start()] + name + question[pronoun.end() :]
    return question
