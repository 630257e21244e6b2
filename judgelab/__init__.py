"""Evaluate RAG and LLM applications, to a leaderboard that can be trusted."""

import importlib
from typing import TYPE_CHECKING, Any

from judgelab import audit
from judgelab.errors import InputError, RunStopped

if TYPE_CHECKING:
    from judgelab.arena.ranking import rank
    from judgelab.audit.estimation import estimate
    from judgelab.audit.sampling import sample
    from judgelab.decisions.compare import compare
    from judgelab.decisions.gate import gate
    from judgelab.induction.feedback import induce_from_feedback
    from judgelab.induction.ratings import induce_from_ratings
    from judgelab.pipeline.scoring import score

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
    "compare": "judgelab.decisions.compare",
    "gate": "judgelab.decisions.gate",
    "estimate": "judgelab.audit.estimation",
    "induce_from_feedback": "judgelab.induction.feedback",
    "induce_from_ratings": "judgelab.induction.ratings",
    "rank": "judgelab.arena.ranking",
    "sample": "judgelab.audit.sampling",
    "score": "judgelab.pipeline.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'judgelab' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
