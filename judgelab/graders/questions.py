"""What a question asks for: the kind of answer that it expects, and the earlier turns that it leans on."""

from collections.abc import Sequence
from typing import Literal

import regex

from judgelab.text import fold, terms

Kind = Literal["date", "number", "name", "yes or no", "anything"]

# A question with fewer content terms than this cannot stand alone in a conversation.
FEW_TERMS = 3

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
_POINTS_BACK = regex.compile(
    r"\b(?:it|its|they|them|their|he|him|his|she|her|this|that|these|those|ones?|else|other|more)\b"
    r"|^(?:and|what about|how about)\b|[他她它这那]|呢\W*$"
)


def expected_kind(question: str) -> Kind:
    asked = fold(question).strip(" \n¿")
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(asked)), "anything")


def is_follow_up(question: str, history: Sequence[str]) -> bool:
    return bool(history) and (len(terms(question)) < FEW_TERMS or bool(_POINTS_BACK.search(fold(question))))


def standalone(question: str, history: Sequence[str]) -> str:
    """The question, and before a follow-up the turn that it follows."""
    return f"{history[-2:][0]} {question}" if is_follow_up(question, history) else question
