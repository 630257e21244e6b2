"""A study's report."""

from collections.abc import Mapping

import polars as pl

from judgelab.analysis.causes import CAUSES
from judgelab.core.printing import counted
from judgelab.core.statuses import NO_FAILURE, NOT_APPLICABLE
from judgelab.graders.base import PASS_MARK
from judgelab.graders.metric import EDGES
from judgelab.graders.metrics.retrieval import RETRIEVAL
from judgelab.graders.registry import get_metric
from judgelab.report.answer import rank_label
from judgelab.report.examples import CONTEXT_CHARACTERS, CONTEXTS_SHOWN, examples
from judgelab.report.figures.gallery import slice_columns
from judgelab.report.html import Finding, render
from judgelab.report.results import Results
from judgelab.report.settings import ReportSettings
from judgelab.tables.schemas import Row

_ABSTENTION = ("right_abstention", "wrong_abstention")


def write_page(
    results: Results, findings: list[Finding], notes: list[str], figures: Mapping[str, bytes], settings: ReportSettings
) -> bytes:
    return render(
        "page.html",
        figures,
        title=settings.title or results.study.source,
        subtitle=f"{counted(len(results.systems), 'system')} on {counted(results.question_count, 'question')}",
        results=results,
        findings=findings,
        notes=notes,
        groups=_metric_groups(results),
        slice_columns=slice_columns(results),
        causes=CAUSES,
        examples=examples(results, settings.examples),
        unscored=_unscored(results.scores),
        judging=_judging(results.judging),
        pass_mark=PASS_MARK,
        not_applicable=NOT_APPLICABLE,
        contexts_shown=CONTEXTS_SHOWN,
        context_characters=CONTEXT_CHARACTERS,
        generation=_generation(results),
        rank_label=rank_label,
        higher_wins=get_metric(results.primary).direction > 0,
    )


def _metric_groups(results: Results) -> dict[str, list[str]]:
    scored = results.metrics
    # Context relevance falls as k grows, so recall always stands beside it.
    recall = [metric for metric in ("recall", "context_recall") if metric in scored][:1]
    apart = [metric for metric in _ABSTENTION if metric in scored] or ["abstained"]
    groups = {
        "triad": [EDGES[0], *recall, *EDGES[1:], "triad", *apart],
        "retrieval": [*RETRIEVAL, "context_recall"],
    }
    groups["answers"] = [
        metric for metric in scored if metric not in {"abstained", *groups["triad"], *groups["retrieval"]}
    ]
    if not set(EDGES) & set(scored):
        groups["triad"] = []
    return {name: [metric for metric in metrics if metric in scored] for name, metrics in groups.items()}


def _unscored(scores: pl.LazyFrame) -> list[Row]:
    failed = scores.filter(~pl.col("status").is_in(NO_FAILURE)).collect()
    return (
        failed.group_by("system", "status", maintain_order=True)
        .agg(
            pl.col("reason").first().str.slice(0, 300),
            metrics=pl.col("metric").unique(maintain_order=True),
            rows=pl.struct("question_id", "trial").n_unique(),
        )
        .to_dicts()
    )


def _generation(results: Results) -> Row:
    tokens = results.records.select("system", "input_tokens", "output_tokens").collect()
    answers = tokens.group_by("system").agg(
        tokens=(pl.col("input_tokens") + pl.col("output_tokens")).sum(), answers=pl.len()
    )
    priced = answers.join(results.leaderboard, on="system")
    return priced.select(pl.sum("tokens"), cost=(pl.col("answers") * pl.col("cost_per_1000")).sum() / 1000).row(
        0, named=True
    )


def _judging(judging: pl.DataFrame) -> list[Row]:
    return (
        judging.group_by("judge", "metric", maintain_order=True)
        .agg(
            pl.col("method").str.split("; ").explode().unique(maintain_order=True).str.join("; "),
            pl.sum("fallbacks"),
            tokens=(pl.col("input_tokens") + pl.col("output_tokens")).sum(),
            cost=pl.when(pl.col("cost").null_count() == 0).then(pl.col("cost").sum()),
        )
        .to_dicts()
    )
