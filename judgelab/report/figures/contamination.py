"""The figure of the check for leaked questions."""

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from judgelab.report.figures.style import ACCENT, INK, MUTED, TRUTH, percent_axis, rows_figure


def contamination_figure(table: pl.DataFrame) -> Figure:
    """Each system's public and private scores, and how far their gap exceeds its reference's."""
    figure, (scores, excesses) = rows_figure(table["system"].to_list(), panels=2, margin=1.0)
    rows, private, public = range(len(table)), table["private"].to_numpy(), table["public"].to_numpy()
    scores.hlines(rows, private, public, color=MUTED, linewidth=1)
    scores.plot(private, rows, "o", color=ACCENT, label="private questions")
    scores.plot(public, rows, "s", color=INK, markerfacecolor="none", label="public questions")
    percent_axis(scores)
    scores.set_xlabel("Score")
    excesses.axvline(0, color=INK, linewidth=0.8)
    for y, row in enumerate(table.iter_rows(named=True)):
        colour = TRUTH if row["verdict"] == "leak" else MUTED
        if row["excess"] is not None:
            excesses.plot([row["excess_lo"], row["excess_hi"]], [y, y], color=colour, linewidth=2)
            excesses.plot(row["excess"], y, "o", color=colour)
        excesses.text(1.02, y, row["verdict"], transform=excesses.get_yaxis_transform(), va="center", color=colour)
    excesses.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}"))
    excesses.grid(axis="x")
    excesses.set_xlabel("Gap beyond the reference's, in points")
    figure.legend(loc="outside upper right", ncols=2, handletextpad=0.1)
    return figure
