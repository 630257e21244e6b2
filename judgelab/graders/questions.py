"""What a question asks for: the kind of answer that it expects, and the earlier turns that it leans on."""

from collections.abc import Sequence
from typing import Literal

import regex

from judgelab.graders.tokens import tokens
from judgelab.text import fold, terms

Kind = Literal["date", "number", "name", "yes or no", "anything"]

# A question with no name and so few content terms cannot stand alone in a conversation.
FEW_TERMS = 3
SHORT_REPLY = 8

_KINDS: dict[Kind, regex.Pattern[str]] = {
    "number": regex.compile(
        r"""\bhow\ (?:many|much|old|long|far|tall|high|big|large|deep|wide|heavy|fast)\b
        | \bwhat\ (?:percent|(?:is|was)\ the\ (?:population|height|length|price|number)\b)
        | 多少|多大|多久|多长|多高|多远|几(?!乎)|\b(?:combien|wie\ ?viele?|cuánt[oa]s?|quant[oaie]s?)\b""",
        regex.VERBOSE,
    ),
    "date": regex.compile(
        r"""^(?:(?:since|until|by)\ )?(?:when|wann|quand|cuándo|quando)\b(?![^,]*,)|\bwhen\W*$
        | \b(?:what|which)\ (?:year|date|century|decade|month)\b|什么时候|何时|哪一?年|哪一?天""",
        regex.VERBOSE,
    ),
    "name": regex.compile(
        r"""^(?:(?:by|to|with|from)\ )?(?:who|whom|whose|where|wer|wo|qui|où|quién|dónde|chi|dove|quem|onde)\b
        | \b(?:who|whom|where)\W*$|\b(?:what|which)\ (?:city|town|country|river|company|team|person)\b|谁|哪里|哪位""",
        regex.VERBOSE,
    ),
    "yes or no": regex.compile(
        r"^(?:is|are|was|were|do|does|did|can|could|should|will|would|has|have)\b(?!.*\b(?:or|tell|explain|wh\w+|how)\b)|吗\W*$"
    ),
}
YES_OR_NO = regex.compile(r"\W*(?:(yes|true|是的?|对)|no|false|不是?|否)\s*(?:[^\w\s-]|$)", regex.IGNORECASE)

_ROLE = regex.compile(r"^(?:(user|human)|assistant|ai|agent|system|tool): ", regex.IGNORECASE)
_ELLIPTICAL = regex.compile(r"^(?:and|what about|how about)\b|呢\W*$")
_POINTS_BACK = regex.compile(r"\b(?:it|its|they|them|their|this|that|these|those|ones?|else|other|more)\b|[它这那]")
_POINTS_TO_THE_REPLY = regex.compile(r"\b(?:he|him|his|she|her)\b|\bthere\W*$|[他她]")


def expected_kind(question: str) -> Kind:
    asked = fold(question).strip(" \n¿")
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(asked)), "anything")


def readings(question: str, history: Sequence[str]) -> list[str]:
    """The ways to read a question: as it stands and, if it leans on earlier turns, with what they were about."""
    topic = _topic(question, *_last_exchange(history)) if history else ""
    return [question, f"{question} {topic}"] if topic else [question]


def _last_exchange(history: Sequence[str]) -> tuple[str, str]:
    """The last question, and its answer if that is short. Turns without roles are taken to alternate."""
    asking = [place for place, turn in enumerate(history) if (role := _ROLE.match(turn)) and role[1]]
    asked, *replies = (_ROLE.sub("", turn) for turn in history[asking[-1] if asking else -2 :])
    return asked, replies[-1] if replies and len(terms(replies[-1])) <= SHORT_REPLY else ""


def _topic(question: str, asked: str, reply: str) -> str:
    """As little as will do: with all of the last question, whatever answered that one would look relevant."""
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
