"""The figure of the report's section on the questions themselves."""

import polars as pl
from matplotlib.figure import Figure

from judgelab.report.figures.style import ACCENT, MUTED, TRUTH, rows_figure


def question_set_figure(checks: pl.DataFrame) -> Figure:
    """The size of the set, of each slice and of each split, beside the precision that it allows."""
    rows = checks.drop_nulls("margin")
    labels = [f"{group} split" if check == "split" else group for check, group in rows["check", "group"].iter_rows()]
    figure, (sizes, margins) = rows_figure(labels, panels=2)
    places, points = range(len(rows)), 100 * rows["margin"]
    sizes.bar_label(sizes.barh(places, rows["count"], 0.6, color=MUTED), fmt="{:,.0f}", padding=3)
    bars = margins.barh(places, points, 0.6, color=[TRUTH if warning else ACCENT for warning in rows["warning"]])
    notes = [f"±{value:.1f}{', too few' * warning}" for value, warning in zip(points, rows["warning"], strict=True)]
    margins.bar_label(bars, notes, padding=3)
    sizes.set_xlabel("Questions")
    margins.set_xlabel("95% margin of a pass rate near 50%, in points")
    for axes, room in ((sizes, 0.15), (margins, 0.35)):
        axes.margins(x=room)
        axes.grid(axis="x")
    return figure
