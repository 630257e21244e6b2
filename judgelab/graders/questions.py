"""What a question asks for, and how near a passage comes to it: by words, embedding or cross-encoder."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import regex

from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.settings import AUTO, RelevanceSettings
from judgelab.graders.tokens import tokens
from judgelab.models import cross_encoder, embedder
from judgelab.models.local import short_name
from judgelab.text.language import is_english
from judgelab.text.words import fold, lazy_pattern, term_set, terms

AnswerType = Literal["date", "number", "name", "yes or no", "anything"]
# A question with no name and so few content terms cannot stand alone in a conversation.
FEW_TERMS = 3
SHORT_REPLY = 8
_KINDS: dict[AnswerType, regex.Pattern[str]] = {
    "number": lazy_pattern(
        r"""\bhow\ (?:many|much|old|long|far|tall|high|big|large|deep|wide|heavy|fast)\b
        | \bwhat\ (?:percent|(?:is|was)\ the\ (?:population|height|length|price|number)\b)
        | 多少|多大|多久|多长|多高|多远|几(?!乎)|\b(?:combien|wie\ ?viele?|cuánt[oa]s?|quant[oaie]s?)\b""",
        regex.VERBOSE,
    ),
    "date": lazy_pattern(
        r"""^(?:(?:since|until|by)\ )?(?:when|wann|quand|cuándo|quando)\b(?![^,]*,)|\bwhen\W*$
        | \b(?:what|which)\ (?:year|date|century|decade|month)\b|什么时候|何时|哪一?年|哪一?天""",
        regex.VERBOSE,
    ),
    "name": lazy_pattern(
        r"""^(?:(?:by|to|with|from)\ )?(?:who|whom|whose|where|wer|wo|qui|où|quién|dónde|chi|dove|quem|onde)\b
        | \b(?:who|whom|where)\W*$|\b(?:what|which)\ (?:city|town|country|river|company|team|person)\b|谁|哪里|哪位""",
        regex.VERBOSE,
    ),
    "yes or no": lazy_pattern(
        r"^(?:is|are|was|were|do|does|did|can|could|should|will|would|has|have)\b(?!.*\b(?:or|tell|explain|wh\w+|how)\b)|吗\W*$"
    ),
}
YES_OR_NO = lazy_pattern(r"\W*(?:(yes|true|是的?|对)|no|false|不是?|否)\s*(?:[^\w\s-]|$)", regex.IGNORECASE)
_ROLE = lazy_pattern(r"^(?:(user|human)|assistant|ai|agent|system|tool): ", regex.IGNORECASE)
_ELLIPTICAL = lazy_pattern(r"^(?:and|what about|how about)\b|呢\W*$")
_POINTS_BACK = lazy_pattern(r"\b(?:it|its|they|them|their|this|that|these|those|ones?|else|other|more)\b|[它这那]")
_POINTS_TO_THE_REPLY = lazy_pattern(r"\b(?:he|him|his|she|her)\b|\bthere\W*$|[他她]")
_ASKING_TERMS = frozenset(terms("many much please tell"))
# How far from the cut a cosine, or a logit, must lie to move the odds by a factor of e.
COSINE_SCALE = 0.08
LOGIT_SCALE = 2.0

Scored = tuple[float, str]  # a score that passes from the cut up, and the method and model that gave it
_Pair = tuple[str, str]  # a question and a passage


class Cuts(NamedTuple):
    """The raw score from which a passage is relevant."""

    english: float
    multilingual: float


def expected_kind(question: str) -> AnswerType:
    asked = fold(question).strip(" \n¿")
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(asked)), "anything")


def readings(record: Record) -> list[str]:
    """The question as it stands and, if it is a follow-up, also with the topic of the last exchange."""
    topic = _topic(record.question, *_last_exchange(record.history)) if record.history else ""
    return [record.question, f"{record.question} {topic}"] if topic else [record.question]


def _last_exchange(history: Sequence[str]) -> tuple[str, str]:
    """The last question, and its answer if that is short. Turns without roles are taken to alternate."""
    asking = [place for place, turn in enumerate(history) if (role := _ROLE.match(turn)) and role[1]]
    asked, *replies = (_ROLE.sub("", turn) for turn in history[asking[-1] if asking else -2 :])
    return asked, replies[-1] if replies and len(terms(replies[-1])) <= SHORT_REPLY else ""


def _topic(question: str, asked: str, reply: str) -> str:
    """As few words as possible: with all of the last question added, its answer would look relevant too."""
    folded, size = fold(question).strip(), len(terms(question))
    points_back = _POINTS_BACK.search(folded) or _POINTS_TO_THE_REPLY.search(folded)
    if size < (1 if points_back else 2) or _ELLIPTICAL.search(folded):
        return f"{asked} {reply}".strip()
    if _POINTS_TO_THE_REPLY.search(folded):
        return _names(reply, leave_out=asked) or _names(asked) or asked
    if points_back or (size <= FEW_TERMS and not _names(question)):
        return _names(asked) or f"{asked} {reply}".strip()
    return ""


def _names(text: str, leave_out: str = "") -> str:
    return " ".join(token.word for token in tokens(text) if token.is_name and token.word not in leave_out)


def similarities(
    method: str, asked: Sequence[tuple[Record, Sequence[str]]], settings: RelevanceSettings, cuts: Cuts
) -> list[Scored]:
    """For each record and its passages, the best score of any passage against any reading of the question."""
    groups = [list(product(readings(record), passages)) for record, passages in asked]
    pairs = list(dict.fromkeys(pair for group in groups for pair in group))
    if method == "words":
        scored = {pair: (_word_score(*pair, cuts), method) for pair in pairs}
    else:
        scored = _model_scores(method, pairs, settings, cuts)
    return [max((scored[pair] for pair in group), default=(0.0, "")) for group in groups]


def _word_score(question: str, passage: str, cuts: Cuts) -> float:
    """From the share of the question's terms that the passage holds."""
    asked = term_set(question) - _ASKING_TERMS
    share = len(asked & term_set(passage)) / max(len(asked), 1)
    cut = cuts.english if is_english(question) else cuts.multilingual
    return float(np.interp(share, [0, cut, 1], [0, PASS_MARK, 1]))


def _model_scores(method: str, pairs: list[_Pair], settings: RelevanceSettings, cuts: Cuts) -> dict[_Pair, Scored]:
    if method == "embedding":
        named, english, multilingual = settings.embedder, embedder.ENGLISH, embedder.MULTILINGUAL
        raw_scores, scale = embedder.best_cosines, COSINE_SCALE
    else:
        named, english, multilingual = settings.cross_encoder, cross_encoder.ENGLISH, cross_encoder.MULTILINGUAL
        raw_scores, scale = cross_encoder.relevance_logits, LOGIT_SCALE
    preferred = english if named == AUTO else named
    is_english_only = short_name(preferred) == short_name(english)
    by_model = defaultdict(list)
    for pair in pairs:
        by_model[multilingual if is_english_only and not all(map(is_english, pair)) else preferred].append(pair)
    scored: dict[_Pair, Scored] = {}
    for model, own in sorted(by_model.items()):
        cut = cuts.multilingual if short_name(model) == short_name(multilingual) else cuts.english
        scores = 1 / (1 + np.exp((cut - raw_scores(model, own).astype(float)) / scale))
        label = f"{method.replace('_', '-')} {short_name(model)}"
        scored |= {pair: (score, label) for pair, score in zip(own, scores.tolist(), strict=True)}
    return scored
