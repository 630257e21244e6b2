"""The figure of a search for failures."""

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from judgelab.report.figures.style import GRID, TRUTH, rows_figure

REGIONS_DRAWN = 12


def search_figure(findings: pl.DataFrame) -> Figure:
    """Counts, not rates: the regions were asked more for having failed."""
    regions = findings[1:].head(REGIONS_DRAWN)
    figure, (axes,) = rows_figure([f"{name}: {topic}" for name, topic in regions["slice", "topic"].iter_rows()])
    rows = range(len(regions))
    axes.barh(rows, regions["asked"].to_numpy(), 0.7, color=GRID, label="asked")
    axes.barh(rows, regions["failures"].to_numpy(), 0.7, color=TRUTH, label="failed")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    more = f", in the {REGIONS_DRAWN} of {len(findings) - 1} regions with most failures"
    axes.set_xlabel("Questions" + more * (len(findings) - 1 > REGIONS_DRAWN))
    figure.legend(loc="outside upper right", ncols=2)
    return figure
