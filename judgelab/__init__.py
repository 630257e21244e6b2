"""Evaluate RAG and LLM applications, to a leaderboard that can be trusted."""

import importlib
from typing import TYPE_CHECKING, Any

from judgelab.core.errors import InputError as InputError
from judgelab.core.errors import RunStopped as RunStopped

if TYPE_CHECKING:
    from judgelab.analysis.leaderboard import selection as selection
    from judgelab.analysis.summary import summarise as summarise
    from judgelab.api import compare as compare
    from judgelab.api import gate as gate
    from judgelab.api import score as score
    from judgelab.arena.ranking import rank as rank
    from judgelab.auditing.agreement import audit as audit
    from judgelab.auditing.disagreements import disagreements as disagreements
    from judgelab.auditing.estimation import estimate as estimate
    from judgelab.auditing.sampling import sample as sample
    from judgelab.induction.feedback import induce_from_feedback as induce_from_feedback
    from judgelab.induction.ratings import induce_from_ratings as induce_from_ratings

# Each is imported on first use, so that `import judgelab` is instant.
_MODULES = {
    "audit": "auditing.agreement",
    "compare": "api",
    "disagreements": "auditing.disagreements",
    "estimate": "auditing.estimation",
    "gate": "api",
    "induce_from_feedback": "induction.feedback",
    "induce_from_ratings": "induction.ratings",
    "rank": "arena.ranking",
    "sample": "auditing.sampling",
    "score": "api",
    "selection": "analysis.leaderboard",
    "summarise": "analysis.summary",
}
__all__ = ["InputError", "RunStopped"]
__all__ += list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'judgelab' has no attribute {name!r}")
    return getattr(importlib.import_module(f"judgelab.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
