"""An answer as claims that can each be read alone, and how their scores become the answer's score."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import regex

from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.grounding.mentions import NAME, keys, names
from judgelab.graders.grounding.sources import short_spans
from judgelab.graders.settings import GroundingSettings
from judgelab.text.abstention import is_abstention
from judgelab.text.words import lazy_pattern, sentences, words

_FLAGS = regex.VERBOSE | regex.IGNORECASE
_SOURCE = r"(?:passage|source|doc(?:ument)?|context|article|text|excerpt|snippet|information)s?"
_NUMBERS = r"(?:[\ :\#]*\d{1,2}(?:(?:,\ |,?\ and\ |\ &\ )(?:passage\ )?\d{1,2})*\b)"
_THE_SOURCES = rf"""(?:(?:the|these|this|both|all)\ (?:(?:given|provided|retrieved|above
    |first|second|third|three|news)\ )?{_SOURCE}\b
    (?:\ (?:provided|given|above))?(?:\ in\ the\ (?:\w+\ )?{_SOURCE}\b)?{_NUMBERS}?|{_SOURCE}{_NUMBERS})"""
_MARKUP = lazy_pattern(
    rf"""^(?:(?:[-*•>]|\#{{1,6}}|(?:step\ )?\d{{1,2}}[.)]|step\ \d{{1,2}}:)\s+)+ | [*`|]+ | __
    | \]\([^()\s]*\) | \[(?=[^\[\]]{{1,200}}\]\()
    | \s?[\[【]\^?\d{{1,3}}(?:[,–-]\s?\d{{1,3}})*[\]】]
    | \s?[(\[]\ ?(?:[\w:]+\ ){{0,3}}{_SOURCE}(?:[\s_\#]*\d|:)[^()\[\]]{{0,60}}[)\]]""",
    _FLAGS,
)
_ATTRIBUTION = lazy_pattern(
    rf"""(?:,\ )?\b(?:based\ on|according\ to|as\ (?:\w+ed|shown|per)\ (?:in|by)|as\ per)
        \ {_THE_SOURCES}(?:,(?=\ )|(?=\W*$))
    | ^(?:in|from)\ {_THE_SOURCES},
    | ^{_THE_SOURCES}(?::|\ (?:also\ )?(?:state|say|mention|note|suggest|indicate|explain|report|show)s?\ that\b)
    | 根据(?:提供的|上述|以上)?(?:文档|资料|信息|上下文|材料)[，,]""",
    _FLAGS,
)
_OPENER = lazy_pattern(
    r"""^\W*?(?:(?:(?:yes|no|yeah?|yep|sure|well|oh|ok(?:ay)?|certainly|of\ course|great\ question|however
        |therefore|thus|also|additionally|furthermore|moreover|finally|overall|unfortunately
        |in\ (?:summary|conclusion|short|addition)|for\ (?:example|instance))\ ?,
    | no\.(?=\ \D) | (?:please\ )?note\ that | it(?:['’]s|\ is)\ (?:also\ )?(?:important\ to\ note|worth\ noting)\ that
    | (?:short\ |final\ )?answer: | the\ answer\ (?:to\ (?:the|your)\ (?:\w+\ )?question\ )?is\b:?)\s*)+""",
    _FLAGS,
)
_COURTESY = lazy_pattern(
    r"""(?:(?:(?:that(?:['’]s|\ is)|what)\ an?\ )?(?:very\ |really\ )?(?:great|good|excellent|interesting)\ question
        |sure(?:\ thing)?|certainly|of\ course|absolutely|ok(?:ay)?|hello|hi(?:\ there)?|good\ luck|enjoy|stay\ safe
        |that['’]s\ it|you(?:['’]re|\ are)\ (?:very\ )?welcome|no\ problem|have\ a\ \w+\ day|best\ regards|sorry
        |(?:many\ )?thank(?:s|\ you)(?:\ (?:so|very)\ much)?(?:\ for\ (?:\w+\ ?){1,5})?
        |(?:i(?:['’]m|\ am|['’]d\ be|\ would\ be)\ )?(?:happy|glad)\ (?:to|i\ could)\ (?:help|assist)(?:\ \w+){0,4}
        |i\ can\ help(?:\ \w+){0,4}|i\ apologi[sz]e(?:\ \w+){0,4}
        |你好|您好|好的|当然|谢谢\w{0,6}|(?:这是)?个?好问题|希望\w{0,12}帮\w{0,4})\W*$
    | (?:i\ )?hope\ (?:that|this|it|the\ \w+)\ (?:\w+\ )?(?:help|answer|clarif|(?:is|was)\ (?:help|use)ful)
    | (?:please\ )?(?:let\ me\ know|feel\ free\ to\ (?:ask|reach)|(?:do\ not|don['’]t)\ hesitate)
    | if\ you\ (?:have|need)\ (?:any\ )?(?:(?:more|other|further|additional)\ )?(?:questions|help|assistance)
    | (?!did\ you\ know)(?:who|what|when|where|which|why|how|is|are|was|do|does|did|can|could|would|will|shall
        |have|any\w*)\b[^.]*\?\W*$""",
    _FLAGS,
)
_ANNOUNCEMENT = lazy_pattern(
    r"(?:here(?:['’]s|\ is|\ are)|below\ (?:is|are))\b[^:]*:$|.*\bfollow these steps:$", _FLAGS
)
# A quick test that spares most sentences the full one for an abstention.
_NEGATIVE = lazy_pattern(r"\b(?:no|not|none|cannot|unable|impossible)\b|n['’]t\b|[不没无未]", _FLAGS)
_PRONOUN = lazy_pattern(
    r"""(?:(?<person>He|She)|(?<thing>It)|(?<plural>They)|(?<owner>(?<person>His|Her)|(?<thing>Its)|(?<plural>Their)))
    (?=\ )
    (?!\ (?:is|was|(?:would|may|might|can)\ be)(?:\ \w+){1,3}\ (?:to|that|whether|if)\b
        |\ (?:(?:would\ )?(?:seem|appear)s?|depends|takes)\b)  # an "it" that stands for nothing
    """,
    regex.VERBOSE,
)
_SUBJECT = lazy_pattern(
    rf"""(?:[^,]{{1,40}},\ )??(?<subject>(?:[Tt]he\ )?(?<name>{NAME})|The(?:\ [\w-]+){{1,4}}?)
    (?:,\ [^,]+,)?\ (?:(?<plural>are|were|have)|is|was|has|had|\w+ed|(?(name)\w+s|(?!)))\b""",
    regex.VERBOSE,
)
_ASKED_ABOUT = lazy_pattern(rf"\b(?:[Ii]s|[Ww]as|[Dd]oes|[Dd]id|[Hh]as|about) ((?:the )?{NAME})(?![\w'’])")
CLAIMS_NAMED = 3
SHORT_ANSWER_WORDS = 6
LEAD_IN_KEYS = 5  # a heading or a list's lead-in is a claim when it adds this many keys to the question's
_YES_OR_NO = lazy_pattern(r"(?:yes|no|yeah|yep|nope|是的?|不是)\W*", regex.IGNORECASE)
_HEADING = lazy_pattern(r"#{1,6}\s.*|(?:\d+\.\s+)?\*\*[^*]+\*\*|.*[:：]\**", regex.DOTALL)
_ITEM_NUMBER = lazy_pattern(r"\d{1,2}[.)]")
_QUESTION_PRONOUN = lazy_pattern(r"\b(?:it|its|he|his|she)\b", regex.IGNORECASE)


def asserted(sentence: str) -> str:
    """What is left of a sentence to check, on one line: often all of it, and nothing for "I hope that helps"."""
    text: str = " ".join(_MARKUP.sub("", sentence).split())
    text = _OPENER.sub("", text)
    text = _OPENER.sub("", _ATTRIBUTION.sub("", text).strip())
    if _COURTESY.match(text) or _ANNOUNCEMENT.match(text) or (_NEGATIVE.search(text) and is_abstention(text)):
        return ""
    return text


def _resolved(sentence: str, before: str) -> str:
    """With its opening pronoun replaced, unless in doubt. `before` is the previous sentence, or the question."""
    if (pronoun := _PRONOUN.match(sentence)) and (referent := _referent(pronoun, before)):
        return referent[0].upper() + referent[1:] + ("'s" if pronoun["owner"] else "") + sentence[pronoun.end() :]
    return sentence


def _referent(pronoun: regex.Match[str], before: str) -> str | None:
    if before.endswith("?"):
        asked = _ASKED_ABOUT.search(before)
        # "He" in reply to "Who did Ida marry?" is the person asked for, not the name in the question.
        asks_for_another = before.startswith(("Who did", "Who does", "Which"))
        return asked[1] if asked and not asks_for_another and not pronoun["plural"] else None
    subject = _SUBJECT.match(before)
    if not subject or (subject["name"] and not names(subject[0])):
        return None
    if pronoun["person"]:
        return subject["name"] if subject["name"] == subject["subject"] and " " in subject["name"] else None
    return subject["subject"] if bool(pronoun["plural"]) == bool(subject["plural"]) else None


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
    found = []
    for start, end in short_spans(record.answer):
        if words(said := asserted(record.answer[start:end])):
            found.append(Claim(said, start, end, said))
    # A lone heading or number is the whole answer; beside other sentences it only introduces them.
    found = [claim for claim in found if not _introduces(claim, record)] or found
    question = _standalone(record.question, record.history)
    claims: list[Claim] = []
    for claim in found:
        claims.append(replace(claim, text=_resolved(claim.said, claims[-1].text if claims else question)))
    if claims and _is_short(claims[0], question, alone=len(claims) == 1):
        stop = "?" if question[-1].isalnum() else ""
        claims[0] = replace(claims[0], text=f"{question}{stop} {claims[0].said}", short=True)
    return claims


def _introduces(claim: Claim, record: Record) -> bool:
    if _YES_OR_NO.fullmatch(claim.said) or _ITEM_NUMBER.fullmatch(claim.said) or not keys(claim.said):
        return True
    is_heading = _HEADING.fullmatch(record.answer, claim.start, claim.end)
    return bool(is_heading) and len({*keys(claim.said)} - {*keys(record.question)}) < LEAD_IN_KEYS


def _is_short(claim: Claim, question: str, *, alone: bool) -> bool:
    """Whether the claim is too brief to say what it is about: it leaves out the question's names, or all its terms."""
    opens_reply = claim.start == 0 and question.endswith("?")
    longest = SHORT_ANSWER_WORDS if alone else SHORT_ANSWER_WORDS // 2
    if not question or not (alone or opens_reply) or len(words(claim.said)) > longest:
        return False
    stated = {*keys(claim.text)}
    return stated.isdisjoint(keys(question)) or not stated.issuperset(keys(" ".join(names(question))))


def _standalone(question: str, history: Sequence[str]) -> str:
    """The question's last sentence. If that says "it" and names nothing, the name last used in the history."""
    question = " ".join(" ".join(sentences(question)[-1:]).split())
    if history and not names(question) and (pronoun := _QUESTION_PRONOUN.search(question)):
        for turn in reversed(history):
            if named := names(turn):
                name = f"{named[0]}'s" if pronoun[0].lower() in ("its", "his") else named[0]
                return question[: pronoun.start()] + name + question[pronoun.end() :]
    return question


def noisy_or(scores: Iterable[float]) -> float:
    """1 - prod(1 - s). Weak evidence adds up: four snippets at 0.2 pass."""
    return 1 - math.prod(1 - score for score in scores)


def combine(parts: Sequence[Part], settings: GroundingSettings, method: str = "") -> Verdict:
    """An answer's verdict from its scored claims. The reason names the least supported."""
    if not parts:
        return Verdict(None, "no_claims", "The answer states nothing that needs a check.", method=method)
    scores = [part.score for part in parts]
    score = {"mean": sum(scores) / len(scores), "min": min(scores), "product": math.prod(scores)}[settings.over_claims]
    return Verdict(score, reason=_reason(parts, score), parts=tuple(parts), method=method)


def _reason(parts: Sequence[Part], score: float) -> str:
    unsupported = sorted((part for part in parts if part.score < PASS_MARK), key=lambda part: part.score)
    if not unsupported and score < PASS_MARK:
        return f'Small doubts add up. The least supported claim is "{min(parts, key=lambda part: part.score).text}"'
    if not unsupported:
        return "Every claim is supported."
    named = "; ".join(f'"{part.text}"' for part in unsupported[:CLAIMS_NAMED])
    more = f"; and {len(unsupported) - CLAIMS_NAMED} more" if len(unsupported) > CLAIMS_NAMED else ""
    return f"{len(unsupported)} of {len(parts)} claims unsupported: {named}{more}"
