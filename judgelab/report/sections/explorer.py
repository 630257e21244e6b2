"""The failure explorer: a sample of records to filter and search, with their unsupported sentences marked."""

from itertools import pairwise

import polars as pl

from judgelab.analysis.causes import CAUSES
from judgelab.core.statuses import NOT_APPLICABLE
from judgelab.graders.base import PASS_MARK
from judgelab.graders.metric import EDGES, Metric, built_in
from judgelab.graders.registry import get_metric
from judgelab.report.blocks import Blocks, Heading, Layout
from judgelab.report.section import Report, Section
from judgelab.tables.schemas import RECORD_KEY, Row

MOST_CHARACTERS = 1_500_000  # of users' text in one page
CONTEXTS_SHOWN, CONTEXT_CHARACTERS = 10, 1500
_TEXTS = ("question", "history", "answer", "references", "contexts", "steps", "error")
_VERDICTS_SHOWN = ("correctness", *EDGES, "context_agreement")


def _build(report: Report) -> Blocks:
    if examples := _examples(report):
        yield Heading("Failure explorer", link="Failure explorer")
        limits = {"contexts_shown": CONTEXTS_SHOWN, "context_characters": CONTEXT_CHARACTERS}
        terms = {"causes": CAUSES, "pass_mark": PASS_MARK, "not_applicable": NOT_APPLICABLE}
        yield Layout("explorer.html", {"report": report, "examples": examples} | limits | terms)


def _examples(report: Report) -> list[Row]:
    """Every system's answer to each chosen question, so that any two can stand side by side. Failures come first."""
    place = pl.col("system").replace_strict(report.ranked, range(len(report.ranked)), default=None)
    keys = report.records.select(*RECORD_KEY, size=_size()).collect().with_row_index("row")
    keys = keys.join(report["failures"], on=RECORD_KEY, how="left", maintain_order="left").with_columns(place=place)
    ordered = keys.join(_turns(keys), on="question_id").sort("trial", "turn", "place", "row")
    fits = pl.col("size").cum_sum() - pl.col("size") < MOST_CHARACTERS
    chosen = ordered.head(report.settings.examples).filter(fits).sort("place", "turn", "trial")

    primary, metric = get_metric(report.primary), pl.col("metric")
    shown = metric.is_in([*_VERDICTS_SHOWN, primary.source]) | ~metric.is_in(list(built_in()))
    verdicts = _by_record(report.scan("scores").filter(shown, repeat=0), chosen)
    claims = _by_record(report.scan("evidence").filter(repeat=0), chosen)
    records = _rows_of(report.records.select(*RECORD_KEY, *_TEXTS, "slice", "status", "answerable"), chosen)
    rows = records.hstack(chosen.select("cause", "turn")).to_dicts()
    for row in rows:
        key = tuple(row[name] for name in RECORD_KEY)
        row["verdicts"], row["claims"] = verdicts.get(key, []), claims.get(key, [])
        row["pieces"] = _pieces(row["answer"] or "", row["claims"])
        row["verdict"] = _verdict(row, primary)
    return sorted(rows, key=lambda row: row["verdict"] == "passed")


def _pieces(answer: str, claims: list[Row]) -> list[tuple[str, bool]]:
    """The answer, cut at the ends of its unsupported claims, with whether each piece lies in one."""
    failed = [(c["start"], c["end"]) for c in claims if c["score"] < PASS_MARK and c["start"] is not None]
    cuts = sorted({0, len(answer), *(edge for span in failed for edge in span)})
    return [(answer[a:b], any(start <= a < end for start, end in failed)) for a, b in pairwise(cuts)]


def _turns(keys: pl.DataFrame) -> pl.DataFrame:
    """The order of the questions: round-robin over each system's causes of failure, and then its passes."""
    shuffled = keys.select("system", "cause", "question_id").sample(fraction=1, shuffle=True, seed=0)
    rounds = shuffled.with_columns(round=pl.int_range(pl.len()).over("system", "cause"))
    first = rounds.sort("round", pl.col("cause").is_null(), maintain_order=True)
    return first.select(pl.col("question_id").unique(maintain_order=True)).with_row_index("turn")


def _size() -> pl.Expr:
    length = pl.element().str.len_chars().clip(0, CONTEXT_CHARACTERS)
    lengths = pl.col("contexts").list.head(CONTEXTS_SHOWN).list.eval(length)
    return lengths.list.sum().fill_null(0) + 3 * pl.col("answer").str.len_chars().fill_null(0)


def _verdict(row: Row, primary: Metric) -> str:
    scores = [verdict["score"] for verdict in row["verdicts"] if verdict["metric"] == primary.source]
    applies = not primary.scored_as or row["answerable"] == (primary.name == "wrong_abstention")
    known = [score for score in scores if score is not None and applies]
    if not known:
        return "failed" if row["cause"] else "unscored"
    is_high = 2 * sum(score >= PASS_MARK for score in known) > len(known)
    return "passed" if is_high == (primary.direction > 0) else "failed"


def _rows_of(table: pl.LazyFrame, chosen: pl.DataFrame) -> pl.DataFrame:
    """The rows of the chosen records, in their order."""
    rows = table.filter(pl.col("question_id").is_in(chosen["question_id"].implode())).collect()
    return chosen.select(RECORD_KEY).join(rows, on=RECORD_KEY, maintain_order="left_right")


def _by_record(table: pl.LazyFrame, chosen: pl.DataFrame) -> dict[tuple[object, ...], list[Row]]:
    found: dict[tuple[object, ...], list[Row]] = {}
    for row in _rows_of(table, chosen).iter_rows(named=True):
        found.setdefault(tuple(row[name] for name in RECORD_KEY), []).append(row)
    return found


SECTION = Section(130, _build)
