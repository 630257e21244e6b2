"""The records that the failure explorer shows, with their unsupported sentences marked."""

from itertools import pairwise
from typing import NamedTuple

import polars as pl

from judgelab.graders.base import PASS_MARK
from judgelab.graders.metric import EDGES, built_in
from judgelab.graders.registry import get_metric
from judgelab.report.results import Results
from judgelab.tables.schemas import RECORD_KEY, Row

MOST_CHARACTERS = 1_500_000  # of users' text in one page
CONTEXTS_SHOWN, CONTEXT_CHARACTERS = 10, 1500
_VERDICTS_SHOWN = ("correctness", *EDGES, "context_agreement")


class MarkedText(NamedTuple):
    text: str
    unsupported: bool


def examples(results: Results, most: int) -> list[Row]:
    """Every system's answer to each chosen question, so that any two can stand side by side. Failures come first."""
    place = pl.col("system").replace_strict(results.systems, range(len(results.systems)), default=None)
    keys = results.records.select(*RECORD_KEY, "status", size=_size()).collect().with_row_index("row")
    keys = keys.join(results.failures, on=RECORD_KEY, how="left", maintain_order="left").with_columns(place=place)
    ordered = keys.join(_turns(keys), on="question_id").sort("trial", "turn", "place", "row").head(most)
    chosen = ordered.filter(pl.col("size").cum_sum() - pl.col("size") < MOST_CHARACTERS).sort("place", "turn", "trial")
    records = _rows_of(results.records, chosen).select(
        *RECORD_KEY,
        "slice",
        "question",
        "history",
        "answer",
        "references",
        "contexts",
        "steps",
        "status",
        "error",
        "answerable",
    )

    shown = pl.col("metric").is_in([*_VERDICTS_SHOWN, get_metric(results.primary).source]) | ~pl.col("metric").is_in(
        list(built_in())
    )
    verdicts = _by_record(results.scores.filter(shown, repeat=0), chosen)
    claims = _by_record(results.evidence.filter(repeat=0), chosen)
    rows = records.hstack(chosen.select("cause", "turn")).to_dicts()
    for row in rows:
        key = tuple(row[name] for name in RECORD_KEY)
        row["verdicts"], row["claims"] = verdicts.get(key, []), claims.get(key, [])
        row["pieces"] = marked(row["answer"] or "", row["claims"])
        row["verdict"] = _verdict(row, results.primary)
    return sorted(rows, key=lambda row: row["verdict"] == "passed")


def marked(answer: str, claims: list[Row]) -> list[MarkedText]:
    failed = [(c["start"], c["end"]) for c in claims if c["score"] < PASS_MARK and c["start"] is not None]
    cuts = sorted({0, len(answer), *(edge for span in failed for edge in span)})
    return [MarkedText(answer[a:b], any(start <= a < end for start, end in failed)) for a, b in pairwise(cuts)]


def _turns(keys: pl.DataFrame) -> pl.DataFrame:
    """The order of the questions: in turn, one for each system's each cause of failure, and one that it passed."""
    shuffled = keys.select("system", "cause", "question_id").sample(fraction=1, shuffle=True, seed=0)
    rounds = shuffled.with_columns(round=pl.int_range(pl.len()).over("system", "cause"))
    first = rounds.sort("round", pl.col("cause").is_null(), maintain_order=True)
    return first.select(pl.col("question_id").unique(maintain_order=True)).with_row_index("turn")


def _size() -> pl.Expr:
    lengths = (
        pl.col("contexts").list.head(CONTEXTS_SHOWN).list.eval(pl.element().str.len_chars().clip(0, CONTEXT_CHARACTERS))
    )
    return lengths.list.sum().fill_null(0) + 3 * pl.col("answer").str.len_chars().fill_null(0)


def _verdict(row: Row, primary: str) -> str:
    scores = [verdict["score"] for verdict in row["verdicts"] if verdict["metric"] == get_metric(primary).source]
    applies = primary == get_metric(primary).source or row["answerable"] == (primary == "wrong_abstention")
    known = [score for score in scores if score is not None and applies]
    if not known:
        return "failed" if row["cause"] else "unscored"
    is_high = 2 * sum(score >= PASS_MARK for score in known) > len(known)
    return "passed" if is_high == (get_metric(primary).direction > 0) else "failed"


def _rows_of(table: pl.LazyFrame, chosen: pl.DataFrame) -> pl.DataFrame:
    """The rows of the chosen records, in their order."""
    rows = table.filter(pl.col("question_id").is_in(chosen["question_id"].implode())).collect()
    return chosen.select(RECORD_KEY).join(rows, on=RECORD_KEY, maintain_order="left_right")


def _by_record(table: pl.LazyFrame, chosen: pl.DataFrame) -> dict[tuple[object, ...], list[Row]]:
    found: dict[tuple[object, ...], list[Row]] = {}
    for row in _rows_of(table, chosen).iter_rows(named=True):
        found.setdefault(tuple(row[name] for name in RECORD_KEY), []).append(row)
    return found
