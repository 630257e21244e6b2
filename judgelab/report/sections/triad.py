"""The RAG triad: context relevance, groundedness and answer relevance."""

from judgelab.graders.metric import EDGES
from judgelab.graders.registry import get_metric
from judgelab.report.blocks import Blocks, Heading, Plot
from judgelab.report.charts import FILLED, Chart, dot, percent_axis, rows_chart, truth_mark
from judgelab.report.section import Report, Section
from judgelab.report.sections.metrics import metric_table, triad_metrics


def _build(report: Report) -> Blocks:
    if edges := [edge for edge in EDGES if edge in report.metrics]:
        yield Heading("The triad", link="Triad")
        yield (
            "Context relevance is the share of retrieved passages that bear on the question. One good passage in three "
            "gives 33% and may be all that an answer needs, so read it beside recall. The other two are the share of "
            "answers that pass. An abstention fails answer relevance and is left out of groundedness."
        )
        yield Plot("triad", "The three edges of the triad for each system", lambda: _chart(report, edges))
        yield metric_table(report, triad_metrics(report))


def _chart(report: Report, edges: list[str]) -> Chart:
    chart = rows_chart(report.ranked, len(edges), margin=1.0)
    for axes, edge in zip(chart.panels, edges, strict=True):
        for y, system in enumerate(report.ranked):
            if (row := report.estimates.get((system, edge))) and row["n"]:
                dot(axes, y, FILLED, row["estimate"], row["lo"], row["hi"])
                truth_mark(axes, y, row["truth"])
        percent_axis(axes, "")
        axes.set(title=get_metric(edge).title, xticks=[0, 0.5, 1])
    chart.figure.set_layout_engine("constrained", wspace=0.08)
    chart.legend({"judged, with its 95% interval": FILLED}, report.board)
    return chart


SECTION = Section(20, _build, figures=("triad",))
