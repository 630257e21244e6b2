"""Turning a statement into a question by rule: take out its answer, and keep only the clause around it."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from judgelab.language import is_english
from judgelab.text import STOP_WORDS, terms, words

NUMBER = r"(?<![\p{Latin}\d.,:/–-])\d+(?:,\d{3})*(?:\.\d+)?(?![\p{Latin}\d:/–-]|[.,]\d)"
YEAR = rf"(?=(?:1\d|20)\d\d(?!\d)){NUMBER}"
NAME = r"\p{Lu}[\p{L}-]+(?: (?:(?:of|de|von|van|\p{Lu}\.) )?\p{Lu}[\p{L}-]+)*+"
_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
_AUXILIARY = "is|are|was|were|can|will|must|should|may|would|could|(?:has|have|had)(?= been)"
_FUNCTION_WORD = rf"(?:{'|'.join(sorted(STOP_WORDS))}|not|also|after|before|during|between|through|under|over|within)\b"
_PLAIN_WORDS = rf"(?:(?!{_FUNCTION_WORD})\p{{Ll}}[\p{{L}}-]+ ){{0,3}}(?!{_FUNCTION_WORD})\p{{Ll}}[\p{{L}}-]+"
_UNIT = "(?:minute|hour|day|week|month|year)s"
_HAN_MEASURE = "[个人名年月天次种项条座家所场岁米吨位件份倍小公英美元]"


class Language(NamedTuple):
    """Each rule is a pattern whose group `answer` is the reference, and the words that replace the whole match."""

    rules: list[tuple[str, str]]
    fallback: list[tuple[str, str]]  # for a sentence with no name or number
    clause_end: str
    fewest_terms: int
    most_words: int
    topic: str
    comparison: tuple[str, str]  # of numbers, and of years
    mark: str = "?"


ENGLISH = Language(
    rules=[
        (rf"\b(?i:on) (?<answer>(?:\d\d? (?:{_MONTH})|(?:{_MONTH}) \d\d?)(?:,? {YEAR})?)", "on what date"),
        (rf"\b(?i:in) (?<answer>(?:(?:{_MONTH}) )?{YEAR})(?! (?:and|or|to) \d)", "when"),
        (rf"(?<=\b(?:by|since|until|from|of|after|before) )(?<answer>{YEAR})(?! (?:and|or|to) \d)", "what year"),
        (rf"(?<answer>{NUMBER}(?: ?%| per ?cent))", "what percentage"),
        (rf"(?<answer>[$£€]{NUMBER}(?: [mb]illion)?)", "how much"),
        (rf"(?<answer>{NUMBER} {_UNIT})\b(?! ago| old)", "how long"),
        (
            rf"(?<=\p{{Ll}} )(?<!(?:{_MONTH}|\d to|\d and|\bthe) )(?!{YEAR})(?<answer>{NUMBER}(?: [mb]illion)?)"
            r"(?= (?!to |and |or )\p{Ll}|[.;,]|$)",
            "how many",
        ),
        (
            rf"\b[Tt]he (?<kind>(?!{_FUNCTION_WORD})\p{{Ll}}+(?<!ed|ing|al|ly|st)) (?<answer>{NAME})(?!['’])",
            "which {kind}",
        ),
        (rf"(?<=\bby )(?<answer>{NAME})(?= {_FUNCTION_WORD}|[.,;]|$)", "whom"),
        (rf"\b(?:in|at) (?<answer>{NAME})(?= {_FUNCTION_WORD}|[.,;]|$)", "where"),
        (
            rf"(?<=\b(?:is|was|as|of|to|with|from|called|named) )(?:the )?(?<answer>{NAME})(?= {_FUNCTION_WORD}|[.,;]|$)",
            "what",
        ),
        (
            rf"(?<=^|, )(?:The )?(?!(?i:{_FUNCTION_WORD}))(?=\S+ \p{{Lu}})(?<answer>{NAME})(?= (?:{_AUXILIARY}|\w+ed)\b)",
            "who or what",
        ),
    ],
    fallback=[
        (
            rf"(?<=\b(?:is|are|as|of|by|with|on|for|from|into|called|includes?|uses?) )(?:an? |the )?(?<answer>{_PLAIN_WORDS})(?=[.,;]|$)",
            "what",
        ),
        (rf"\b(?:an?|the) (?<answer>{_PLAIN_WORDS})(?=[.,;]|$)", "what"),
        (rf"(?<=^{NAME} \p{{Ll}}+s )(?<answer>{_PLAIN_WORDS})(?=[.,;]|$)", "what"),
    ],
    clause_end=r"(?<!\d), |,(?!\d| \d{4}) ?|[;:] | ?[—] ?| – | (?=(?:which|who|while|because|although|but|whereas|where|when) )",
    fewest_terms=4,
    most_words=16,
    topic="Regarding {title}, {question}",
    comparison=(
        "Which gives the larger figure for “{label}”, {first} or {second}?",
        "Which gives the earlier year for “{label}”, {first} or {second}?",
    ),
)

CHINESE = Language(
    rules=[
        (rf"(?<answer>{YEAR} ?年(?: ?\d\d? ?月)(?: ?\d\d? ?日)?)", "什么时候"),
        (rf"(?<answer>{YEAR} ?年)(?!代| ?\d)", "哪一年"),
        (rf"(?<answer>{NUMBER} ?[%％])", "百分之多少"),
        (rf"(?<![年月] ?)(?!{YEAR})(?<answer>{NUMBER} ?[万亿]?)(?= ?(?:{_HAN_MEASURE}|[。，]|$))", "多少"),
        (r"[《“](?<answer>[^《》“”]{2,15})[》”]", "什么"),
        (r"(?<answer>(?<=[，是由和与]|^)\p{Han}{2,4}(?:·\p{Han}{1,4})+)(?=[，。的和与在是]|$)", "谁"),
        (
            r"(?<=(?<![但于还或总就也都不只而])是|称为|叫做|名为|成为)(?<answer>[\p{Han}\p{Latin}]{2,10})(?=[。，；]|$)",
            "什么",
        ),
        (r"(?<=位于|来自)(?<answer>\p{Han}{2,10})(?=[。，；]|$)", "哪里"),
    ],
    fallback=[(r"(?<=\p{Han}{2}(?:[的了]|包括|使用|需要))(?<answer>[\p{Han}--[的了]]{2,6})(?=[。，；]|$)", "什么")],
    clause_end=r"[，；：]|,(?!\d)",
    fewest_terms=18,
    most_words=34,
    topic="关于{title}，{question}",
    comparison=("{first}和{second}，哪一个的“{label}”数字更大？", "{first}和{second}，哪一个的“{label}”年份更早？"),
    mark="？",
)

# In any other language, a blank stands for the answer.
OTHER = ENGLISH._replace(
    rules=[(rf"(?<answer>{NUMBER})", "___"), (rf"(?<=\p{{Ll}} )(?<answer>{NAME})", "___")],
    fallback=[(r"(?<= )(?<answer>\p{L}{5,})(?=[.,;]|$)", "___")],
    clause_end=r",(?!\d) ?|[;:] |、",
    topic="{title}: {question}",
    comparison=("“{label}”, max: {first} / {second}?", "“{label}”, min: {first} / {second}?"),
)

_SLOT = "\0"
_ASIDES = regex.compile(r" ?[(（][^()（）]*[)）]|\[\w{1,20}\]|\]\([^()]*\)|[*`\[\0]|^(?:[-•>]|\d+[.)]) ")
_OPENER = regex.compile(
    r"^(?:and|but|which|who|while|because|although|whereas|where|when|however|thus|also|then|so|or)\b,? ", regex.I
)
_INVERTIBLE = regex.compile(rf"(?<subject>[^,\0]{{2,60}}?) (?<verb>{_AUXILIARY}) (?<rest>[^,\0]*?) ?\0(?<tail>.*)")
_TAIL = regex.compile(r" (?:and|that|to|in|for|with|by|as|from|at|on|after|during) ")


class Gap(NamedTuple):
    question: str  # with no question mark, and capitalised only where a name opens it
    answer: str


def language_of(text: str) -> Language:
    if (
        regex.search(r"\p{Han}", text)
        and not regex.search(r"[\p{Hiragana}\p{Katakana}]", text)
        and not is_english(text)
    ):
        return CHINESE
    return ENGLISH if is_english(text) else OTHER


def gaps(sentence: str, language: Language) -> list[Gap]:
    """Every question that the rules can make of the sentence."""
    text = " ".join(_ASIDES.sub("", sentence).split())
    return list(_gaps(text, language.rules, language)) or list(_gaps(text, language.fallback, language))


def _gaps(text: str, rules: list[tuple[str, str]], language: Language) -> Iterator[Gap]:
    for pattern, asking in rules:
        for match in regex.finditer(pattern, text, regex.V1):
            clause = _clause(f"{text[: match.start()]}{_SLOT}{text[match.end() :]}".rstrip(".!。！ "), language)
            if terms(clause) and len(words(clause)) <= language.most_words:
                wording = asking.format_map(match.groupdict())
                question = _in_english(clause, wording) if language is ENGLISH else clause.replace(_SLOT, wording)
                yield Gap(question, match["answer"].strip())


def _clause(text: str, language: Language) -> str:
    """The clause with the slot, and as many of its neighbours as it takes to say something. People ask no more."""
    ends = [0, *(match.end() for match in regex.finditer(language.clause_end, text)), len(text)]
    last = next(index for index, end in enumerate(ends) if end > text.index(_SLOT))
    first = last - 1
    while len(terms(text[ends[first] : ends[last]])) < language.fewest_terms and last - first < len(ends) - 1:
        first, last = (first - 1, last) if first else (first, last + 1)
    clause = _OPENER.sub("", text[ends[first] : ends[last]].strip(" ,;:—–，；：、"))
    for tail in _TAIL.finditer(clause, clause.index(_SLOT)):
        if len(terms(clause[: tail.start()])) > language.fewest_terms:
            return clause[: tail.start()].rstrip(",")
    return clause


def _in_english(clause: str, asking: str) -> str:
    """Such as "when was it built", where there is an auxiliary verb to move; otherwise "it opened when"."""
    if words(clause)[0] in STOP_WORDS and clause[1:2].islower() or clause.startswith("A "):
        clause = clause[0].lower() + clause[1:]
    if asking == "when" and clause.startswith(_SLOT):
        clause = f"{clause.lstrip(_SLOT + ', ')} {_SLOT}"
    parts = _INVERTIBLE.fullmatch(clause)
    if not parts or asking.startswith(("how many", "what percentage")):
        return clause.replace(_SLOT, asking)
    pieces = ["who" if asking == "whom" else asking, parts["verb"], parts["subject"], parts["rest"], parts["tail"]]
    return " ".join(" ".join(pieces).split())
