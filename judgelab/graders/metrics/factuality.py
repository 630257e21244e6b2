"""Factuality from a groundedness verdict's claims: FActScore's share (Min et al. 2023) and F1@K (Wei et al. 2024)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from judgelab.core.statuses import OK
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.metric import QUARTER_SCALE, Grader, Guideline, Metric
from judgelab.graders.settings import JudgeSettings
from judgelab.text.words import term_set


def _supported_share(record: Record, parts: Sequence[Part], settings: JudgeSettings) -> float | None:
    """The weighted share of supported claims. Under `on_topic`, one weighs 1 more for each term of the question."""
    asked = term_set(record.question) if settings.fact_weights == "on_topic" else frozenset()
    weights = [1 + len(asked & term_set(part.text)) for part in parts]
    supported = sum(weight for part, weight in zip(parts, weights, strict=True) if part.score >= PASS_MARK)
    return supported / sum(weights) if parts else None


def f1_at_k(parts: Sequence[Part], k: int) -> float:
    """The harmonic mean of the supported share and recall, min(supported / k, 1): k supported facts are enough."""
    supported = sum(part.score >= PASS_MARK for part in parts)
    if not supported:
        return 0.0
    precision, recall = supported / len(parts), min(supported / k, 1)
    return 2 * precision * recall / (precision + recall)


def _from_claims(score: Callable[[Record, Sequence[Part], JudgeSettings], float | None]) -> Grader:
    def verdict(record: Record, grounded: Verdict, settings: JudgeSettings) -> Verdict:
        if grounded.status != OK:
            return grounded
        return replace(grounded, score=score(record, grounded.parts, settings), parts=())

    return lambda records, judge: [
        verdict(record, grounded, judge.settings)
        for record, grounded in zip(records, judge.grade("groundedness", records), strict=True)
    ]


METRICS = [
    Metric(
        "factuality",
        needs=("answer", "contexts"),
        guideline=Guideline(
            "What share of the answer's claims do the contexts support?",
            ("question", "contexts", "answer"),
            QUARTER_SCALE,
        ),
        derive=_from_claims(_supported_share),
    ),
    Metric(
        "factual_f1",
        needs=("answer", "contexts"),
        phrase="F1@K",
        derive=_from_claims(lambda _, parts, settings: f1_at_k(parts, settings.facts_wanted)),
    ),
]
