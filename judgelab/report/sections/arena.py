"""The arena: systems rated by a judge that compares their answers in pairs."""

from typing import NamedTuple

import numpy as np
import polars as pl

from judgelab.arena.ranking import BATTLE_KEY, Unrankable, both_sides, jury_verdicts, rate
from judgelab.auditing.pair_probes import position_bias
from judgelab.core.printing import interval, percent
from judgelab.core.statuses import OK
from judgelab.report import charts
from judgelab.report.blocks import Blocks, Heading, Plot
from judgelab.report.charts import ACCENT, FILLED, HOLLOW, MUTED, TRUTH, Chart, dot, rows_chart, shortened
from judgelab.report.section import Report, Section

MOST_IN_MATRIX = 16
_AS_JUDGED, _CONTROLLED = "As judged", "At equal length and formatting"
_SWAPS = {
    "consistent": "keeps its verdict on",
    "favours_first": "favours the first on",
    "favours_second": "the second on",
}
_NO_RATINGS = pl.DataFrame(schema={"style_control": pl.Boolean})


def _build(report: Report) -> Blocks:
    if report["battles"].is_empty():
        return
    arena = arena_tables(report["battles"], report.info.style)
    ratings = arena.ratings
    yield Heading("Answers judged in pairs", link="Pairs")
    yield f"Bradley-Terry ratings on the Elo scale, where 100 points mean winning 64% of battles. {arena.note}"
    if len(ratings):
        yield Plot("ratings", "Each system's rating with its interval", lambda: rating_chart(ratings))
        yield Plot("wins", "Each system's win rate against each other", lambda: win_chart(ratings, arena.wins))
    if ratings["style_control"].any():
        yield "Style control compares the systems as if their answers were equally long and equally formatted."
        yield Plot("style", "Ranks before and after style control", lambda: style_chart(ratings))
    for (judge,), table in arena.position.group_by("judge", maintain_order=True):
        rows = table.filter(pl.col("probe") != "position").select("probe", "estimate", "lo", "hi").rows()
        clauses = [f"{_SWAPS[probe]} {percent(share)} ({interval(lo, hi)})" for probe, share, lo, hi in rows]
        yield f"When the answers swap places, the judge ({judge}) {', '.join(clauses)}."


class ArenaTables(NamedTuple):
    ratings: pl.DataFrame  # the plain ratings, best first, then those with style control
    wins: pl.DataFrame  # system, opponent, battles, win_rate
    position: pl.DataFrame
    unjudged: pl.DataFrame  # judge, status, battles
    note: str  # why there are no ratings, or how many battles they leave out


def arena_tables(battles: pl.DataFrame, style: bool = True) -> ArenaTables:
    """Battles that are too few, or do not link the systems, give empty ratings and a note."""
    verdicts = jury_verdicts(battles)
    ratings = [_NO_RATINGS]
    total = battles.select(BATTLE_KEY).n_unique()
    missing = total - verdicts.height
    note = f"{missing:,} of {total:,} battles have no verdict, and are left out." if missing else ""
    controls = [False, True] if style else [False]
    try:
        for controlled in controls if total else []:
            ratings.append(rate(verdicts, "The arena", controlled).ratings.with_columns(style_control=controlled))
    except Unrankable as error:
        note = f"{error} {note}".strip()
    unjudged = battles.filter(pl.col("status") != OK).group_by("judge", "status").len("battles").sort("judge", "status")
    rated = pl.concat(ratings, how="diagonal_relaxed")
    return ArenaTables(rated, win_matrix(verdicts), position_bias(battles), unjudged, note)


def win_matrix(verdicts: pl.DataFrame) -> pl.DataFrame:
    """Each system's win rate against each opponent that it met, with a tie as half."""
    return (
        both_sides(verdicts)
        .group_by("system", "opponent")
        .agg(battles=pl.len(), win_rate=pl.mean("score"))
        .sort("system", "opponent")
    )


def rating_chart(ratings: pl.DataFrame) -> Chart:
    """The plain ratings, and beside them any with style control. Each interval is labelled with its range of ranks."""
    tables = ratings.partition_by("style_control")
    systems = tables[0]["system"].to_list()
    chart = rows_chart(systems, len(tables), margin=1.2)
    low, high = ratings.select(pl.min("lo"), pl.max("hi")).row(0)
    for axes, table in zip(chart.panels, tables, strict=True):
        for row in table.iter_rows(named=True):
            y = systems.index(row["system"])
            dot(axes, y, FILLED if row["rank_lo"] == 1 else HOLLOW, row["rating"], row["lo"], row["hi"])
            ranks = "–".join(dict.fromkeys([str(row["rank_lo"]), str(row["rank_hi"])]))
            axes.annotate(ranks, (row["hi"], y), (5, 0), textcoords="offset points", va="center", color=MUTED)
        axes.set_xlim(low - 0.03 * (high - low), high + 0.15 * (high - low))
        axes.set_title(_CONTROLLED if table["style_control"][0] else _AS_JUDGED)
        axes.set_xlabel("Rating, with its 95% interval and possible ranks")
        axes.grid(axis="x")
    chart.legend(charts.RANK_LEGEND)
    return chart


def win_chart(ratings: pl.DataFrame, wins: pl.DataFrame) -> Chart:
    """Columns carry the numbers of the rows, since names would not fit."""
    systems = ratings["system"].unique(maintain_order=True).to_list()
    shown = systems[:MOST_IN_MATRIX]
    rates = {(system, opponent): rate for system, opponent, rate in wins["system", "opponent", "win_rate"].iter_rows()}
    values = np.array([[rates.get((system, opponent)) for opponent in shown] for system in shown], float)
    numbers = [f"({number})" for number in range(1, len(shown) + 1)]
    labels = [f"{shortened(system, 34)} {number}" for system, number in zip(shown, numbers, strict=True)]
    chart = charts.heat_map(labels, values, values, "Blues", "{:.0%}")
    more = f" (the best {len(shown)} of {len(systems):,})" if len(systems) > len(shown) else ""
    charts.column_headers(chart.axes, numbers, f"The row's win rate against the column, with a tie as half{more}")
    return chart


def style_chart(ratings: pl.DataFrame) -> Chart:
    """A line from each system's place as judged to its place at equal style. Needs both sets of ratings."""
    before, after = (ratings.filter(style_control=controlled)["system"].to_list() for controlled in (False, True))
    chart = rows_chart(before)
    for y, system in enumerate(before):
        end = after.index(system)
        colour = ACCENT if end < y else TRUTH if end > y else MUTED
        chart.axes.plot([0, 1], [y, end], "o-", color=colour, linewidth=1.6)
    right = chart.axes.secondary_yaxis("right")
    right.set_ticks(range(len(after)), [shortened(system) for system in after])
    right.spines[:].set_visible(False)
    caption = "Order of the ratings, best first. Tied systems may swap by chance."
    charts.column_headers(chart.axes, [_AS_JUDGED, _CONTROLLED], caption)
    return chart


SECTION = Section(60, _build, figures=("ratings", "wins", "style"))
