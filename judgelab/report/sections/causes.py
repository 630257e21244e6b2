"""Why answers fail, and what to fix first."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from judgelab.analysis.causes import CAUSES
from judgelab.core.printing import counted, percent
from judgelab.graders.metric import EDGES
from judgelab.graders.registry import get_metric
from judgelab.report.blocks import Blocks, Collapsed, Finding, Heading, Layout, Plot, grid
from judgelab.report.charts import Chart, column_headers, heat_map
from judgelab.report.section import Report, Section

FEWEST_FAILURES = 10  # of the best system's own, for their most common cause to be more than chance
_OF_THE_GENERATOR = ("not_used", "wrong_abstention", "off_topic", "invented")
_EXTRACTIVE = "This generator only copies words from a passage. To test a language model, set generate.backend=llm."
_LOSSES = {
    "System": "{system}",
    "n": "{n:,}",
    "Answer retrieved": "{found:.1%}",
    "Right if retrieved": "{right_if_found:.1%}",
    "Right if not": "{right_if_missed:.1%}",
    "Lost to retrieval": "{lost_to_retrieval:.1%}",
    "Lost to generation": "{lost_to_generation:.1%}",
}
_MISMATCHES = {"Grounded but wrong": "{grounded_but_wrong}", "Right but ungrounded": "{ungrounded_but_right}"}


def _build(report: Report) -> Blocks:
    if present := [cause for cause in CAUSES if cause in report["failures"]["cause"]]:
        yield Heading("Why answers fail", link="Causes")
        yield "Each failed answer is counted once, under the first step that broke."
        yield Plot("causes", "Failed answers by cause for each system", lambda: _chart(report, present))
        yield Layout("causes.html", {"causes": [CAUSES[cause] for cause in present]})
    if report["breakdown"]["n"].sum():
        rows = report.ranked_rows("breakdown")
        yield Heading("Retrieval or generation?", level=3)
        yield "On questions that have an answer."
        yield grid(rows, _LOSSES)
        aucs = {f"{get_metric(edge).title}, AUC": f"{{{edge}_auc:.2f}}" for edge in EDGES}
        note = "An edge's AUC says how well it does so alone; 0.5 is chance."
        table = grid(rows, {"System": "{system}", **_MISMATCHES, **aucs})
        yield Collapsed("Does the triad tell right answers from wrong ones?", [note, table])


def _failures(report: Report, *systems: str) -> Counter[str]:
    """The number of their failures by cause, in the order of CAUSES."""
    table = report["failures"]
    counts = dict(table.filter(table["system"].is_in(systems))["cause"].value_counts().iter_rows())
    return Counter({cause: counts.get(cause, 0) for cause in CAUSES})


def _chart(report: Report, causes: list[str]) -> Chart:
    by_system = [_failures(report, system) for system in report.ranked]
    counts = np.array([[failures[cause] for cause in causes] for failures in by_system])
    chart = heat_map(report.ranked, counts, np.sqrt(counts / max(counts.max(), 1)), "Oranges", "{:,}")
    headers = ["\n".join(CAUSES[cause].label.rsplit(" ", 1)) for cause in causes]
    column_headers(chart.axes, headers, "Failed answers by cause")
    return chart


def _first_fix(report: Report) -> Finding:
    question, best = "What to fix first?", report.ranked[0]
    if report["failures"].is_empty():
        if {"correctness", "triad", "recall"} & set(report.metrics):
            return Finding(question, "Nothing failed", "Harder questions would show more.")
        return Finding(question, "Not known", CAUSES["unexplained"].advice)
    systems = [best] if _failures(report, best).total() >= FEWEST_FAILURES else report.ranked
    counts = _failures(report, *systems)
    ((top, count),) = counts.most_common(1)
    subject = f"{best} has" if len(systems) == 1 else "The systems have"
    is_extractive = top in _OF_THE_GENERATOR and set(systems) <= set(report.info.extractive)
    sentences = [
        f"{subject} {counted(counts.total(), 'failure')}. In {count:,}, {CAUSES[top].meaning}.",
        _EXTRACTIVE if is_extractive else CAUSES[top].advice,
        *_why_behind(report),
    ]
    return Finding(question, f"Most common failure: {CAUSES[top].label.lower()}", " ".join(sentences))


def _why_behind(report: Report) -> Iterator[str]:
    """For the first system that is clearly behind, the cause in which it most exceeds the best."""

    def shares(system: str) -> dict[str, float]:
        return {cause: count / report.record_counts[system] for cause, count in _failures(report, system).items()}

    if behind := [row["system"] for row in report.board[1:] if row["gap"] is not None and not row["tied"]]:
        own, best = shares(behind[0]), shares(report.ranked[0])
        top = max(CAUSES, key=lambda cause: own[cause] - best[cause])
        if own[top] > best[top]:
            yield (
                f"{behind[0]} loses most to “{CAUSES[top].label.lower()}”: "
                f"{percent(own[top])} of its answers, against {percent(best[top])}."
            )


SECTION = Section(40, _build, lambda report: [_first_fix(report)], figures=("causes",))
