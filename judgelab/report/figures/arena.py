"""The figures of the arena, from the tables of `arena_tables`."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from judgelab.report.figures.style import ACCENT, INK, MUTED, TRUTH, dot, heat_map, legend_key, rows_figure, shortened

MOST_IN_MATRIX = 16


def rating_plot(ratings: pl.DataFrame) -> Figure:
    """The plain ratings, and beside them any with style control. Each interval is labelled with its range of ranks."""
    tables = ratings.partition_by("style_control")
    systems = tables[0]["system"].to_list()
    figure, panels = rows_figure(systems, len(tables), margin=1.2)
    low, high = ratings.select(pl.min("lo"), pl.max("hi")).row(0)
    for axes, table in zip(panels, tables, strict=True):
        for row in table.iter_rows(named=True):
            y, colour = systems.index(row["system"]), ACCENT if row["rank_lo"] == 1 else MUTED
            dot(axes, y, row["rating"], row["lo"], row["hi"], "o", colour, colour if row["rank_lo"] == 1 else "white")
            ranks = "–".join(dict.fromkeys([str(row["rank_lo"]), str(row["rank_hi"])]))
            axes.annotate(ranks, (row["hi"], y), (5, 0), textcoords="offset points", va="center", color=MUTED)
        axes.set_xlim(low - 0.03 * (high - low), high + 0.15 * (high - low))
        axes.set_title("At equal length and formatting" if table["style_control"][0] else "As judged")
        axes.set_xlabel("Rating, with its 95% interval and possible ranks")
        axes.grid(axis="x")
    keys = [legend_key("o", ACCENT, "best, or tied with it"), legend_key("o", MUTED, "behind", "white")]
    figure.legend(handles=keys, loc="outside upper right", ncols=2, handletextpad=0.1)
    return figure


def win_matrix_plot(ratings: pl.DataFrame, wins: pl.DataFrame) -> Figure:
    """Columns carry the numbers of the rows, since names would not fit."""
    systems = ratings["system"].unique(maintain_order=True).to_list()
    shown = systems[:MOST_IN_MATRIX]
    rates = {(system, opponent): rate for system, opponent, rate in wins["system", "opponent", "win_rate"].iter_rows()}
    values = np.array([[rates.get((system, opponent)) for opponent in shown] for system in shown], float)
    labels = [f"{shortened(system, 34)} ({number})" for number, system in enumerate(shown, 1)]
    figure, (axes,) = rows_figure(labels)
    heat_map(axes, values, values, "Blues", "{:.0%}")
    axes.set_xticks(range(len(shown)), [f"({number})" for number in range(1, len(shown) + 1)])
    more = f" (the best {len(shown)} of {len(systems):,})" * (len(systems) > len(shown))
    axes.set_xlabel(f"The row's win rate against the column, with a tie as half{more}")
    return figure


def style_shift_plot(ratings: pl.DataFrame) -> Figure:
    """A line from each system's place as judged to its place at equal style. Needs both sets of ratings."""
    before, after = (ratings.filter(style_control=controlled)["system"].to_list() for controlled in (False, True))
    figure, (axes,) = rows_figure(before)
    for y, system in enumerate(before):
        end = after.index(system)
        axes.plot([0, 1], [y, end], "o-", color=ACCENT if end < y else TRUTH if end > y else MUTED, linewidth=1.6)
    right = axes.secondary_yaxis("right")
    right.set_ticks(range(len(after)), [shortened(system) for system in after])
    right.spines[:].set_visible(False)
    axes.spines[:].set_visible(False)
    axes.set_xticks([0, 1], ["As judged", "At equal length and formatting"])
    axes.tick_params(axis="x", top=False, labeltop=True, bottom=False, labelbottom=False, labelcolor=INK)
    axes.set_xlabel("Order of the ratings, best first. Tied systems may swap by chance.")
    return figure
