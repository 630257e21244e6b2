"""Turning a statement into a question by rule: take out its answer, and keep only the clause around it."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from judgelab.evalsets.languages import AUXILIARY, CHINESE, ENGLISH, FUNCTION_WORD, SLOT, Language
from judgelab.text import terms, words

_ASIDES = regex.compile(r" ?[(（][^()（）]*[)）]|\[\w{1,20}\]|\]\([^()]*\)|[*`\[\0\ufeff]|^(?:[-•>]|\d+[.)]) ")
_OPENER = regex.compile(r"(?i)^(?:(?:and|but|while|because|although|however|thus|then|so)\b,? |(?:但是?|因此|然而)，?)")
_INVERTIBLE = regex.compile(
    rf"(?<subject>(?:(?!that |who |which )[^\s,\0]+ ){{1,7}}?)(?<verb>{AUXILIARY}) (?<rest>(?:[^\s,\0]+ ){{0,5}})\0"
)
_TAIL = regex.compile(r"(?<!ed) (?:in|for|with|by|from|at|on|after|during) ")


class Gap(NamedTuple):
    question: str  # with no question mark
    answer: str


def gaps(sentence: str, language: Language) -> list[Gap]:
    """Every question that the rules can make of the sentence."""
    text = " ".join(_ASIDES.sub("", sentence).split())
    return list(_gaps(text, language.rules, language)) or list(_gaps(text, language.fallback, language))


def _gaps(text: str, rules: list[tuple[str, str]], language: Language) -> Iterator[Gap]:
    for pattern, asking in rules:
        for match in regex.finditer(pattern, text, regex.V1):
            clause = _clause(f"{text[: match.start()]}{SLOT}{text[match.end() :]}".rstrip(".!。！ "), language)
            if terms(clause) and _reads_alone(clause, language):
                wording = asking.format_map(match.groupdict())
                if language is CHINESE:
                    clause = regex.sub(r" ?\0 ?", SLOT, clause)
                question = _in_english(clause, wording) if language is ENGLISH else clause.replace(SLOT, wording)
                yield Gap(question, match["answer"].strip())


def _clause(text: str, language: Language) -> str:
    """The clause with the slot, and as many of its neighbours as it takes to say something. People ask no more."""
    ends = [0, *(match.end() for match in regex.finditer(language.clause_end, text)), len(text)]
    last = next(index for index, end in enumerate(ends) if end > text.index(SLOT))
    first = last - 1
    while True:
        clause: str = _OPENER.sub("", text[ends[first] : ends[last]].strip(" ,;:—–，；：、"))
        if last - first == len(ends) - 1 or _is_whole(clause, language, language.fewest_terms - (first == 0)):
            break
        first, last = (first - 1, last) if first else (first, last + 1)
    shorter = (clause[: tail.start()].rstrip(",") for tail in _TAIL.finditer(clause, clause.index(SLOT)))
    return next((cut for cut in shorter if _is_whole(cut, language, language.fewest_terms + 2)), clause)


def _is_whole(clause: str, language: Language, fewest_terms: int) -> bool:
    return len(terms(clause)) >= fewest_terms and not regex.search(language.fragment, clause)


def _reads_alone(clause: str, language: Language) -> bool:
    in_quotation = any(sum(map(part.count, '"“”')) % 2 for part in clause.split(SLOT))
    too_long = len(words(clause)) > language.most_words
    return not (in_quotation or too_long or regex.search(language.unresolved, clause))


def _in_english(clause: str, asking: str) -> str:
    """Such as "in what year was it built", where there is an auxiliary verb to move; else "it opened in what year"."""
    if regex.match(rf"(?i:{FUNCTION_WORD})", clause) and not clause[1].isupper():
        clause = clause[0].lower() + clause[1:]
    if asking.startswith(("in ", "on ")) and clause.startswith(SLOT):
        clause = f"{clause.lstrip(SLOT + ', ')} {SLOT}"
    parts = _INVERTIBLE.fullmatch(clause)
    if not parts or asking.startswith("how many"):
        return clause.replace(SLOT, asking)
    return f"{asking} {parts['verb']} {parts['subject']}{parts['rest']}".strip()
