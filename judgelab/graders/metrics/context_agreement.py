"""Whether retrieved sources contradict each other on what the question asks. 1 means that they agree.

An answer from an outdated page is grounded, relevant and wrong: only the other sources can show it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.grounding.binding import LONGEST_PLAIN_CLAIM, is_about_another, mentions, named_in
from judgelab.graders.grounding.findings import choose_model
from judgelab.graders.grounding.mentions import NEGATORS, Keys, is_negated, key_set, subject
from judgelab.graders.grounding.slots import Slot, clashes, slots
from judgelab.graders.grounding.sources import Sentence, SourceText, excerpt, read_source
from judgelab.graders.metric import Guideline, Metric
from judgelab.graders.settings import GroundingSettings
from judgelab.models import nli
from judgelab.models.local import short_name

STATEMENTS_A_SOURCE = 3
SAME_MATTER = 0.5  # the share of its keys that a sentence must have in common with one that is like it
CERTAIN = 0.9  # NLI models call many unrelated sentences contradictory, but seldom this surely in both directions


@dataclass(frozen=True, slots=True)
class _Statement:
    sentence: Sentence
    source: SourceText
    date: str | None

    def __str__(self) -> str:
        return f'"{self.sentence.text}"' + (f" ({self.date})" if self.date else "")


@dataclass(frozen=True, slots=True)
class _Suspect:
    first: _Statement
    second: _Statement
    values_differ: bool

    def both_ways(self) -> list[tuple[str, str]]:
        first, second = (excerpt([each.sentence], each.source.title) for each in (self.first, self.second))
        return [(first, self.second.sentence.text), (second, self.first.sentence.text)]


def lexical(records: Sequence[Record], settings: GroundingSettings) -> list[Verdict]:
    """Two sources conflict when they give different values for one attribute of what the question is about."""
    return [_verdict(record, [s for s in _suspects(record) if s.values_differ], "lexical") for record in records]


def local(records: Sequence[Record], settings: GroundingSettings) -> list[Verdict]:
    """An NLI model clears values that are one in two wordings, and finds conflicts that lie in no value."""
    models = [choose_model(record, settings, nli.ENGLISH_THREE_WAY) for record in records]
    suspects = [list(_suspects(record)) for record in records]

    def asked(values_differ: bool) -> list[tuple[str, str, str]]:
        chosen = ((model, s) for model, found in zip(models, suspects, strict=True) for s in found)
        return [(model, *pair) for model, s in chosen if s.values_differ == values_differ for pair in s.both_ways()]

    entailed, contradicted = nli.by_model(nli.entailment, asked(True)), nli.by_model(nli.contradiction, asked(False))

    def conflicts(suspect: _Suspect) -> bool:
        if suspect.values_differ:
            return max(next(entailed), next(entailed)) < PASS_MARK
        return min(next(contradicted), next(contradicted)) >= CERTAIN

    return [
        _verdict(record, list(filter(conflicts, found)), f"local: {short_name(model)}")
        for record, model, found in zip(records, models, suspects, strict=True)
    ]


def _verdict(record: Record, conflicts: Sequence[_Suspect], method: str) -> Verdict:
    if not any(map(str.strip, record.contexts)):
        return Verdict(None, "no_contexts", method=method)
    if not conflicts:
        return Verdict(1.0, reason="No two sources contradict each other on what was asked.", method=method)
    parts = tuple(Part(each.first.sentence.text, 0.0, evidence=each.second.sentence.text) for each in conflicts)
    reason = f"The sources disagree: {conflicts[0].first} against {conflicts[0].second}."
    return Verdict(0.0, reason=reason, parts=parts, method=method)


def _suspects(record: Record) -> Iterator[_Suspect]:
    """Pairs of sentences from different sources that speak to the question, about the same thing."""
    sources = list(map(read_source, record.contexts))
    named = named_in(record.question, [source for source in sources if source.sentences])
    name = frozenset[str]().union(*named)
    asked = key_set(record.question) - name
    answered = key_set(record.answer) - key_set(record.question)
    if len(answered) > LONGEST_PLAIN_CLAIM:  # a long answer gives many values that were not asked for
        answered = frozenset()
    wanted = asked | answered | _attributes_with(answered, sources, name)
    statements = [
        _Statement(sentence, source, record.context_dates[index] if index < len(record.context_dates) else None)
        for index, source in enumerate(sources)
        for sentence in _on_subject(source, sources, named, wanted)
    ]
    for first, second in combinations(statements, 2):
        if first.source is second.source or _about(first, named) != _about(second, named):
            continue
        alike = _are_alike(first.sentence.keys - name, second.sentence.keys - name, asked)
        found = clashes(slots(first.sentence.text, name), slots(second.sentence.text, name))
        # "The basic plan costs 10" and "the pro plan costs 20" differ in a word that the question chose between.
        parallel = alike and not (first.sentence.keys ^ second.sentence.keys) & asked
        if any(parallel or (named and _is_wanted(*clash, asked, answered)) for clash in found) or (
            alike and _denies(first.sentence, second.sentence)
        ):
            yield _Suspect(first, second, values_differ=True)
        elif alike and not found:
            yield _Suspect(first, second, values_differ=False)


def _attributes_with(answered: Keys, sources: Sequence[SourceText], name: Keys) -> Keys:
    """The attributes whose value the answer gives. They show how the sources word what was asked."""
    holders = (sentence for source in sources for sentence in source.sentences if sentence.keys & answered)
    found = (slot for sentence in holders for slot in slots(sentence.text, name) if slot.value <= answered)
    return frozenset(key for slot in found for key in slot.attribute)


def _are_alike(one: Keys, other: Keys, asked: Keys) -> bool:
    """Whether two sentences are much the same, and touch the question."""
    shared = one & other
    return one != other and bool(shared & asked) and len(shared) >= SAME_MATTER * max(len(one), len(other))


def _denies(one: Sentence, other: Sentence) -> bool:
    return is_negated(one.text) != is_negated(other.text) and one.keys ^ other.keys <= NEGATORS


def _is_wanted(one: Slot, other: Slot, asked: Keys, answered: Keys) -> bool:
    """Whether the question asks for the attribute, or the answer gives one of its values."""
    if one.value <= asked or other.value <= asked:
        return False
    return bool(one.attribute & other.attribute & asked) or one.value <= answered or other.value <= answered


def _on_subject(
    source: SourceText, sources: Sequence[SourceText], named: frozenset[Keys], wanted: Keys
) -> list[Sentence]:
    """The sentences that bear most on the question. A source that names nothing counts if no other subject is near."""
    if not source.sentences:
        return []
    silent = [other for other in sources if named and other.sentences and not mentions(other.text, other.keys, named)]
    if source in silent and any(other.topic for other in silent):
        return []
    stated = wanted.union(*named)
    bearing = [sentence for sentence in source.sentences if sentence.keys & wanted]
    bearing = [sentence for sentence in bearing if not named or not is_about_another(sentence, source, named, stated)]
    return sorted(bearing, key=lambda sentence: -len(sentence.keys & wanted))[:STATEMENTS_A_SOURCE]


def _about(statement: _Statement, named: frozenset[Keys]) -> object:
    """Which of the question's names a statement is about, or without names, its own subject."""
    if len(named) == 1:
        return named
    for found in (statement.sentence.scope, statement.source.keys):
        if held := {name for name in named if name <= found}:
            return held
    return key_set(subject(statement.sentence.text) or statement.source.topic)


METRICS = [
    Metric(
        "context_agreement",
        needs=("contexts",),
        pass_or_fail=True,
        guideline=Guideline("No context contradicts another.", ("question", "contexts")),
        methods={
            "lexical": lambda records, judge: lexical(records, judge.settings.grounding),
            "local": lambda records, judge: local(records, judge.settings.grounding),
        },
        default_methods=dict.fromkeys(("simulated", "llm", "custom"), "lexical"),
    )
]
