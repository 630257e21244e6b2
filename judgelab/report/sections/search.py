"""What the last `judgelab search` found."""

import polars as pl

from judgelab.core.printing import counted
from judgelab.evalsets.search import read_findings
from judgelab.graders.registry import get_metric
from judgelab.report.blocks import Blocks, Heading, Plot, grid, markup
from judgelab.report.charts import GRID, TRUTH, Chart, rows_chart
from judgelab.report.section import Report, Section

REGIONS_DRAWN, REGIONS_LISTED = 12, 6
_ERROR_RATE = (
    " From its random first questions alone, the system's error rate at that time was "
    "<strong>{error_rate:.1%}</strong> <small>{lo:points} to {hi:points}</small>."
)
_COLUMNS = {
    "Region": "{topic}\n{slice}",
    "In the pool": "{questions:,}",
    "Asked": "{asked}",
    "Failed": "{failures}",
    "A failure": "{failed_question:.300}\n{failed_answer:.300}",
}


def _build(report: Report) -> Blocks:
    if not report.info.has_search or (findings := read_findings()).is_empty():
        return
    whole, regions = findings.row(0, named=True), findings[1:]
    unscored = f"; {whole['unscored']} had no score" if whole["unscored"] else ""
    counts = (
        f"asked {counted(whole['asked'], 'question')} from a pool of {whole['questions']:,} and found "
        f"{counted(whole['failures'], 'failure')} ({get_metric(whole['metric']).title}){unscored}. "
        "It seeks failures out, so these counts are no error rate."
    )
    yield Heading(f"Where {whole['system']} breaks", link="Search")
    yield markup("The last <code>judgelab search</code> ") + counts + markup(_ERROR_RATE, whole)
    if whole["failures"]:
        yield Plot("search", "Questions asked and failed in each region", lambda: _chart(regions))
        yield grid(regions.head(REGIONS_LISTED).filter(pl.col("failures") > 0).to_dicts(), _COLUMNS)


def _chart(regions: pl.DataFrame) -> Chart:
    """Counts, not rates: the search asks more questions in the regions that have failed."""
    shown = regions.head(REGIONS_DRAWN)
    chart = rows_chart([f"{name}: {topic}" for name, topic in shown["slice", "topic"].iter_rows()])
    chart.axes.barh(range(len(shown)), shown["asked"].to_numpy(), 0.7, color=GRID, label="asked")
    chart.axes.barh(range(len(shown)), shown["failures"].to_numpy(), 0.7, color=TRUTH, label="failed")
    chart.axes.locator_params("x", integer=True, nbins=10, steps=None)
    more = f", in the {REGIONS_DRAWN} of {len(regions)} regions with most failures"
    chart.axes.set_xlabel(f"Questions{more}" if len(regions) > REGIONS_DRAWN else "Questions")
    chart.figure.legend(loc="outside upper right", ncols=2)
    return chart


SECTION = Section(90, _build, figures=("search",))
