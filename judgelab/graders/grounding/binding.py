"""Whether a value is said of the same thing in a claim as in the sources. Word overlap is blind to that."""

from collections.abc import Sequence, Set

from judgelab.graders.claims import Claim
from judgelab.graders.grounding.mentions import Keys, fact_keys, is_number, key_set, name_keys, subject
from judgelab.graders.grounding.sources import Sentence, SourceText

LONGEST_PLAIN_CLAIM = 8  # keys; a longer claim joins several facts, whose names need not share a source
LONGEST_PLAIN_FACT = 4  # keys beside the names; only so brief a claim has a common word as its value


def borrows(claim: Claim, question: Keys, sources: Sequence[SourceText]) -> bool:
    """Whether the claim takes a value that the sources give only for something else."""
    own, stated = fact_keys(claim.said), key_set(claim.text)
    if len(own) > LONGEST_PLAIN_CLAIM or not subjects(claim, question, sources):
        return False
    named = named_in(claim.text, sources)
    if claim.short and not any(source.title or mentions(source.text, source.keys, named - {own}) for source in sources):
        named = name_keys(claim.said)  # the question may just call it something else
    plain = own.difference(*named)
    values = {name for name in name_keys(claim.said) if not name <= question}
    values |= {frozenset([key]) for key in plain - question if is_number(key) or len(plain) <= LONGEST_PLAIN_FACT}
    for value in values:
        others = named - {value}
        places = [(sentence, source) for source in sources for sentence in source.sentences if value <= sentence.keys]
        # A common word turns up anywhere by chance, so its sentence must also read like the claim.
        is_telling = value in named or all(map(is_number, value)) or any(_echoes(s, stated) for s, _ in places)
        if others and places and is_telling and all(is_about_another(*place, others, stated) for place in places):
            return True
    return False


def subjects(claim: Claim, question: Keys, sources: Sequence[SourceText]) -> list[Keys]:
    """What the claim is about: the names that it shares with the question, or else the one that opens it."""
    named = named_in(claim.text, sources)
    return [name for name in named if name <= question] or [
        *named & {key_set(subject(claim.said if claim.short else claim.text))}
    ]


def named_in(text: str, sources: Sequence[SourceText]) -> frozenset[Keys]:
    """The text's names. In a script without capitals, its opening characters, if they open a source as well."""
    if named := name_keys(text):
        return named
    opening = subject(text)
    return frozenset([key_set(opening)] if opening and any(s.topic.startswith(opening) for s in sources) else [])


def is_about_another(sentence: Sentence, source: SourceText, named: Set[Keys], stated: Keys) -> bool:
    """Whether the sentence, or its whole source, has a subject of its own and is silent on what is named."""
    own_subject = key_set(subject(sentence.text))
    if not own_subject <= stated and len(sentence.keys - own_subject - stated) <= len(own_subject):
        return not mentions(sentence.text, sentence.keys, named)
    return not key_set(source.topic) <= stated and not mentions(source.text, source.keys, named)


def mentions(text: str, found: Keys, named: Set[Keys]) -> bool:
    """A shorter form counts, as "Brenn" for "Ida Brenn", but "Eskholm Falls" is not "Port Eskholm"."""
    return any(name <= found or (name & found and any(other <= name for other in name_keys(text))) for name in named)


def _echoes(sentence: Sentence, stated: Keys) -> bool:
    return 2 * len(sentence.keys & stated) > len(sentence.keys)
