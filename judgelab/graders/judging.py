"""From a table of records to tables of scores, by one judge or a jury."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from judgelab.core.progress import progress, step
from judgelab.core.statuses import OK
from judgelab.graders.base import Verdict, as_records, hashes_of
from judgelab.graders.judge import Grade, Judge
from judgelab.graders.metric import CODE, Metric
from judgelab.graders.registry import expand, get_metric, missing_columns
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.parsing import FALLBACK
from judgelab.models.endpoint.spend import Usage, measuring, total_cost
from judgelab.tables.batches import Spool, height, in_batches
from judgelab.tables.schemas import RECORD_KEY, SCORES

_VERDICT = pl.Schema({"score": pl.Float64(), "status": pl.String(), "reason": pl.String()})
_CLAIM = pl.Schema({"row": int, "start": int, "end": int, "claim": str, "score": float, "evidence": str})
_WORK = pl.Schema(
    {
        "judge": str,
        "repeat": int,
        "metric": str,
        "method": str,
        "fallbacks": int,  # verdicts that were not plain JSON
        "input_tokens": int,
        "output_tokens": int,
        "cost": float,
    }
)


class Judged(NamedTuple):
    scores: pl.LazyFrame
    evidence: pl.LazyFrame  # each claim's score, with its place in the answer and its best evidence
    judging: pl.DataFrame  # what really scored each metric, and at what cost


@dataclass
class _Work:
    """What one metric took of one judge, over all batches."""

    methods: Counter[str] = field(default_factory=Counter)
    usages: list[Usage] = field(default_factory=list)

    def totals(self) -> tuple[str, int, int, int, float | None]:
        return (
            "; ".join(method for method, _ in self.methods.most_common()),
            sum(count for method, count in self.methods.items() if FALLBACK in method),
            sum(usage.input_tokens for usage in self.usages),
            sum(usage.output_tokens for usage in self.usages),
            total_cost(self.usages),
        )


def judge_records(
    records: pl.DataFrame | pl.LazyFrame,
    judges: Mapping[str, JudgeSettings],
    backend_of: Callable[[str, int], Grade | None] = lambda *_: None,
) -> Judged:
    """A batch of records at a time. `backend_of` may supply the back end for a judge's name and repeat."""
    table, token = records.lazy(), secrets.token_hex()
    asked = {name: _supported(table, settings) for name, settings in judges.items()}
    by_anyone = list(map(get_metric, dict.fromkeys(metric for metrics in asked.values() for metric in metrics)))
    columns = sorted({column for metric in by_anyone for column in metric.columns()})
    judged = {name: [m for m in metrics if not get_metric(m).is_computed] for name, metrics in asked.items()}
    turns = [(name, repeat) for name, settings in judges.items() for repeat in range(settings.repeats)]
    scores, evidence, work = Spool(), Spool(), defaultdict[tuple[str, int, str], _Work](_Work)
    rows = height(table)
    with progress(f"judge ({rows:,} records)", rows * sum(len(judged[name]) for name, _ in turns)) as advance:
        for batch in in_batches(table):
            sheet = _Sheet(batch, columns, work)
            sheet.add_table_formulas(by_anyone)
            for name in (metric.name for metric in by_anyone if metric.formula):
                sheet.add(CODE, Judge(JudgeSettings()), name)
            for name, repeat in turns:
                judge = Judge(judges[name], repeat, backend_of(name, repeat), token)
                for metric in judged[name]:
                    with step(advance, len(batch)):
                        sheet.add(name, judge, metric)
            scores.add(pl.concat(sheet.scores).select(name for name in SCORES if name in sheet.scores[0].columns))
            evidence.add(pl.concat(sheet.claims))
    done = [(*key, *each.totals()) for key, each in work.items() if each.methods]
    return Judged(scores.scan(), evidence.scan(), pl.DataFrame(done, _WORK, orient="row"))


def _supported(table: pl.LazyFrame, settings: JudgeSettings) -> list[str]:
    metrics = expand(settings.metrics)
    missing = missing_columns(table, metrics)
    # The triad comes last, so that each edge is charged for its own calls.
    return sorted((metric for metric in metrics if metric not in missing), key=lambda metric: metric == "triad")


class _Sheet:
    """Collects the scores and the claims of one batch."""

    def __init__(self, table: pl.DataFrame, columns: Sequence[str], work: Mapping[tuple[str, int, str], _Work]) -> None:
        self.table, self.records, self.work = table, as_records(table, columns), work
        hashes = hashes_of(self.records)
        self.keys = table.select(name for name in RECORD_KEY if name in table.columns).with_columns(hashes)
        self.scores = [self._labelled(self.keys.clear().hstack(_VERDICT.to_frame()), CODE, 0, "")]
        self.claims = [self._claims([], CODE, 0)]

    def add_table_formulas(self, metrics: list[Metric]) -> None:
        tables = {formula: formula(self.table) for formula in {metric.table_formula for metric in metrics} if formula}
        for name, table in ((m.name, tables[m.table_formula]) for m in metrics if m.table_formula):
            status = pl.when(table[name].is_null()).then(pl.lit("no_gold")).otherwise(self.table["status"])
            score = pl.when(status == OK).then(table[name])
            rows = self.keys.with_columns(score=score, status=status, reason=pl.lit(""))
            self.scores.append(self._labelled(rows, CODE, 0, name))

    def add(self, name: str, judge: Judge, metric: str) -> None:
        blocked = self._blocked(metric)
        with measuring() as usage:
            graded = iter(judge.grade(metric, [r for r, why in zip(self.records, blocked, strict=True) if not why]))
        verdicts = [why or next(graded) for why in blocked]
        columns = {column: [getattr(verdict, column) for verdict in verdicts] for column in _VERDICT}
        self.scores.append(
            self._labelled(self.keys.hstack(pl.DataFrame(columns, _VERDICT)), name, judge.repeat, metric)
        )
        if metric == "groundedness":
            self.claims.append(self._claims(verdicts, name, judge.repeat))
        work = self.work[name, judge.repeat, metric]
        work.methods.update(verdict.method for verdict in verdicts if verdict.method)
        work.usages.append(usage)

    def _blocked(self, metric: str) -> list[Verdict | None]:
        """For each record, why no grader can see it: it has no answer, or says nothing of its contexts."""
        needs = get_metric(metric).needs
        columns = self.table.select("status", "error", pl.col("contexts").is_null())
        return [
            Verdict(None, status, error or "")
            if status != OK
            else (Verdict(None, "no_contexts") if unknown and "contexts" in needs else None)
            for status, error, unknown in columns.iter_rows()
        ]

    def _claims(self, verdicts: Sequence[Verdict], judge: str, repeat: int) -> pl.DataFrame:
        rows = [
            (row, part.start, part.end, part.text, part.score, part.evidence)
            for row, verdict in enumerate(verdicts)
            for part in verdict.parts
        ]
        claims = pl.DataFrame(rows, _CLAIM, orient="row")
        return self._labelled(self.keys[claims["row"]].hstack(claims.drop("row")), judge, repeat, "groundedness")

    @staticmethod
    def _labelled(rows: pl.DataFrame, judge: str, repeat: int, metric: str) -> pl.DataFrame:
        return rows.with_columns(judge=pl.lit(judge), repeat=pl.lit(repeat, pl.Int32), metric=pl.lit(metric))
