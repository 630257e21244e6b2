"""A claim compared with the sources word by word: how much of it is missing, and whether it is plainly wrong."""

import math
from collections.abc import Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from judgelab.graders.claims import Claim
from judgelab.graders.grounding.mentions import (
    NEGATORS,
    Keys,
    fact_keys,
    is_character,
    is_negated,
    is_number,
    key_set,
    keys,
    name_keys,
    stated_values,
    subject,
)
from judgelab.graders.grounding.sources import Sentence, SourceText, cover
from judgelab.text.numbers import find_numbers
from judgelab.text.words import spaced_words

NEAR_COPY = 0.85  # the share of a claim's keys that one sentence holds
LONGEST_PLAIN_CLAIM = 8  # keys; a longer claim joins several facts, whose names need not share a source
LONGEST_PLAIN_FACT = 4  # keys beside the names; only so brief a claim has a common word as its value


class Gaps(NamedTuple):
    """What the sources lack. Each is 0 for a claim in the sources' own words."""

    missing_share: float
    missing_count: float  # log(1 + n)
    missing_number: float
    missing_name: float


class Alignment(NamedTuple):
    sentences: list[Sentence]  # those that bear on it, best first
    gaps: Gaps
    copied: bool  # it repeats a stretch of one sentence
    borrowed: bool  # it takes a value that the sources give only for something else
    mismatched: bool  # it invents, swaps or negates something, unless it is a paraphrase
    literal: bool  # it is so plain, or so close to one sentence, that an NLI model is seldom wrong about it


def align_claim(claim: Claim, question: Keys, sources: Sequence[SourceText]) -> Alignment:
    evidence = cover(key_set(claim.text), question, sources)
    own = fact_keys(claim.said) or fact_keys(claim.text)
    missing = _missing(claim, own, evidence[0], sources)
    if missing and (claim.short or any(map(is_number, missing))):
        respelled = missing & _numbers_found(claim, evidence)
        own, missing = own - respelled, missing - respelled
    gaps = Gaps(
        len(missing) / max(len(own), 1),
        math.log1p(len(missing)),
        float(any(map(is_number, missing))),
        float(any(name & missing - question for name in name_keys(claim.said))),
    )
    named = _names_in(claim.text, sources)
    # The claim is about the names that it shares with the question, or else the one that opens it.
    opening = key_set(subject(claim.said if claim.short else claim.text))
    about = {name for name in named if name <= question} or named & {opening}
    plain = claim.short or (len(own) <= LONGEST_PLAIN_CLAIM and (bool(about) or any(map(is_number, own))))
    near = len(own & evidence[0].scope) >= NEAR_COPY * len(own)
    copied = not missing and bool(fact_keys(claim.said) - NEGATORS) and _is_copied(claim, sources)
    mismatched = (
        (plain and _invents(claim, own.difference(question, *about), missing, question, evidence))
        or _swaps(claim, own, evidence[0], sources)
        or _negates(claim, own, evidence[0])
    )
    borrowed = bool(about) and _borrows(claim, named, question, sources)
    return Alignment(evidence, gaps, copied, borrowed, mismatched and not copied, plain or near)


def _missing(claim: Claim, own: Keys, best: Sentence, sources: Sequence[SourceText]) -> Keys:
    """Any long Chinese text holds most characters, so one counts only in the best sentence or beside its neighbour."""
    missing = own.difference(*(source.keys for source in sources))
    if strays := frozenset(filter(is_character, own - best.scope)):
        pairs = [key for key in key_set(claim.said) - own if any(key in source.keys for source in sources)]
        return missing | strays.difference(*pairs)
    return missing


def _numbers_found(claim: Claim, evidence: Sequence[Sentence]) -> Keys:
    """The keys of the claim's numbers that the evidence gives in any spelling: "1.5 million" is "1,500,000"."""
    given = {number.value for sentence in evidence for number in find_numbers(sentence.text)}
    spans = [claim.said[number.start : number.end] for number in find_numbers(claim.said) if number.value in given]
    return key_set(" ".join(spans))


def _is_copied(claim: Claim, sources: Sequence[SourceText]) -> bool:
    """Whether its words stand in one sentence, in their order. A clause lifted from a denial does not count."""
    own = key_set(claim.said)
    holders = [sentence for source in sources for sentence in source.sentences if own <= sentence.keys]
    said = spaced_words(claim.said) if holders else ""
    return any(
        said in spaced_words(sentence.text) and (claim.short or is_negated(said) or not is_negated(sentence.text))
        for sentence in holders
    )


def _invents(claim: Claim, news: Keys, missing: Keys, question: Keys, evidence: Sequence[Sentence]) -> bool:
    """Whether the sources lack a number, a name, the value after an "is", or all that is new in the claim."""
    named = name_keys(claim.said)
    # Beside another name, a capitalised first word ("Settlers founded Eskholm") may well be none.
    named = named - {frozenset(keys(claim.said)[:1])} or named
    values = [news, *(news & value for value in stated_values(claim.said))]
    return (
        any(map(is_number, missing))
        or any(value and value <= missing for value in values)
        or (claim.short and 2 * len(news & missing) >= len(news) > 0)
        or not all(name <= question or any(_mentions(s.text, s.scope, {name}) for s in evidence) for name in named)
    )


def _swaps(claim: Claim, own: Keys, sentence: Sentence, sources: Sequence[SourceText]) -> bool:
    """Whether the claim is the sentence with another number or name in the same place."""
    strange = own - sentence.scope
    values = strange & frozenset(filter(is_number, strange)).union(*name_keys(claim.said))
    if not values or len(strange - values) > (1 - NEAR_COPY) * len(own):
        return False
    stated = key_set(claim.text)
    rivals = frozenset(filter(is_number, sentence.keys)).union(*name_keys(sentence.text)) - stated
    pairs = [pair for pair in pairwise(keys(claim.said)) if values.intersection(pair) and not values.issuperset(pair)]
    if any(pair in other.pairs for pair in pairs for source in sources for other in source.sentences):
        return False
    return any(
        ((left, rival) if right in values else (rival, right)) in sentence.pairs
        and is_number(rival) == is_number(right if right in values else left)
        for left, right in pairs
        for rival in rivals
    )


def _negates(claim: Claim, own: Keys, sentence: Sentence) -> bool:
    """Whether the two say much the same, and just one of them says "not"."""
    stated, found = own - NEGATORS, fact_keys(sentence.text) - NEGATORS
    if len(stated & sentence.scope) < NEAR_COPY * len(stated) or is_negated(claim.said) == is_negated(sentence.text):
        return False
    return is_negated(claim.said) or len(stated & found) >= NEAR_COPY * len(found)


def _borrows(claim: Claim, named: Set[Keys], question: Keys, sources: Sequence[SourceText]) -> bool:
    """Whether the sources give one of the claim's values only for another subject. Word overlap cannot see that."""
    own, stated = fact_keys(claim.said), key_set(claim.text)
    if len(own) > LONGEST_PLAIN_CLAIM:
        return False
    if claim.short and not any(s.title or _mentions(s.text, s.keys, named - {own}) for s in sources):
        named = name_keys(claim.said)  # the question may just call it something else
    plain = own.difference(*named)
    values = {name for name in name_keys(claim.said) if not name <= question}
    values |= {frozenset([key]) for key in plain - question if is_number(key) or len(plain) <= LONGEST_PLAIN_FACT}
    for value in values:
        others = named - {value}
        places = [(sentence, source) for source in sources for sentence in source.sentences if value <= sentence.keys]
        # A common word turns up anywhere by chance, so its sentence must also read like the claim.
        is_echoed = any(2 * len(sentence.keys & stated) > len(sentence.keys) for sentence, _ in places)
        is_distinctive = value in named or all(map(is_number, value)) or is_echoed
        if others and places and is_distinctive and all(_is_about_another(*place, others, stated) for place in places):
            return True
    return False


def _names_in(text: str, sources: Sequence[SourceText]) -> frozenset[Keys]:
    """The text's names. In a script without capitals, its opening characters, if they open a source as well."""
    if named := name_keys(text):
        return named
    opening = subject(text)
    return frozenset([key_set(opening)] if opening and any(s.topic.startswith(opening) for s in sources) else [])


def _is_about_another(sentence: Sentence, source: SourceText, named: Set[Keys], stated: Keys) -> bool:
    """Whether the sentence, or its whole source, has a subject of its own and is silent on what is named."""
    own_subject = key_set(subject(sentence.text))
    if not own_subject <= stated and len(sentence.keys - own_subject - stated) <= len(own_subject):
        return not _mentions(sentence.text, sentence.keys, named)
    return not key_set(source.topic) <= stated and not _mentions(source.text, source.keys, named)


def _mentions(text: str, found: Keys, named: Set[Keys]) -> bool:
    """A shorter form counts, as "Brenn" for "Ida Brenn", but "Eskholm Falls" is not "Port Eskholm"."""
    return any(name <= found or (name & found and any(other <= name for other in name_keys(text))) for name in named)
