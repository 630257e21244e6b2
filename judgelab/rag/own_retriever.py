"""The user's own retriever: a function from chunks and queries to rankings, or a file of its results."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from judgelab.errors import InputError
from judgelab.redaction import without_secrets
from judgelab.tables.trec import read_run
from judgelab.user_code import load_function


def search_with(target: str, chunks: list[str], queries: Sequence[str], depth: int) -> list[dict[int, float]]:
    """`function(chunks, queries, k)` gives, for each query, the positions of its best chunks in order."""
    function = load_function(target)
    try:
        rankings = [[int(position) for position in ranking] for ranking in function(chunks, list(queries), depth)]
    except Exception as error:  # noqa: BLE001  (the user's code may raise anything)
        raise InputError(f"{target} failed: {type(error).__name__}: {without_secrets(str(error))}") from None
    if len(rankings) != len(queries) or any(not 0 <= at < len(chunks) for ranking in rankings for at in ranking):
        raise InputError(f"{target} must give one list for each query, of positions from 0 to {len(chunks) - 1}.")
    return [_scored(ranking, depth) for ranking in rankings]


def from_run(path: Path, doc_ids: pl.Series, question_ids: pl.Series, depth: int) -> list[dict[int, float]]:
    """A TREC run over whole documents. A question that it leaves out retrieved nothing."""
    run, position = read_run(path, doc_ids), {doc_id: at for at, doc_id in enumerate(doc_ids)}
    if run.keys().isdisjoint(question_ids):
        raise InputError(f"{path} has none of the questions' ids, which look like {question_ids[0]!r}.")
    return [_scored([position[doc_id] for doc_id in run.get(question, [])], depth) for question in question_ids]


def _scored(ranking: list[int], depth: int) -> dict[int, float]:
    return {at: 1 / rank for rank, at in enumerate(list(dict.fromkeys(ranking))[:depth], 1)}
