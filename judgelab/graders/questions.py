"""What a question asks for: the kind of answer that it expects, and the earlier turns that it leans on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import regex

from judgelab.graders.metrics.reference import contains
from judgelab.graders.tokens import Token, Tokens, content_tokens, token_keys, tokens
from judgelab.text.words import fold, sentences, terms, words

AnswerType = Literal["date", "number", "name", "yes or no", "anything"]
# A question with no name and so few content terms cannot stand alone in a conversation.
FEW_TERMS = 3
SHORT_REPLY = 8
_KINDS: dict[AnswerType, regex.Pattern[str]] = {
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
# The most content words in a phrase. An unspaced script has about four tokens a word.
SHORT_WORDS = 8
HOLDING_SENTENCES = 4
_LEAD_IN = regex.compile(
    r"(?i)^\W*(?:answer:|(?:it|that|he|she|they|the answer)(?:['’]s| is| was| are| were)\b|答案是)"
)
_CLAUSE = regex.compile(r"\b(?:is|are|was|were|has|have|had|will|can|does|did)\b|^(?:I|We|You|It|He|She|They)\b|是")
_FULL_STOP = regex.compile(r"[.!。！]\W*$")
_VAGUE_TIME_OR_AMOUNT = regex.compile(
    r"\b(?:after|before|during|since|until|when|ago|century|era|age|period|spring|summer|autumn|winter|\w+day|night"
    r"|morning|evening|none|all|half|most|few|several|many|once|twice|\w+(?:ions|ands|dreds|zens))\b",
    regex.IGNORECASE,
)


def expected_kind(question: str) -> AnswerType:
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


@dataclass(frozen=True)
class AnswerForm:
    kind: AnswerType  # what the question expects
    fits: bool | None  # None where the words cannot tell
    phrase: str = ""  # the answer without a lead-in such as "It is", if no more than a phrase is left
    is_echo: bool = False


def answer_form(question: str, answer: str) -> AnswerForm:
    kind, asked = expected_kind(question), token_keys(tokens(question))
    if YES_OR_NO.match(answer) and (kind == "yes or no" or len(words(answer)) == 1):
        return AnswerForm(kind, None if kind == "anything" else kind == "yes or no", answer)
    phrase = _LEAD_IN.sub("", answer).strip()
    said = content_tokens(tokens(phrase))
    new = tuple(token for token in said if token.key not in asked)
    repeated = [token for token in said if token.key in asked]
    if not new and said and asked & {"or", "还"}:
        return AnswerForm(kind, True, phrase)  # one of the options
    if not new and (kind != "yes or no" or not said):
        return AnswerForm(kind, False, is_echo=True)
    is_short = len(said) <= SHORT_WORDS * (4 if any(token.is_unspaced for token in said) else 1)
    is_bare = is_short and not _is_sentence(phrase, new, repeated)
    # "Eskholm lies on the Tarn" shares with a question on Eskholm's mayor nothing but the name.
    shares_only_names = is_short and not is_bare and 0 < len(repeated) == len(_name_tokens(repeated))
    fits = _fits(kind, phrase, new, is_bare)
    return AnswerForm(kind, False if fits is None and shares_only_names else fits, phrase if is_bare else "")


def holding_sentences(phrase: str, contexts: Sequence[str]) -> list[str]:
    """The first few context sentences in which the phrase stands."""
    if YES_OR_NO.match(phrase) or len(sentences(phrase)) > 1:
        return []
    holding = (context for context in contexts if contains(context, [phrase]))
    found = [sentence for context in holding for sentence in sentences(context) if contains(sentence, [phrase])]
    return found[:HOLDING_SENTENCES]


def _is_sentence(text: str, new: Tokens, repeated: list[Token]) -> bool:
    """It has a verb that we know, or repeats the question's subject, or is written as a sentence is."""
    plain_words = [token for token in new if not token.is_name and token.value is None and not token.is_month]
    if _CLAUSE.search(text) or (plain_words and _name_tokens(repeated) and len(new) > 1):
        return True
    return bool(_FULL_STOP.search(text)) and len(plain_words) >= (7 if new[:1] and new[0].is_unspaced else 2)


def _fits(kind: AnswerType, answer: str, new: Tokens, is_bare: bool) -> bool | None:
    numbers = [token for token in new if token.value is not None]
    dates = [token for token in new if token.year or token.is_month]
    if kind in ("date", "number"):
        if (is_bare and numbers) or (dates if kind == "date" else len(numbers) > len(dates)):
            return True
        return None if numbers or _VAGUE_TIME_OR_AMOUNT.search(answer) else False
    if kind == "yes or no":
        return False if is_bare else None
    if kind == "name" and 2 * len(_name_tokens(new)) > sum(not token.is_generic for token in new):
        return True
    is_figure = bool(numbers) and all(token in numbers or token in dates or token.key == "年" for token in new)
    return False if kind == "name" and is_figure else None


def _name_tokens(found: Sequence[Token]) -> list[Token]:
    return [token for token in found if token.is_name]
