"""The parts of an answer that assert nothing about the world: markup, citations, courtesy and talk of the sources."""

import regex

from judgelab.abstention import is_abstention

_FLAGS = regex.VERBOSE | regex.IGNORECASE
_SOURCE = r"(?:passage|source|doc(?:ument)?|context|article|text|excerpt|snippet|information)s?"
_NUMBERS = r"(?:[\ :\#]*\d{1,2}(?:(?:,\ |,?\ and\ |\ &\ )(?:passage\ )?\d{1,2})*\b)"
_THE_SOURCES = rf"""(?:(?:the|these|this|both|all)\ (?:(?:given|provided|retrieved|above
    |first|second|third|three|news)\ )?{_SOURCE}\b
    (?:\ (?:provided|given|above))?(?:\ in\ the\ (?:\w+\ )?{_SOURCE}\b)?{_NUMBERS}?|{_SOURCE}{_NUMBERS})"""

_MARKUP = regex.compile(
    rf"""^(?:(?:[-*•>]|\#{{1,6}}|(?:step\ )?\d{{1,2}}[.)]|step\ \d{{1,2}}:)\s+)+ | [*`|]+ | __
    | \]\([^()\s]*\) | \[(?=[^\[\]]{{1,200}}\]\()
    | \s?[\[【]\^?\d{{1,3}}(?:[,–-]\s?\d{{1,3}})*[\]】]
    | \s?[(\[]\ ?(?:[\w:]+\ ){{0,3}}{_SOURCE}(?:[\s_\#]*\d|:)[^()\[\]]{{0,60}}[)\]]""",
    _FLAGS,
)
_ATTRIBUTION = regex.compile(
    rf"""(?:,\ )?\b(?:based\ on|according\ to|as\ (?:\w+ed|shown|per)\ (?:in|by)|as\ per)
        \ {_THE_SOURCES}(?:,(?=\ )|(?=\W*$))
    | ^(?:in|from)\ {_THE_SOURCES},
    | ^{_THE_SOURCES}(?::|\ (?:also\ )?(?:state|say|mention|note|suggest|indicate|explain|report|show)s?\ that\b)
    | 根据(?:提供的|上述|以上)?(?:文档|资料|信息|上下文|材料)[，,]""",
    _FLAGS,
)
_OPENER = regex.compile(
    r"""^\W*?(?:(?:(?:yes|no|yeah?|yep|sure|well|oh|ok(?:ay)?|certainly|of\ course|great\ question|however
        |therefore|thus|also|additionally|furthermore|moreover|finally|overall|unfortunately
        |in\ (?:summary|conclusion|short|addition)|for\ (?:example|instance))\ ?,
    | no\.(?=\ \D) | (?:please\ )?note\ that | it(?:['’]s|\ is)\ (?:also\ )?(?:important\ to\ note|worth\ noting)\ that
    | (?:short\ |final\ )?answer: | the\ answer\ (?:to\ (?:the|your)\ (?:\w+\ )?question\ )?is\b:?)\s*)+""",
    _FLAGS,
)
_COURTESY = regex.compile(
    r"""(?:(?:(?:that(?:['’]s|\ is)|what)\ an?\ )?(?:very\ |really\ )?(?:great|good|excellent|interesting)\ question
        |sure(?:\ thing)?|certainly|of\ course|absolutely|ok(?:ay)?|hello|hi(?:\ there)?|good\ luck|enjoy|stay\ safe
        |that['’]s\ it|you(?:['’]re|\ are)\ (?:very\ )?welcome|no\ problem|have\ a\ \w+\ day|best\ regards|sorry
        |(?:many\ )?thank(?:s|\ you)(?:\ (?:so|very)\ much)?(?:\ for\ (?:\w+\ ?){1,5})?
        |(?:i(?:['’]m|\ am|['’]d\ be|\ would\ be)\ )?(?:happy|glad)\ (?:to|i\ could)\ (?:help|assist)(?:\ \w+){0,4}
        |i\ can\ help(?:\ \w+){0,4}|i\ apologi[sz]e(?:\ \w+){0,4}
        |你好|您好|好的|当然|谢谢\w{0,6}|(?:这是)?个?好问题|希望\w{0,12}帮\w{0,4})\W*$
    | (?:i\ )?hope\ (?:that|this|it|the\ \w+)\ (?:\w+\ )?(?:help|answer|clarif|(?:is|was)\ (?:help|use)ful)
    | (?:please\ )?(?:let\ me\ know|feel\ free\ to\ (?:ask|reach)|(?:do\ not|don['’]t)\ hesitate)
    | if\ you\ (?:have|need)\ (?:any\ )?(?:(?:more|other|further|additional)\ )?(?:questions|help|assistance)
    | (?!did\ you\ know)(?:who|what|when|where|which|why|how|is|are|was|do|does|did|can|could|would|will|shall
        |have|any\w*)\b[^.]*\?\W*$""",
    _FLAGS,
)
_ANNOUNCEMENT = regex.compile(
    r"(?:here(?:['’]s|\ is|\ are)|below\ (?:is|are))\b[^:]*:$|.*\bfollow these steps:$", _FLAGS
)
# A quick test that spares most sentences the full one for an abstention.
_NEGATIVE = regex.compile(r"\b(?:no|not|none|cannot|unable|impossible)\b|n['’]t\b|[不没无未]", _FLAGS)


def asserted(sentence: str) -> str:
    """What is left of a sentence to check, on one line: often all of it, and nothing for "I hope that helps"."""
    text: str = " ".join(_MARKUP.sub("", sentence).split())
    text = _OPENER.sub("", text)
    text = _OPENER.sub("", _ATTRIBUTION.sub("", text).strip())
    if _COURTESY.match(text) or _ANNOUNCEMENT.match(text) or (_NEGATIVE.search(text) and is_abstention(text)):
        return ""
    return text
