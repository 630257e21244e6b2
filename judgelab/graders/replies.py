"""The form of an answer: whether it is a bare phrase, and of the kind that its question expects."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from judgelab.graders.questions import YES_OR_NO, Kind, expected_kind
from judgelab.graders.reference import contains
from judgelab.graders.tokens import Token, Tokens, content, keys, tokens
from judgelab.text import sentences, words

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


@dataclass(frozen=True)
class Reply:
    kind: Kind  # what the question expects
    fits: bool | None  # None where the words cannot tell
    phrase: str = ""  # the answer without a lead-in such as "It is", if no more than a phrase is left
    is_echo: bool = False


def read_reply(question: str, answer: str) -> Reply:
    kind, asked = expected_kind(question), keys(tokens(question))
    if YES_OR_NO.match(answer) and (kind == "yes or no" or len(words(answer)) == 1):
        return Reply(kind, None if kind == "anything" else kind == "yes or no", answer)
    phrase = _LEAD_IN.sub("", answer).strip()
    said = content(tokens(phrase))
    new = tuple(token for token in said if token.key not in asked)
    repeated = [token for token in said if token.key in asked]
    if not new and said and asked & {"or", "还"}:
        return Reply(kind, True, phrase)  # one of the options
    if not new and (kind != "yes or no" or not said):
        return Reply(kind, False, is_echo=True)
    is_short = len(said) <= SHORT_WORDS * (4 if any(token.is_unspaced for token in said) else 1)
    is_bare = is_short and not _is_sentence(phrase, new, repeated)
    # "Eskholm lies on the Tarn" shares with a question on Eskholm's mayor nothing but the name.
    shares_only_names = is_short and not is_bare and 0 < len(repeated) == len(_names(repeated))
    fits = _fits(kind, phrase, new, is_bare)
    return Reply(kind, False if fits is None and shares_only_names else fits, phrase if is_bare else "")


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
    if _CLAUSE.search(text) or (plain_words and _names(repeated) and len(new) > 1):
        return True
    return bool(_FULL_STOP.search(text)) and len(plain_words) >= (7 if new[:1] and new[0].is_unspaced else 2)


def _fits(kind: Kind, answer: str, new: Tokens, is_bare: bool) -> bool | None:
    numbers = [token for token in new if token.value is not None]
    dates = [token for token in new if token.year or token.is_month]
    if kind in ("date", "number"):
        if (is_bare and numbers) or (dates if kind == "date" else len(numbers) > len(dates)):
            return True
        return None if numbers or _VAGUE_TIME_OR_AMOUNT.search(answer) else False
    if kind == "yes or no":
        return False if is_bare else None
    if kind == "name" and 2 * len(_names(new)) > sum(not token.is_generic for token in new):
        return True
    is_figure = bool(numbers) and all(token in numbers or token in dates or token.key == "年" for token in new)
    return False if kind == "name" and is_figure else None


def _names(found: Sequence[Token]) -> list[Token]:
    return [token for token in found if token.is_name]
