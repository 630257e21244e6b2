"""Each system's score on the metrics outside the triad."""

from judgelab.core.printing import Grid, Theirs
from judgelab.graders.metric import EDGES
from judgelab.graders.metrics.retrieval import RETRIEVAL
from judgelab.graders.registry import get_metric
from judgelab.report.blocks import RATE, Blocks, Collapsed, Heading, cell
from judgelab.report.section import Report, Section
from judgelab.tables.schemas import Row


def _build(report: Report) -> Blocks:
    retrieval = [name for name in (*RETRIEVAL, "context_recall") if name in report.metrics]
    answers = [name for name in report.metrics if name not in {"abstained", *triad_metrics(report), *retrieval}]
    if retrieval or answers:
        yield Heading("Other metrics")
    for title, metrics in {"Retrieval": retrieval, "Answers": answers}.items():
        if metrics:
            yield Collapsed(title, [metric_table(report, metrics)], is_open=len(report.ranked) <= 3)


def triad_metrics(report: Report) -> list[str]:
    # Context relevance falls as k grows, so recall always stands beside it.
    recall = [name for name in ("recall", "context_recall") if name in report.metrics][:1]
    abstention = [name for name in ["right_abstention", "wrong_abstention"] if name in report.metrics] or ["abstained"]
    return [name for name in (EDGES[0], *recall, *EDGES[1:], "triad", *abstention) if name in report.metrics]


def metric_table(report: Report, metrics: list[str]) -> Grid:
    rows = []
    for system in report.ranked:
        rows.append([Theirs(system), *(estimate_cell(report.estimates.get((system, name))) for name in metrics)])
    return Grid(["System", *(get_metric(name).title for name in metrics)], rows)


def estimate_cell(row: Row | None) -> str:
    """A mean with its interval, its n and its unscored rows."""
    if row is None:
        return "–"
    form = RATE + "\nn {n:,}"
    if row["truth"] is not None:
        form += ', <span class="truth">truth {truth:points}</span>'
    if row["unscored"]:
        form += '\n<span class="truth">{unscored} unscored</span>\nbounds {floor:points} to {ceiling:points}'
    return cell(form, row)


SECTION = Section(110, _build)
