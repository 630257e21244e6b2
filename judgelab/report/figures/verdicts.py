"""The figures of the page on a table of verdicts."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from judgelab.auditing.fitness import FIT, KAPPA_BAR
from judgelab.report.figures.style import ACCENT, INK, MUTED, dot, legend_key, percent_axis, rows_figure
from judgelab.tables.schemas import Row


def kappa_figure(rows: Sequence[Row]) -> Figure:
    figure, (axes,) = rows_figure([row["name"] for row in rows])
    axes.axvline(KAPPA_BAR, color=INK, linewidth=0.8, linestyle=":")
    for y, row in enumerate(rows):
        edge, fill = (ACCENT, ACCENT) if row["verdict"] == FIT else (MUTED, "white")
        dot(axes, y, row["kappa"], row["kappa_lo"], row["kappa_hi"], "o", edge, fill)
        axes.text(1.01, y, row["verdict"], transform=axes.get_yaxis_transform(), va="center", color=edge)
    axes.set_xlim(min(0, *(row["kappa_lo"] for row in rows)) - 0.02, 1.02)
    axes.set_xlabel(f"Kappa, with its 95% interval. 0 is chance, and the usual bar is {KAPPA_BAR}")
    axes.grid(axis="x")
    return figure


def rates_figure(rows: Sequence[Row], is_rate: bool, with_judge: bool) -> Figure:
    """`with_judge` is false for a judge on another scale than people's."""
    figure, (axes,) = rows_figure([row["group"] for row in rows], margin=1.1)
    for y, row in enumerate(rows):
        if row["estimate"] is not None:
            dot(axes, y, row["estimate"], row["lo"], row["hi"], "s", ACCENT, ACCENT)
        if with_judge and row["judge_only"] is not None:
            axes.plot(row["judge_only"], y, "o", color=MUTED, markerfacecolor="white")
    axes.grid(axis="x")
    if is_rate:
        percent_axis(axes)
    axes.set_xlabel("What people would give, with its 95% interval")
    keys = [legend_key("o", MUTED, "judge alone", "white")] * with_judge + [
        legend_key("s", ACCENT, "corrected by labels")
    ]
    figure.legend(handles=keys, loc="outside upper right", ncols=2, handletextpad=0.1)
    return figure
