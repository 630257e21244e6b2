"""Questions that mean nothing to someone who has not seen their passage. The rules know English and Chinese."""

import polars as pl

_SOURCE = "passage|excerpt|paragraph|sentence|text|article|document|context"
_POINTS_AT_SOURCE = (
    rf"(?i)\b(?:in|to|from|on) (?:the|this) (?:(?:given|provided|above) )?(?:{_SOURCE})\s*(?:[,?:]|$)"
    rf"|\b(?:the|this) (?:{_SOURCE}) (?:say|state|mention|describe|discuss|suggest|about|is about)"
    r"|\b(?:mentioned|described|discussed|stated) (?:above|here|earlier)\b|\baforementioned\b"
    r"|(?:本|上|原)文(?:中|提|说|的)|(?:^|在)文中|这(?:段话|篇文章|句话)|上述"
)
_PLACEHOLDERS = (
    "town|city|village|country|company|organi[sz]ation|author|study|paper|product|film|book|team|project|person|event"
)
# Only an early pronoun counts: a later one usually stands for something that the question has named.
_POINTS_ELSEWHERE = (
    r"(?i)^(?:\S+ ){0,3}(?:he|she|they|his|her|its|their)\b|^it\b"
    r"|\b(?:does|did) it (?:have|contain|mean)\b|\bit\s*\?|\b(?:this|these) (?:\w+ ?){1,2}\?"
    rf"|\b(?:the|this) (?:{_PLACEHOLDERS})(?:'s .*| \w+)?\s*\?"
)
_NAME = r"""\s["“(]?\p{Lu}|\d|^\p{Lu}\w+'s\b"""
_OPENS_WITH_PRONOUN = r"^(?:[他她它]|该[镇市国公产])"


def cannot_stand_alone(question: pl.Expr) -> pl.Expr:
    """True where a question refers to "the passage", or names nothing and leans on "it" or "the town"."""
    nameless = question.str.contains(_POINTS_ELSEWHERE) & ~question.str.contains(_NAME)
    return nameless | question.str.contains(_POINTS_AT_SOURCE) | question.str.contains(_OPENS_WITH_PRONOUN)
