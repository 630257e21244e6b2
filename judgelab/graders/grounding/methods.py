"""The groundedness graders that need no key."""

from collections.abc import Callable, Sequence

from judgelab.graders.aggregation import GroundingSettings, combine, over_evidence
from judgelab.graders.base import Part, Record, Verdict
from judgelab.graders.claims import split_claims
from judgelab.language import is_english
from judgelab.models import nli as models
from judgelab.text import sentences, terms


def overlap(records: Sequence[Record], settings: GroundingSettings) -> list[Verdict]:
    return [_grade(record, record.contexts, _overlaps, settings, "overlap") for record in records]


def lexical(records: Sequence[Record], settings: GroundingSettings) -> list[Verdict]:
    def cubed(pairs: list[tuple[str, str]]) -> list[float]:
        return [share**2 for share in _overlaps(pairs)]

    return [_grade(record, record.contexts, cubed, settings, "lexical") for record in records]


def nli(records: Sequence[Record], settings: GroundingSettings) -> list[Verdict]:
    return [_by_model(record, settings, "nli") for record in records]


def local(records: Sequence[Record], settings: GroundingSettings) -> list[Verdict]:
    return [_by_model(record, settings, "local") for record in records]


def _by_model(record: Record, settings: GroundingSettings, method: str) -> Verdict:
    automatic = models.ENGLISH if is_english(" ".join([record.answer, *record.contexts])) else models.MULTILINGUAL
    model = automatic if settings.model == "auto" else settings.model
    split = [sentences(context) for context in record.contexts]
    windows = [" ".join(found[start : start + 6]) for found in split for start in range(0, len(found), 5)]
    return _grade(
        record, windows, lambda pairs: models.entailment(model, pairs).tolist(), settings, f"{method}:{model}"
    )


def _overlaps(pairs: list[tuple[str, str]]) -> list[float]:
    return [len({*terms(claim)} & {*terms(evidence)}) / len({*terms(claim)}) for evidence, claim in pairs]


def _grade(
    record: Record,
    evidence: Sequence[str],
    score: Callable[[list[tuple[str, str]]], list[float]],
    settings: GroundingSettings,
    method: str,
) -> Verdict:
    parts = []
    for claim in split_claims(record):
        scores = score([(text, claim.text) for text in evidence])
        best = evidence[scores.index(max(scores))] if scores else ""
        parts.append(Part(claim.text, over_evidence(scores, settings), claim.start, claim.end, best))
    return combine(parts, settings, method)
