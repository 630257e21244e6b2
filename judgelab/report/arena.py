"""The report's tables on the arena's battles."""

from typing import NamedTuple

import polars as pl

from judgelab.arena.ranking import BATTLE_KEY, Unrankable, both_sides, jury_verdicts, rate
from judgelab.auditing.pair_probes import position_bias
from judgelab.core.statuses import OK

_NO_RATINGS = pl.DataFrame(schema={"style_control": pl.Boolean})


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
