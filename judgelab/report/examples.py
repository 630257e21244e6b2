"""A sample of failed answers to read, with their unsupported sentences marked."""

from itertools import pairwise
from typing import NamedTuple

import polars as pl

from judgelab.graders.base import OK, PASS_MARK
from judgelab.graders.catalogue import EDGES, NEEDS
from judgelab.hashing import uniform
from judgelab.report.results import Results, Row
from judgelab.tables.schemas import RECORD_KEY

_VERDICTS_SHOWN = ("correctness", *EDGES, "context_agreement")


class Piece(NamedTuple):
    text: str
    unsupported: bool


def examples(results: Results, most: int) -> list[Row]:
    """Failures first, drawn evenly across systems and causes. Answers that passed fill any room that is left."""
    records = results.records.join(results.failures, on=RECORD_KEY, how="left", maintain_order="left")
    records = records.filter(pl.col("system").is_in(results.systems), pl.col("status") == OK)
    draws = {question_id: uniform("example", question_id) for question_id in records["question_id"].unique()}
    turn = pl.col("question_id").replace_strict(draws, return_dtype=pl.Float64).rank("ordinal").over("system", "cause")
    place = pl.col("system").replace_strict(results.systems, range(len(results.systems)), return_dtype=pl.Int64)
    chosen = records.sort(pl.col("cause").is_null(), turn, place, maintain_order=True).head(most)
    chosen = chosen.sort(pl.col("cause").is_null(), place, "cause", maintain_order=True)

    shown = pl.col("metric").is_in([*_VERDICTS_SHOWN, results.primary]) | ~pl.col("metric").is_in(list(NEEDS))
    verdicts = _by_record(results.scores.filter(shown, pl.col("repeat") == 0), chosen)
    claims = _by_record(results.evidence.filter(pl.col("repeat") == 0), chosen)
    rows = chosen.to_dicts()
    for row in rows:
        key = tuple(row[name] for name in RECORD_KEY)
        row["verdicts"], row["claims"] = verdicts.get(key, []), claims.get(key, [])
        row["pieces"] = marked(row["answer"] or "", row["claims"])
    return rows


def marked(answer: str, claims: list[Row]) -> list[Piece]:
    failed = [(c["start"], c["end"]) for c in claims if c["score"] < PASS_MARK and c["start"] is not None]
    cuts = sorted({0, len(answer), *(edge for span in failed for edge in span)})
    return [Piece(answer[a:b], any(start <= a < end for start, end in failed)) for a, b in pairwise(cuts)]


def _by_record(table: pl.DataFrame, chosen: pl.DataFrame) -> dict[tuple[object, ...], list[Row]]:
    rows = table.join(chosen.select(RECORD_KEY), on=RECORD_KEY, how="semi", maintain_order="left")
    return {key: group.to_dicts() for key, group in rows.group_by(RECORD_KEY)}
