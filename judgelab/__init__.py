"""Evaluate RAG and LLM applications, to a leaderboard that can be trusted."""

import importlib
from typing import TYPE_CHECKING, Any

from judgelab.core.errors import InputError, RunStopped

if TYPE_CHECKING:
    from judgelab.api import compare, gate, score
    from judgelab.arena.ranking import rank
    from judgelab.auditing.agreement import audit
    from judgelab.auditing.estimation import estimate
    from judgelab.auditing.sampling import sample
    from judgelab.induction.feedback import induce_from_feedback
    from judgelab.induction.ratings import induce_from_ratings

__all__ = [
    "InputError",
    "RunStopped",
    "audit",
    "compare",
    "estimate",
    "gate",
    "induce_from_feedback",
    "induce_from_ratings",
    "rank",
    "sample",
    "score",
]

# Imported on first use, so that `import judgelab` is instant.
_HOMES = {
    "audit": "judgelab.auditing.agreement",
    "compare": "judgelab.api",
    "gate": "judgelab.api",
    "estimate": "judgelab.auditing.estimation",
    "induce_from_feedback": "judgelab.induction.feedback",
    "induce_from_ratings": "judgelab.induction.ratings",
    "rank": "judgelab.arena.ranking",
    "sample": "judgelab.auditing.sampling",
    "score": "judgelab.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'judgelab' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
