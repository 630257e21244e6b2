"""Replacing the pronoun that opens a sentence with what it stands for, where that is plain."""

import regex

from judgelab.graders.grounding.mentions import NAME, names

_PRONOUN = regex.compile(
    r"""(?:(?<person>He|She)|(?<thing>It)|(?<plural>They)|(?<owner>(?<person>His|Her)|(?<thing>Its)|(?<plural>Their)))
    (?=\ )
    (?!\ (?:is|was|(?:would|may|might|can)\ be)(?:\ \w+){1,3}\ (?:to|that|whether|if)\b
        |\ (?:(?:would\ )?(?:seem|appear)s?|depends|takes)\b)  # an "it" that stands for nothing
    """,
    regex.VERBOSE,
)
_SUBJECT = regex.compile(
    rf"""(?:[^,]{{1,40}},\ )??(?<subject>(?:[Tt]he\ )?(?<name>{NAME})|The(?:\ [\w-]+){{1,4}}?)
    (?:,\ [^,]+,)?\ (?:(?<plural>are|were|have)|is|was|has|had|\w+ed|(?(name)\w+s|(?!)))\b""",
    regex.VERBOSE,
)
_ASKED_ABOUT = regex.compile(rf"\b(?:[Ii]s|[Ww]as|[Dd]oes|[Dd]id|[Hh]as|about) ((?:the )?{NAME})(?![\w'’])")


def resolved(sentence: str, before: str) -> str:
    """`before` is the previous sentence, or the question. A doubtful pronoun is left as it is."""
    pronoun = _PRONOUN.match(sentence)
    referent = pronoun and _referent(pronoun, before)
    if not pronoun or not referent:
        return sentence
    return referent[0].upper() + referent[1:] + ("'s" if pronoun["owner"] else "") + sentence[pronoun.end() :]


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
