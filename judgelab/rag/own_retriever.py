"""The user's own retriever: a function from chunks and queries to rankings."""

from collections.abc import Sequence

from judgelab.errors import InputError
from judgelab.redaction import without_secrets
from judgelab.study import load_function


def search_with(target: str, chunks: list[str], queries: Sequence[str], depth: int) -> list[dict[int, float]]:
    """`function(chunks, queries, k)` gives, for each query, the positions of its best chunks in order."""
    function = load_function(target)
    try:
        rankings = [[int(position) for position in ranking] for ranking in function(chunks, list(queries), depth)]
    except Exception as error:  # noqa: BLE001  (the user's code may raise anything)
        raise InputError(f"{target} failed: {type(error).__name__}: {without_secrets(str(error))}") from None
    if len(rankings) != len(queries) or any(not 0 <= at < len(chunks) for ranking in rankings for at in ranking):
        raise InputError(f"{target} must give one list for each query, of positions from 0 to {len(chunks) - 1}.")
    return [{at: 1 / rank for rank, at in enumerate(list(dict.fromkeys(ranking))[:depth], 1)} for ranking in rankings]
