"""Correctness: whether the answer says what a reference says.

With no model, the score is from the share of the reference's words that the answer holds, apart from the question's.
A rival name, number or date, or a denial, overrules that share.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import regex

from judgelab.graders.base import PASS_MARK, Record, Verdict
from judgelab.graders.llm.pointwise import shipped_rubric
from judgelab.graders.metric import REFUSED, Guideline, Metric
from judgelab.graders.metrics.reference import exact_match
from judgelab.graders.questions import YES_OR_NO, expected_kind
from judgelab.graders.tokens import (
    Token,
    Tokens,
    affirmed,
    content_tokens,
    has_rival_date,
    held,
    is_negative,
    token_keys,
    tokens,
    without_rival_names,
)
from judgelab.text.abstention import is_abstention
from judgelab.text.words import sentences

# Scores for findings that do not rest on a share of words.
MISSES_KEY_FACT = 0.25
RIGHT_BUT_PARTIAL = 0.8
# A reference with at most this many words of its own states one fact, so one rival number makes an answer wrong.
SINGLE_FACT_TOKENS = 12
# The share that passes, for references of 3 words and of 30: the longer one is, the more ways there are to word it.
PASSING_SHARE = ((3, 30), (0.45, 0.3))
# The same in unspaced scripts, where a word is about three tokens and unlike names share many of them.
PASSING_SHARE_UNSPACED = ((9, 90), (0.75, 0.3))

_BRACKETS = regex.compile(r"\s\([^()]*\)")

_Explained = tuple[float, str]


class _Comparison:
    """The tokens of an answer, matched with those of one reference."""

    def __init__(self, question: str, answer: str, reference: str) -> None:
        self.kind, asked = expected_kind(question), token_keys(tokens(question))
        self.reference = tokens(_as_name(reference) if self.kind == "name" else reference)
        # The reference's words that the question does not give away.
        self.wanted = _new(self.reference, asked) or content_tokens(self.reference)
        self.is_unspaced = 2 * sum(token.is_unspaced for token in self.wanted) > len(self.wanted)
        self.about_dates = self.kind == "date" or (self.kind == "anything" and any(t.is_month for t in self.wanted))
        said = everything = tokens(_as_name(answer) if all(token.is_name for token in self.reference) else answer)
        if not is_negative(self.reference) and not is_negative(tokens(question)):
            said = affirmed(said, asked)
        self.denied = token_keys(everything) - token_keys(said)
        self.said, self.rival_names = without_rival_names(self.reference, said, asked)
        found, new = held(self.reference, self.said, dates=self.about_dates), _new(self.said, asked)
        self.found = tuple(token for token in self.wanted if token in found)
        self.has_year = self.about_dates and any(token.year for token in self.found)
        # What the answer says that is neither in the reference nor in the question.
        expected = held(new, self.reference, dates=self.about_dates)
        self.extra = tuple(token for token in new if token not in expected)


def correctness(records: Sequence[Record]) -> list[Verdict]:
    """The best score over a record's references: near 0 or 1 where the case is clear, and graded between."""
    return [_verdict(record) for record in records]


def _verdict(record: Record) -> Verdict:
    references = {form for text in record.references for form in (text, _BRACKETS.sub("", text)) if form.strip()}
    if not references:
        return Verdict(None, "no_reference")
    score, reason = max(_judge(record.question, record.answer, reference) for reference in references)
    return Verdict(round(score, 4), reason=reason, method="rules")


def _judge(question: str, answer: str, reference: str) -> _Explained:
    if [token.key for token in tokens(answer)] == [token.key for token in tokens(reference)]:
        return (1.0, "equals the reference") if tokens(answer) or exact_match(answer, [reference]) else (0.0, "differs")
    if finding := _yes_or_no(question, answer, reference) or _choice(question, answer, reference):
        return finding
    if all(token.is_stop for token in tokens(reference)):  # "The Who", or option "A": only an exact match counts
        found = regex.search(rf"(?<!\w){regex.escape(reference.strip(' .') or reference)}(?!\w)", answer)
        return (1.0, "holds the reference") if found else (0.0, "holds nothing of the reference")
    comparison = _Comparison(question, answer, reference)
    return _contradiction(comparison) or _overlap(comparison)


def _choice(question: str, answer: str, reference: str) -> _Explained | None:
    """To "Oslo or Bergen?" an answer may name both, and has chosen the one that it affirms first."""
    asked, right = tokens(question), token_keys(content_tokens(tokens(reference)))
    sides = [
        (content_tokens(asked[:place])[-1:], content_tokens(asked[place + 1 :])[:1])
        for place, token in enumerate(asked)
        if token.word == "or"
    ]
    options = {token.key for before, after in sides for token in before + after}
    chosen = next((token for token in affirmed(tokens(answer), set()) if token.key in options | right), None)
    if chosen and right & options and chosen.key not in right:
        return MISSES_KEY_FACT, f"chooses {chosen.word!r}"
    return None


def _yes_or_no(question: str, answer: str, reference: str) -> _Explained | None:
    right, given = YES_OR_NO.match(reference), YES_OR_NO.match(answer)
    if not (right or (given and expected_kind(question) == "yes or no")):
        return None
    same = _says_yes(answer) == _says_yes(reference)
    is_bare = any(len(sentences(text)) == 1 and len(tokens(text)) <= 2 for text in (answer, reference))
    if right and given and not same:
        return 0.0, "says the opposite"
    if not is_bare or not (given or token_keys(content_tokens(tokens(answer))) & token_keys(tokens(question))):
        return None
    if not same:
        return 0.0, "says the opposite"
    return 1.0 if right and given else RIGHT_BUT_PARTIAL, "agrees"


def _says_yes(text: str) -> bool:
    stated = YES_OR_NO.match(text)
    return bool(stated[1]) if stated else not is_negative(tokens(next(iter(sentences(text)), "")))


def _as_name(text: str) -> str:
    """Names are known by their capitals, which some people and some data sets leave out."""
    return text.title() if text.islower() and len(text.split()) <= 3 and text.replace(" ", "").isalpha() else text


def _contradiction(pair: _Comparison) -> _Explained | None:
    if len(pair.wanted) > SINGLE_FACT_TOKENS * (3 if pair.is_unspaced else 1):
        return None
    missing = [token for token in pair.wanted if token not in pair.found]
    if denied := [token for token in missing if token.key in pair.denied]:
        return 0.0, f"denies {_quoted(denied)}"
    if pair.rival_names and any(t.is_name for t in missing) and not any(t.is_name for t in pair.found):
        return 0.0, f"names {_quoted(pair.rival_names[0])} instead"
    if pair.about_dates and has_rival_date(pair.reference, pair.said):
        return 0.0, "gives another date"
    if is_negative(pair.wanted) and not is_negative(pair.said) and _negation_matters(pair):
        return 0.0, "leaves out the reference's negation"
    rival_numbers = _numbers(pair.extra)
    has_rival_year = any(token.year for token in missing) and any(token.year for token in rival_numbers)
    if _numbers(missing) and rival_numbers and (has_rival_year or not pair.has_year):
        return 0.0, f"gives {_quoted(rival_numbers[:1])}, not {_quoted(_numbers(missing)[:1])}"
    # What was asked for must be there, however many of the other words are.
    for kinds, of_kind in ((("date", "number"), _numbers), (("name",), _proper_names)):
        if pair.kind in kinds and pair.found and of_kind(missing) and not of_kind(pair.found):
            return MISSES_KEY_FACT, f"lacks {_quoted(of_kind(missing))}"
    return None


def _negation_matters(pair: _Comparison) -> bool:
    """In "Ida Brenn, not her brother" it is an afterthought; in "not safe" it is the point."""
    start = next(place for place in range(len(pair.reference)) if is_negative(pair.reference[place : place + 1]))
    return bool(set(content_tokens(pair.reference[start + 1 :])[:1]) & held(pair.reference, pair.said, dates=False))


def _overlap(pair: _Comparison) -> _Explained:
    if not pair.found:
        return 0.0, "holds nothing of the reference"
    if len(pair.found) == len(pair.wanted):
        return 1.0, "holds the reference"
    share = sum(map(_weight, pair.found)) / sum(map(_weight, pair.wanted))
    passing = np.interp(len(pair.wanted), *(PASSING_SHARE_UNSPACED if pair.is_unspaced else PASSING_SHARE))
    score = float(np.interp(share, [0, passing, 1], [0, PASS_MARK, 1]))
    if pair.has_year and len(pair.wanted) <= SINGLE_FACT_TOKENS:
        return max(score, RIGHT_BUT_PARTIAL), "gives the right year, with less detail"
    if not pair.extra and not pair.rival_names and _keeps_enough(pair.found, share):
        return max(score, RIGHT_BUT_PARTIAL), "is a part of the reference"
    return score, f"holds {share:.0%} of the reference's words"


def _keeps_enough(found: Tokens, share: float) -> bool:
    """Whether an answer that adds nothing to the reference keeps enough of it."""
    if all(token.is_generic for token in found):
        return False
    fewest = 2 if found[0].is_unspaced else 1
    return bool(_numbers(found) or _proper_names(found)) or (share >= 0.25 and len(found) >= fewest)


def _weight(token: Token) -> float:
    if token.value is not None:
        return 2
    return 0.5 if token.is_generic else 1.5 if token.is_name else 1


def _numbers(found: Iterable[Token]) -> list[Token]:
    return [token for token in found if token.value is not None]


def _proper_names(found: Iterable[Token]) -> list[Token]:
    return [token for token in found if token.is_name and not token.is_generic]


def _new(found: Tokens, asked: set[str]) -> Tokens:
    return tuple(token for token in content_tokens(found) if token.key not in asked)


def _quoted(found: Iterable[Token]) -> str:
    return repr(" ".join(token.word for token in found))


def _settled(record: Record) -> Verdict | None:
    abstains = is_abstention(record.answer)
    if record.answerable is False:
        reason = REFUSED if abstains else "One is given."
        return Verdict(float(abstains), reason=f"The question has no answer. {reason}")
    if not record.references:
        return Verdict(None, "no_reference")
    if abstains:
        return Verdict(float(any(map(is_abstention, record.references))), reason=REFUSED)
    return None


METRICS = [
    Metric(
        "correctness",
        needs=("answer", "references"),
        pass_or_fail=True,
        in_auto=True,
        guideline=Guideline(
            "The answer is right. Take a reference as true; other wording and extra detail are fine. It fails if it "
            "leaves out part of the result, hedges between results, or declines a question that has an answer.",
            ("question", "references", "answer"),
        ),
        settled=_settled,
        methods={
            "rules": lambda records, _: correctness(records),
            "llm": shipped_rubric("correctness"),
        },
        default_methods={"lexical": "rules", "local": "rules"},
    )
]
