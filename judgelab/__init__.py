"""Evaluate RAG and LLM applications, to a leaderboard that can be trusted."""

import importlib
from typing import TYPE_CHECKING, Any

from judgelab.errors import InputError, RunStopped

if TYPE_CHECKING:
    from judgelab.pipeline.scoring import score

__all__ = ["InputError", "RunStopped", "score"]

# Imported on first use, so that `import judgelab` is instant.
_HOMES = {"score": "judgelab.pipeline.scoring"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'judgelab' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
