"""One judge's verdicts on any metric and back end, and from a table of records to the tables of a jury's scores."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from judgelab.core.progress import progress, step
from judgelab.core.statuses import OK
from judgelab.graders.base import Record, Verdict, as_records, grade_rest, hashes_of
from judgelab.graders.custom import grade_by_custom
from judgelab.graders.metric import CODE, Metric
from judgelab.graders.plain import plain_record
from judgelab.graders.registry import expand, get_metric, missing_columns
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.spend import Usage, measuring, total_cost
from judgelab.tables.batches import Spool, height, in_batches
from judgelab.tables.schemas import RECORD_KEY, SCORES

Grade = Callable[[str, Sequence[Record]], list[Verdict]]  # from a metric's name and records
_VERDICT = pl.Schema({"score": float, "status": str, "reason": str})
_CLAIM = pl.Schema({"row": int, "start": int, "end": int, "claim": str, "score": float, "evidence": str})
_TASK = {"judge": str, "repeat": int, "metric": str}
_TOTALS = {"method": str, "fallbacks": int, "input_tokens": int, "output_tokens": int, "cost": float}


@dataclass
class Judge:
    settings: JudgeSettings
    repeat: int = 0
    backend: Grade | None = None  # one that is supplied from outside, as a simulated world's is
    token: str | None = None  # judges with one token share the replies of a custom endpoint that has no version
    _known: dict[str, dict[Record, Verdict]] = field(default_factory=dict)

    def grade(self, name: str, records: Sequence[Record]) -> list[Verdict]:
        """A record is graded once, however often it comes and whichever metrics build on it."""
        metric, known = get_metric(name), self._known.setdefault(name, {})
        new = [record for record in dict.fromkeys(records) if record not in known]
        verdicts = grade_rest(new, list(map(metric.settled, new)), lambda rest: self._grade(metric, rest))
        known.update(zip(new, verdicts, strict=True))
        return [known[record] for record in records]

    def ask_backend(self, name: str, records: Sequence[Record]) -> list[Verdict]:
        """For back ends that take any metric by its name."""
        if self.backend:
            return self.backend(name, records)
        return grade_by_custom(name, records, self.settings.custom, self.repeat, self.token)

    def _grade(self, metric: Metric, records: list[Record]) -> list[Verdict]:
        if not records:
            return []
        if metric.formula:
            return [Verdict(metric.formula(record)) for record in records]
        if metric.derive:
            return metric.derive(records, self)
        if not self.settings.strip_style:
            return metric.grade(records, self)
        verdicts = metric.grade(list(map(plain_record, records)), self)
        # Offsets into the stripped answer would mark the wrong words of the real one.
        return [replace(v, parts=tuple(replace(part, start=None, end=None) for part in v.parts)) for v in verdicts]


class Judged(NamedTuple):
    scores: pl.LazyFrame
    evidence: pl.LazyFrame  # each claim's score, with its place in the answer and its best evidence
    judging: pl.DataFrame  # what really scored each metric, and at what cost


@dataclass
class _Work:
    """What one repeat of one judge used for one metric, over all batches."""

    methods: Counter[str] = field(default_factory=Counter)
    fallbacks: int = 0
    usages: list[Usage] = field(default_factory=list)

    def totals(self) -> tuple[str, int, int, int, float | None]:
        methods = "; ".join(method for method, _ in self.methods.most_common())
        sent = sum(usage.input_tokens for usage in self.usages)
        received = sum(usage.output_tokens for usage in self.usages)
        return methods, self.fallbacks, sent, received, total_cost(self.usages)


def judge_records(
    records: pl.DataFrame | pl.LazyFrame,
    judges: Mapping[str, JudgeSettings],
    backend_of: Callable[[str, int], Grade | None] = lambda *_: None,
) -> Judged:
    """A batch of records at a time. `backend_of` may supply the back end for a judge's name and repeat."""
    table, token = records.lazy(), secrets.token_hex()
    asked = {name: _supported(table, settings) for name, settings in judges.items()}
    metrics = {metric.name: metric for own in asked.values() for metric in own}.values()
    columns = sorted({column for metric in metrics for column in metric.columns()})
    judged = {name: [metric for metric in own if not metric.is_computed] for name, own in asked.items()}
    turns = [(name, repeat) for name, settings in judges.items() for repeat in range(settings.repeats)]
    scores, evidence, work = Spool(), Spool(), defaultdict[tuple[str, int, str], _Work](_Work)
    rows = height(table)
    with progress(f"judge ({rows:,} records)", rows * sum(len(judged[name]) for name, _ in turns)) as advance:
        for batch in in_batches(table):
            sheet = _Sheet(batch, columns, work)
            sheet.add_computed(metrics)
            for name, repeat in turns:
                judge = Judge(judges[name], repeat, backend_of(name, repeat), token)
                for metric in judged[name]:
                    with step(advance, len(batch)):
                        sheet.add(name, judge, metric)
            scores.add(pl.concat(sheet.scores).select(name for name in SCORES if name in sheet.scores[0].columns))
            evidence.add(pl.concat(sheet.claims))
    done = [(*task, *each.totals()) for task, each in work.items() if each.methods]
    return Judged(scores.scan(), evidence.scan(), pl.DataFrame(done, _TASK | _TOTALS, orient="row"))


def _supported(table: pl.LazyFrame, settings: JudgeSettings) -> list[Metric]:
    names = expand(settings.metrics)
    missing = missing_columns(table, names)
    return sorted((get_metric(name) for name in names if name not in missing), key=lambda metric: metric.graded_last)


class _Sheet:
    """Collects the scores and the claims of one batch."""

    def __init__(self, table: pl.DataFrame, columns: Sequence[str], work: Mapping[tuple[str, int, str], _Work]) -> None:
        self.table, self.records, self.work = table, as_records(table, columns), work
        hashes = hashes_of(self.records)
        self.keys = table.select(name for name in RECORD_KEY if name in table.columns).with_columns(hashes)
        # Empty tables come first, so that a batch with no score or claim still has the columns.
        self.scores = [_tagged(self.keys.clear().hstack(_VERDICT.to_frame()), CODE, 0, "")]
        self.claims = [_tagged(self._claims([]), CODE, 0, "")]

    def add_computed(self, metrics: Collection[Metric]) -> None:
        tables = {formula: formula(self.table) for formula in {metric.table_formula for metric in metrics} if formula}
        for name, table in ((m.name, tables[m.table_formula]) for m in metrics if m.table_formula):
            status = pl.when(table[name].is_null()).then(pl.lit("no_gold")).otherwise(self.table["status"])
            score = pl.when(status == OK).then(table[name])
            rows = self.keys.with_columns(score=score, status=status, reason=pl.lit(""))
            self.scores.append(_tagged(rows, CODE, 0, name))
        for metric in metrics:
            if metric.formula:
                self.add(CODE, Judge(JudgeSettings()), metric)

    def add(self, name: str, judge: Judge, metric: Metric) -> None:
        with measuring() as usage:
            verdicts = grade_rest(self.records, self._blocked(metric), lambda rest: judge.grade(metric.name, rest))
        if any(verdict.score is not None and not -1e-9 <= verdict.score <= 1 + 1e-9 for verdict in verdicts):
            raise ValueError(f"The grader of {metric.name} gave a score that is not from 0 to 1.")
        task = name, judge.repeat, metric.name
        columns = {column: [getattr(verdict, column) for verdict in verdicts] for column in _VERDICT}
        self.scores.append(_tagged(self.keys.hstack(pl.DataFrame(columns, _VERDICT)), *task))
        if metric.has_claims:
            self.claims.append(_tagged(self._claims(verdicts), *task))
        self.work[task].methods.update("; ".join([each.method, *each.notes]) for each in verdicts if each.method)
        self.work[task].fallbacks += sum(verdict.fallback for verdict in verdicts)
        self.work[task].usages.append(usage)

    def _blocked(self, metric: Metric) -> list[Verdict | None]:
        """For each record, why no grader can see it: it has no answer, or its contexts were not logged."""
        unlogged = Verdict(None, "no_contexts") if "contexts" in metric.needs else None
        return [
            Verdict(None, status, error or "") if status != OK else (None if logged else unlogged)
            for status, error, logged in self.table.select("status", "error", pl.col("contexts").is_not_null()).rows()
        ]

    def _claims(self, verdicts: Sequence[Verdict]) -> pl.DataFrame:
        rows = [
            (row, part.start, part.end, part.text, part.score, part.evidence)
            for row, verdict in enumerate(verdicts)
            for part in verdict.parts
        ]
        claims = pl.DataFrame(rows, _CLAIM, orient="row")
        return self.keys[claims["row"]].hstack(claims.drop("row"))


def _tagged(rows: pl.DataFrame, judge: str, repeat: int, metric: str) -> pl.DataFrame:
    return rows.with_columns(judge=pl.lit(judge), repeat=pl.lit(repeat, pl.Int32), metric=pl.lit(metric))
