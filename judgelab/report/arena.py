"""The report's tables on the arena's battles."""

from typing import NamedTuple

import polars as pl

from judgelab.arena.ranking import BATTLE_KEY, Unrankable, both_sides, jury_verdicts, rate
from judgelab.auditing.pair_probes import position_bias
from judgelab.core.statuses import OK

RATINGS = pl.Schema(
    {
        "style_control": pl.Boolean(),
        "system": pl.String(),
        **dict.fromkeys(("rating", "lo", "hi"), pl.Float64()),
        **dict.fromkeys(("rank_lo", "rank_hi", "battles"), pl.Int64()),
        **dict.fromkeys(("win_rate", "controlled_win_rate", "controlled_lo", "controlled_hi"), pl.Float64()),
        "note": pl.String(),
    }
)
COEFFICIENTS = pl.Schema({"feature": pl.String(), **dict.fromkeys(("estimate", "lo", "hi"), pl.Float64())})


class ArenaTables(NamedTuple):
    ratings: pl.DataFrame  # the plain ratings, best first, then those with style control
    coefficients: pl.DataFrame
    wins: pl.DataFrame  # system, opponent, battles, win_rate
    position: pl.DataFrame
    unjudged: pl.DataFrame  # judge, status, battles
    note: str  # why there are no ratings, or how many battles they leave out


def arena_tables(battles: pl.DataFrame, style: bool = True) -> ArenaTables:
    """Battles that are too few, or do not link the systems, give empty ratings and a note."""
    verdicts = jury_verdicts(battles)
    ratings, coefficients = [RATINGS.to_frame()], COEFFICIENTS.to_frame()
    total = battles.select(BATTLE_KEY).n_unique()
    missing = total - verdicts.height
    note = f"{missing:,} of {total:,} battles have no verdict, and are left out." if missing else ""
    controls = [False, True] if style else [False]
    try:
        for controlled in controls if total else []:
            table, coefficients = rate(verdicts, "The arena", controlled)
            ratings.append(table.with_columns(style_control=pl.lit(controlled)))
    except Unrankable as error:
        note = f"{error} {note}".strip()
    unjudged = battles.filter(pl.col("status") != OK).group_by("judge", "status").len("battles").sort("judge", "status")
    rated = pl.concat(ratings, how="diagonal_relaxed")
    return ArenaTables(rated, coefficients, win_matrix(verdicts), position_bias(battles), unjudged, note)


def win_matrix(verdicts: pl.DataFrame) -> pl.DataFrame:
    """Each system's win rate against each opponent that it met, with a tie as half."""
    return (
        both_sides(verdicts)
        .group_by("system", "opponent")
        .agg(battles=pl.len(), win_rate=pl.mean("score"))
        .sort("system", "opponent")
    )
