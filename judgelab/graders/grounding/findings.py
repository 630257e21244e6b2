"""The evidence that each method finds for an answer's claims, before any fitted weight turns it into scores."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.claims import Claim, split_claims
from judgelab.graders.grounding.comparison import Alignment, Gaps, align_claim
from judgelab.graders.grounding.mentions import Keys, key_set
from judgelab.graders.grounding.sources import SourceText, best_window, citation, premise, read_source, sentence_windows
from judgelab.graders.settings import AUTO, GroundingSettings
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


@dataclass(slots=True)
class Support:
    """One piece of evidence for a claim. It scores `ceiling`, times the combiner's probability if it has features."""

    evidence: str
    ceiling: float = 1.0
    features: tuple[float, ...] = ()
    premise: str | None = None  # what the NLI model has to read, if anything
    alignment: Alignment | None = None
    sources: Sequence[SourceText] = ()  # where to look again if the premise falls short
    entailment: float = 0.0


class Examination(NamedTuple):
    claims: list[tuple[Claim, list[Support]]]
    method: str


def examine(method: Method, records: Sequence[Record], settings: GroundingSettings) -> Iterable[Examination]:
    if method in ("overlap", "lexical"):
        return (Examination(list(_find(method, record, settings)), method) for record in records)
    examined, unread = [], []
    for record in records:
        model = choose_model([record.answer, f"{record.question} {record.answer}", *record.contexts], settings)
        examined.append(Examination(list(_find(method, record, settings)), f"{method}: {short_name(model)}"))
        for claim, supports in examined[-1].claims:
            unread += [(model, claim, support) for support in supports if support.premise]
    _read(unread)
    # Sentences picked from a long source can lose their sense, so a doubted claim is read again in a whole window.
    for _, claim, support in unread:
        is_doubted = support.sources and support.entailment < PASS_MARK
        support.premise = best_window(key_set(claim.text), support.sources) if is_doubted else None
    _read([(model, claim, support) for model, claim, support in unread if support.premise])
    for _, _, support in unread:
        _apply_entailment(support)
    return examined


def choose_model(texts: Sequence[str], settings: GroundingSettings, english: str = nli.ENGLISH) -> str:
    """The NLI model that the user named, or else one that can read all of the texts."""
    if settings.model != AUTO:
        return settings.model
    return english if all(map(is_english, texts)) else nli.MULTILINGUAL


def _find(method: Method, record: Record, settings: GroundingSettings) -> Iterator[tuple[Claim, list[Support]]]:
    sources = [source for source in map(read_source, dict.fromkeys(record.contexts)) if source.sentences]
    read_whole = sources if method == "nli" else []
    if method == "local":  # words cannot find the evidence in a source of another language
        english = is_english(f"{record.question} {record.answer}")
        read_whole = [source for source in sources if is_english(source.text) != english]
    windows = [window for source in read_whole for window in sentence_windows(source)]
    others = [source for source in sources if source not in read_whole]
    # The best evidence may join sentences of several sources. Noisy-OR needs each source's own score.
    pools = [others] if others and settings.over_evidence == "max" else [[source] for source in others]
    for claim in split_claims(record):
        if method == "overlap":
            yield claim, [_overlap(key_set(claim.said), source) for source in sources]
        else:
            aligned = [_aligned(method, claim, key_set(record.question), pool) for pool in pools]
            yield claim, aligned + [Support(window, premise=window) for window in windows]


def _overlap(stated: Keys, source: SourceText) -> Support:
    best = max(source.sentences, key=lambda sentence: len(stated & sentence.keys))
    return Support(best.text, len(stated & source.keys) / max(len(stated), 1))


def _aligned(method: Method, claim: Claim, question: Keys, sources: list[SourceText]) -> Support:
    found = align_claim(claim, question, sources)
    evidence = citation(key_set(claim.text), found.sentences, sources)
    if found.copied and not found.borrowed:
        return Support(evidence)
    if method == "lexical":
        return Support(evidence, _ceiling(found, suspect=found.mismatched), found.gaps)
    return Support(evidence, premise=premise(found.sentences, sources), alignment=found, sources=sources)


def _read(unread: Sequence[tuple[str, Claim, Support]]) -> None:
    asked = [(model, str(support.premise), _hypothesis(claim)) for model, claim, support in unread]
    for (_, _, support), entailment in zip(unread, nli.by_model(nli.entailment, asked), strict=True):
        support.entailment = max(support.entailment, entailment)


def _hypothesis(claim: Claim) -> str:
    """A bare answer is put as a statement, or the model entails any pair whose question alone fits the premise."""
    return f"{claim.text.removesuffix(claim.said)}The answer is {claim.said}" if claim.short else claim.text


def _apply_entailment(support: Support) -> None:
    found, entailment = support.alignment, support.entailment
    if found is None:
        support.ceiling = entailment
        return
    needs_entailing = found.mismatched or found.gaps.missing_share >= MOSTLY_NEW
    suspect = (needs_entailing and entailment < PASS_MARK) or (found.literal and entailment < MIN_ENTAILMENT)
    clipped = min(max(entailment, 1 - SURE), SURE)
    support.ceiling = _ceiling(found, suspect=suspect)
    support.features = (*found.gaps, math.log(clipped / (1 - clipped)) / ENTAILMENT_SCALE)


def _ceiling(found: Alignment, *, suspect: bool) -> float:
    return BORROWED_CEILING if found.borrowed else SUSPECT_CEILING if suspect else 1.0
