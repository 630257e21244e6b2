"""How the scores of claims become the score of an answer."""

import math
from collections.abc import Iterable, Sequence

from judgelab.graders.base import PASS_MARK, Part, Verdict
from judgelab.graders.settings import GroundingSettings

CLAIMS_NAMED = 3


def noisy_or(scores: Iterable[float]) -> float:
    """1 - prod(1 - s). Weak evidence adds up: four snippets at 0.2 pass."""
    return 1 - math.prod(1 - score for score in scores)


def combine(parts: Sequence[Part], settings: GroundingSettings, method: str = "") -> Verdict:
    """An answer's verdict from its scored claims. The reason names the least supported."""
    if not parts:
        return Verdict(None, "no_claims", "The answer states nothing that needs a check.", method=method)
    scores = [part.score for part in parts]
    score = {"mean": sum(scores) / len(scores), "min": min(scores), "product": math.prod(scores)}[settings.over_claims]
    return Verdict(score, reason=_reason(parts, score), parts=tuple(parts), method=method)


def _reason(parts: Sequence[Part], score: float) -> str:
    unsupported = sorted((part for part in parts if part.score < PASS_MARK), key=lambda part: part.score)
    if not unsupported and score < PASS_MARK:
        return f'Small doubts add up. The least supported claim is "{min(parts, key=lambda part: part.score).text}"'
    if not unsupported:
        return "Every claim is supported."
    named = "; ".join(f'"{part.text}"' for part in unsupported[:CLAIMS_NAMED])
    more = f"; and {len(unsupported) - CLAIMS_NAMED} more" if len(unsupported) > CLAIMS_NAMED else ""
    return f"{len(unsupported)} of {len(parts)} claims unsupported: {named}{more}"
