"""Factuality from a groundedness verdict's claims: FActScore's share (Min et al. 2023) and F1@K (Wei et al. 2024)."""

from collections.abc import Sequence

from judgelab.graders.base import PASS_MARK, Part
from judgelab.text import term_set


def supported_share(parts: Sequence[Part], weights: Sequence[float] | None = None) -> float | None:
    """sum(w s) / sum(w), where s is 1 for a supported claim and else 0. None when there is nothing to weigh."""
    weights = [1.0] * len(parts) if weights is None else weights
    supported = sum(weight for part, weight in zip(parts, weights, strict=True) if part.score >= PASS_MARK)
    return supported / sum(weights) if any(weights) else None


def topic_weights(question: str, parts: Sequence[Part]) -> list[float]:
    """How much each claim matters: 1, and 1 more for each of the question's terms that it takes up."""
    return [1 + len(term_set(question) & term_set(part.text)) for part in parts]


def f1_at_k(parts: Sequence[Part], k: int) -> float:
    """The harmonic mean of the supported share and recall, min(supported / k, 1): k supported facts are enough."""
    supported = sum(part.score >= PASS_MARK for part in parts)
    if not supported:
        return 0.0
    precision, recall = supported / len(parts), min(supported / k, 1)
    return 2 * precision * recall / (precision + recall)
