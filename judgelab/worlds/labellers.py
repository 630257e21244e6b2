"""Simulated labellers for any world. They see the truth, and get it backwards at a set rate."""

from collections.abc import Collection

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.hashing import uniform
from judgelab.graders.base import as_records, record_hash
from judgelab.labelling.store import LABELS
from judgelab.tables.schemas import TRUE_METRICS, conform


def simulate_labels(
    records: pl.DataFrame,
    metric: str,
    hashes: Collection[str] | None = None,
    count: int = 50,
    annotators: int = 1,
    flip: float = 0.05,
    seed: int = 0,
) -> pl.DataFrame:
    """LABELS, from every annotator: of the records with these hashes, or else of `count` random rows of each system.

    A record whose truth is unknown gets no label.
    """
    if metric not in TRUE_METRICS:
        raise InputError(f"Simulated labellers know {', '.join(TRUE_METRICS)}, but not {metric!r}.")
    known = records.filter(pl.col("truth").struct[metric].is_not_null())
    rows = _drawn(known, count, seed) if hashes is None else known
    truths = dict(zip(map(record_hash, as_records(rows)), rows["truth"].struct[metric], strict=True))
    chosen = truths.keys() if hashes is None else truths.keys() & set(hashes)
    labels = [
        (content, metric, abs(truths[content] - (uniform("flip", seed, name, metric, content) < flip)), "", name)
        for name in (f"simulated-{number}" for number in range(1, annotators + 1))
        for content in sorted(chosen)
    ]
    columns = ["record_hash", "metric", "value", "reason", "annotator"]
    return conform(pl.DataFrame(labels, columns, orient="row"), LABELS)


def _drawn(records: pl.DataFrame, count: int, seed: int) -> pl.DataFrame:
    """Every system is labelled on the same questions, so labels pair. A larger count keeps a smaller one's rows."""
    draws = pl.Series([uniform("label", seed, question) for question in records["question_id"]], dtype=pl.Float64)
    shuffled = records.sort(pl.col("trial"), pl.lit(draws))
    return shuffled.filter(pl.int_range(pl.len()).over("system") < count)
