"""The primary metric on each slice of the questions."""

from functools import partial

import numpy as np
import polars as pl

from judgelab.graders.registry import get_metric
from judgelab.report.blocks import Blocks, Heading, Plot
from judgelab.report.charts import Chart, column_headers, heat_map, shortened
from judgelab.report.section import Report, Section

SLICES_DRAWN = 12


def _build(report: Report) -> Blocks:
    if columns := [column for column in report["summary"]["by"].unique(maintain_order=True) if column != "all"]:
        yield Heading("Slices", link="Slices")
        yield (
            "An average can hide a kind of question that always fails. Small slices are noisy: summary.parquet has "
            "every cell's interval."
        )
    for number, column in enumerate(columns, 1):
        yield Plot(f"slices_{number}", f"The primary metric by {column}", partial(_chart, report, column))


def _chart(report: Report, column: str) -> Chart:
    table = report["summary"].filter(metric=report.primary, by=column)
    sizes = table.group_by("slice").agg(pl.max("n")).sort("n", "slice", descending=[True, False])
    cells = {(system, name): value for system, name, value in table["system", "slice", "estimate"].iter_rows()}
    shown = sizes.head(SLICES_DRAWN).rows()
    values = np.array([[cells.get((system, name)) for name, _ in shown] for system in report.ranked], float)
    chart = heat_map(report.ranked, values, values, "Blues", "{:.0%}")
    headers = [f"{shortened(name, 80 // len(shown) + 2)}\nn = {n:,}" for name, n in shown]
    more = f" (the {SLICES_DRAWN} largest of {len(sizes):,})" if len(sizes) > SLICES_DRAWN else ""
    column_headers(chart.axes, headers, f"{get_metric(report.primary).title} by {column}{more}")
    return chart


SECTION = Section(30, _build, figures=(r"slices_\d+",))
