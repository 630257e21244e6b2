"""What each method finds out about an answer's claims, before any fitted weight turns that into scores."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.claims import Claim, split_claims
from judgelab.graders.grounding.comparison import Alignment, Gaps, align_claim
from judgelab.graders.grounding.mentions import key_set
from judgelab.graders.grounding.sources import (
    SourceText,
    citation,
    premise,
    read_sources,
    sentence_windows,
    surroundings,
)
from judgelab.graders.settings import GroundingSettings
from judgelab.models import nli
from judgelab.models.local import short_name
from judgelab.text.language import is_english

Method = Literal["overlap", "lexical", "nli", "local"]

FEATURES: dict[Method, tuple[str, ...]] = {"lexical": Gaps._fields, "local": (*Gaps._fields, "entailment")}
# A claim that a check has caught fails, however many of its words are found. These are the most that it can score.
BORROWED_CEILING = 0.2
SUSPECT_CEILING = 0.45
MOSTLY_NEW = 0.5  # a claim that lacks this share of its words passes only as a paraphrase
MIN_ENTAILMENT = 0.01  # an entailment below this fails a literal claim
SURE = 0.999  # beyond this, a model's probabilities no longer rank
ENTAILMENT_SCALE = 4  # gives entailment the range of the other features, which share one prior


@dataclass(frozen=True, slots=True)
class Support:
    """One piece of evidence for a claim. It scores `ceiling`, times the combiner's probability if it has features."""

    evidence: str
    ceiling: float
    features: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Examination:
    claims: list[tuple[Claim, list[Support]]]
    method: str


@dataclass(slots=True)
class _Reading:
    """A finding that waits for the model to read a premise."""

    premise: str
    evidence: str
    comparison: Alignment | None = None
    sources: Sequence[SourceText] = ()  # where to look again if the premise falls short
    entailment: float = 0.0


_Plan = list[tuple[Claim, list[Support | _Reading]]]
_Waiting = tuple[str, Claim, _Reading]  # with the model that will read it


def examine(method: Method, records: Sequence[Record], settings: GroundingSettings) -> Iterable[Examination]:
    if method == "overlap":
        return map(_overlap, records)
    if method == "lexical":
        return (_lexical(record, settings) for record in records)
    return _with_model(method, _plan_local if method == "local" else _plan_nli, records, settings)


def _overlap(record: Record) -> Examination:
    def finding(claim: Claim, source: SourceText) -> Support:
        stated = key_set(claim.said)
        best = max(source.sentences, key=lambda sentence: len(stated & sentence.keys))
        return Support(best.text, len(stated & source.keys) / max(len(stated), 1))

    sources = read_sources(record.contexts)
    return Examination([(claim, [finding(claim, s) for s in sources]) for claim in split_claims(record)], "overlap")


def _lexical(record: Record, settings: GroundingSettings) -> Examination:
    def finding(claim: Claim, sources: list[SourceText]) -> Support:
        found = align_claim(claim, key_set(record.question), sources)
        evidence = citation(key_set(claim.text), found.sentences, sources)
        if found.copied and not found.borrowed:
            return Support(evidence, 1.0)
        return Support(evidence, _ceiling(found, suspect=found.mismatched), found.gaps)

    pools = _pools(read_sources(record.contexts), settings)
    return Examination([(claim, [finding(claim, pool) for pool in pools]) for claim in split_claims(record)], "lexical")


def _pools(sources: list[SourceText], settings: GroundingSettings) -> list[list[SourceText]]:
    """The best evidence may join sentences of several sources. Noisy-OR needs each source's own score."""
    if settings.over_evidence == "noisy_or":
        return [[source] for source in sources]
    return [sources] if sources else []


def _plan_nli(record: Record, settings: GroundingSettings) -> _Plan:
    sources = read_sources(record.contexts)
    return [(claim, [*_read_whole(sources)]) for claim in split_claims(record)]


def _plan_local(record: Record, settings: GroundingSettings) -> _Plan:
    def step(claim: Claim, sources: list[SourceText]) -> Support | _Reading:
        found = align_claim(claim, key_set(record.question), sources)
        evidence = citation(key_set(claim.text), found.sentences, sources)
        if found.copied and not found.borrowed:
            return Support(evidence, 1.0)
        return _Reading(premise(found.sentences, sources), evidence, found, sources)

    sources = read_sources(record.contexts)
    # Words cannot find the evidence in a source of another language, so the model reads all of it.
    english = is_english(f"{record.question} {record.answer}")
    foreign = [source for source in sources if is_english(source.text) != english]
    pools = _pools([source for source in sources if source not in foreign], settings)
    return [(claim, [*(step(claim, pool) for pool in pools), *_read_whole(foreign)]) for claim in split_claims(record)]


def _read_whole(sources: Sequence[SourceText]) -> list[_Reading]:
    return [_Reading(window, window) for source in sources for window in sentence_windows(source)]


def _with_model(
    method: Method,
    plan: Callable[[Record, GroundingSettings], _Plan],
    records: Sequence[Record],
    settings: GroundingSettings,
) -> Iterator[Examination]:
    plans = [(choose_model(record, settings), plan(record, settings)) for record in records]
    waiting = [
        (model, claim, step)
        for model, claims in plans
        for claim, steps in claims
        for step in steps
        if isinstance(step, _Reading)
    ]
    _read(waiting)
    _read(list(_second_looks(waiting)))
    for model, claims in plans:
        found = [(claim, [_finish(s) if isinstance(s, _Reading) else s for s in steps]) for claim, steps in claims]
        yield Examination(found, f"{method}: {short_name(model)}")


def _read(waiting: Sequence[_Waiting]) -> None:
    asked = [(model, reading.premise, _hypothesis(claim)) for model, claim, reading in waiting]
    for (_, _, reading), entailment in zip(waiting, nli.by_model(nli.entailment, asked), strict=True):
        reading.entailment = max(reading.entailment, entailment)


def _hypothesis(claim: Claim) -> str:
    """A bare answer is put as a statement, or the model entails any pair whose question alone fits the premise."""
    return f"{claim.text.removesuffix(claim.said)}The answer is {claim.said}" if claim.short else claim.text


def _second_looks(waiting: Sequence[_Waiting]) -> Iterator[_Waiting]:
    """Sentences picked from a long source can lose their sense, so a doubted claim is read again in a window."""
    for model, claim, reading in waiting:
        doubted = reading.entailment < PASS_MARK and reading.sources
        if doubted and (window := surroundings(key_set(claim.text), reading.sources)):
            reading.premise = window
            yield model, claim, reading


def choose_model(record: Record, settings: GroundingSettings, english: str = nli.ENGLISH) -> str:
    """The model that the user named, or else one that can read all of the record."""
    if settings.model != "auto":
        return settings.model
    texts = (record.answer, f"{record.question} {record.answer}", *record.contexts)
    return english if all(map(is_english, texts)) else nli.MULTILINGUAL


def _finish(reading: _Reading) -> Support:
    found, entailment = reading.comparison, reading.entailment
    if found is None:
        return Support(reading.evidence, entailment)
    needs_entailing = found.mismatched or found.gaps.missing_share >= MOSTLY_NEW
    suspect = (needs_entailing and entailment < PASS_MARK) or (found.literal and entailment < MIN_ENTAILMENT)
    clipped = min(max(entailment, 1 - SURE), SURE)
    return Support(
        reading.evidence,
        _ceiling(found, suspect=suspect),
        (*found.gaps, math.log(clipped / (1 - clipped)) / ENTAILMENT_SCALE),
    )


def _ceiling(found: Alignment, *, suspect: bool) -> float:
    return BORROWED_CEILING if found.borrowed else SUSPECT_CEILING if suspect else 1.0
