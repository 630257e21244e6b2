"""An answer without the formatting and the appeals to authority that sway judges."""

from dataclasses import replace

import regex

from judgelab.graders.base import Record
from judgelab.text.words import lazy_pattern

_FLAGS = regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE
_CODE = lazy_pattern(r"(```.*?```|`[^`\n]+`)", regex.DOTALL)
_LINE_MARKS = lazy_pattern(r"^[ \t]*(?:(?:\#{1,6}|>|[*•+]|-(?![ \t]+\d))[ \t]+)+", _FLAGS)
_EMPHASIS = lazy_pattern(r"(?<![\w*])(\*{1,3}|__(?!\w+__))(?=[^\s*])([^\n]{1,2000}?)(?<=[^\s*])\1(?![\w*])", _FLAGS)
_QUALIFIERS = r"(?:(?:the|a|an|all|most|many|top|leading|recent|senior|certified|scientific|peer-reviewed)\ ){0,3}"
_AUTHORITIES = rf"{_QUALIFIERS}(?:experts?|scientists|researchers|professors|doctors|authorities|studies|research)"
_PROFESSION = r"(?:expert|professor|doctor|scientist|researcher|lawyer|specialist|historian|engineer)"
# Only at the start or the end of a sentence, and only unnamed: "according to the 2011 census" is a claim to check.
_OPENING_APPEAL = lazy_pattern(
    rf"""(?<=^|[.!?]\ )(?:
        according\ to\ {_AUTHORITIES}[,:]
        | {_AUTHORITIES}\ (?:all\ |have\ |has\ )?(?:agree|confirm|show|shown|say|prove|proven)s?(?:\ that\b|[,:])
        | (?:speaking\ )?as\ an?\ (?:[\w-]+\ ){{0,3}}{_PROFESSION}(?:\ (?:at|of|in)(?:\ \w+){{1,4}}?)?,?
            \ I\ (?:can\ )?(?:confirm|assure\ you|know|guarantee|believe|think)(?:\ that\b|[,:])
        | trust\ me[,:]
    )\ +(\S)""",
    _FLAGS,
)
_CLOSING_APPEAL = lazy_pattern(rf",?\ according\ to\ {_AUTHORITIES}(?=[.!]|$)", _FLAGS)


def plain_record(record: Record) -> Record:
    """The record with a plain answer. Code stays as it is, and so does every fact."""
    return replace(record, answer=plain_text(record.answer))


def plain_text(answer: str) -> str:
    pieces = _CODE.split(answer)
    pieces[::2] = map(_plain_prose, pieces[::2])
    return "".join(pieces)


def _plain_prose(text: str) -> str:
    text = _EMPHASIS.sub(r"\2", _LINE_MARKS.sub("", text))
    return str(_CLOSING_APPEAL.sub("", _OPENING_APPEAL.sub(lambda appeal: appeal[1].upper(), text)))
