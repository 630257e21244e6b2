"""From a table of battles to a table of ratings."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.printing import listed
from judgelab.stats import Floats, Ints
from judgelab.stats.ranking import Battles, Uncertainty, fit_bradley_terry, linked_groups, on_elo_scale, online_elo
from judgelab.stats.style import fit_with_style
from judgelab.tables import cells
from judgelab.tables.battles import read_battles
from judgelab.tables.reader import Source

_MARKDOWN = {
    "headers": r"(?m)^ {0,3}#{1,6}[ \t]",
    "lists": r"(?m)^[ \t]*(?:[-*+]|\d{1,3}[.)])[ \t]",
    "bold": r"\*\*[^*\n]+\*\*|__[^_\n]+__",
}
STYLE_FEATURES = ("length", *_MARKDOWN)
_CODE_BLOCK = r"(?s)```.*?```"
BATTLE_KEY = ("question_id", "trial", "model_a", "model_b")
QUESTION_COLUMNS = ("question_id", "prompt_id", "question", "prompt")
MOST_SYSTEMS = 3000
COEFFICIENT = "coefficient_"


def style_of(answers: pl.Series) -> pl.DataFrame:
    """One column a feature. Marks inside a block of code are not Markdown."""
    text = answers.fill_null("")
    prose = text.str.replace_all(_CODE_BLOCK, "")
    counts = {name: prose.str.count_matches(pattern) for name, pattern in _MARKDOWN.items()}
    return pl.DataFrame({"length": text.str.len_chars(), **counts}).cast(pl.Int64)


def _style_counts(battles: pl.DataFrame, source: str) -> dict[str, tuple[Floats, Floats]]:
    """Each feature of the two sides, from columns such as length_a and length_b, or else from the answers."""
    counts = {}
    if {"answer_a", "answer_b"} <= set(battles.columns):
        first, second = (style_of(cells.texts(battles[f"answer_{side}"])).cast(pl.Float64) for side in "ab")
        counts = {name: (first[name].to_numpy(), second[name].to_numpy()) for name in STYLE_FEATURES}
    for name in STYLE_FEATURES:
        if {f"{name}_a", f"{name}_b"} <= set(battles.columns):
            counts[name] = (_counts(battles, f"{name}_a", source), _counts(battles, f"{name}_b", source))
    if not counts:
        raise InputError(f"{source}: style control needs the columns answer_a and answer_b, or length_a and length_b.")
    return counts


def _counts(battles: pl.DataFrame, name: str, source: str) -> Floats:
    values = cells.numbers(battles[name])
    bad = ~values.is_between(0, float("inf"), closed="left").fill_null(False)
    if bad.any():
        row = battles.filter(bad).row(0, named=True)
        found = "blank" if row[name] is None else repr(row[name])
        raise InputError(f"{source}, {row['model_a']} against {row['model_b']}: {name} is {found}, not a count.")
    return values.to_numpy()


class Unrankable(InputError):
    """The battles are readable, but give no joint ranking."""


class Ranking(NamedTuple):
    ratings: pl.DataFrame
    coefficients: pl.DataFrame  # feature, estimate, lo, hi, in log odds


def rank(
    table: Source, *, style: bool = False, elo: float | None = None, columns: Mapping[str, str] | None = None
) -> pl.DataFrame:
    """Bradley-Terry ratings on the Elo scale, best first, from a table of battles: a frame, a list of dicts or a file.

    The columns are system, rating, lo, hi (95%, clustered by question), rank_lo, rank_hi, battles, win_rate and note.
    `style` rates the systems at equal length and Markdown, and adds the win rate at equal style and the coefficients.
    `elo` is a step size K, and adds online Elo ratings with their spread over orders of the battles.
    `columns` maps our column names to yours.
    """
    source = str(table) if isinstance(table, str | Path) else "The table"
    if elo is not None and not 0 < elo <= 400:
        raise InputError(f"elo is a step size above 0 and up to 400, such as 4 or 32, not {elo}.")
    battles = read_battles(table, columns or {})
    if {*BATTLE_KEY, "record_hash_a", "judge"} <= set(battles.columns):
        battles = jury_verdicts(battles)
    ratings, coefficients = rate(battles, source, style, elo)
    if not style:
        return ratings
    said = [f"{name} {value:+.2f} ({lo:+.2f} to {hi:+.2f})" for name, value, lo, hi in coefficients.iter_rows()]
    note = f"Style coefficients, in log odds: {', '.join(said)}." if said else "No two answers differ in style."
    values = [pl.lit(value).alias(COEFFICIENT + name) for name, value, *_ in coefficients.iter_rows()]
    return ratings.with_columns(*values, style_note=pl.lit(note))


def jury_verdicts(battles: pl.DataFrame) -> pl.DataFrame:
    """One row for each of the arena's battles, with the median score of the judges that gave one: their majority."""
    rest = pl.exclude("score_a").first()
    return battles.drop_nulls("score_a").group_by(BATTLE_KEY, maintain_order=True).agg(pl.median("score_a"), rest)


def both_sides(battles: pl.DataFrame) -> pl.DataFrame:
    """Each battle twice, as each side saw it: with the columns system, opponent and score."""
    as_a = battles.with_columns(system="model_a", opponent="model_b", score="score_a")
    as_b = battles.with_columns(system="model_b", opponent="model_a", score=1 - pl.col("score_a"))
    return pl.concat([as_a, as_b])


def rate(table: pl.DataFrame, source: str, style: bool = False, elo: float | None = None) -> Ranking:
    """`table` has model_a, model_b and score_a. A system's battles with itself say nothing, and are left out."""
    table = table.filter(table["model_a"] != table["model_b"])
    names, battles = _number_systems(table, source)
    _require_links(names, battles.wins, source)
    if style:
        fit, features, covariates = fit_with_style(battles, _style_counts(table, source))
    else:
        fit, features, covariates = fit_bradley_terry(battles), [], np.empty((0, table.height))
    uncertainty = Uncertainty(battles, covariates, fit)
    rating, lo, hi = map(on_elo_scale, uncertainty.strengths())
    best, worst = uncertainty.rank_ranges()
    played = battles.met.sum(axis=1)
    columns = {"system": names, "rating": rating, "lo": lo, "hi": hi, "rank_lo": best, "rank_hi": worst}
    columns |= {"battles": played.astype(int), "win_rate": battles.wins.sum(axis=1) / played}
    if style:
        columns |= zip(("controlled_win_rate", "controlled_lo", "controlled_hi"), uncertainty.win_rates(), strict=True)
    if elo:
        columns |= zip(("elo", "elo_sd"), online_elo(battles, elo), strict=True)
    ratings = pl.DataFrame(columns).with_columns(note=pl.Series(_notes(battles.wins), dtype=pl.String))
    coefficients = {"feature": pl.Series(features, dtype=pl.String), **uncertainty.coefficients()._asdict()}
    return Ranking(ratings.sort(-pl.col("rating").round(6), "system"), pl.DataFrame(coefficients))


def _number_systems(table: pl.DataFrame, source: str) -> tuple[list[str], Battles]:
    """The systems' names in order, and the battles by their numbers."""
    names = sorted({*table["model_a"].unique(), *table["model_b"].unique()})
    if not names:
        raise Unrankable(f"{source} holds no verdict on a battle between two different systems.")
    if len(names) > MOST_SYSTEMS:
        raise Unrankable(f"{source} names {len(names):,} systems. At most {MOST_SYSTEMS:,} can be ranked.")
    first, second = (_codes(table[side], names).to_numpy() for side in ("model_a", "model_b"))
    return names, Battles(len(names), first, second, table["score_a"].to_numpy(), _questions(table))


def _questions(table: pl.DataFrame) -> Ints | None:
    """A battle with a blank question is its own cluster. So is every battle, if there are not two questions."""
    name = next((name for name in QUESTION_COLUMNS if name in table.columns and table[name].count()), None)
    if name is None:
        return None
    column = table[name] if table[name].dtype == pl.String else cells.texts(table[name])
    distinct = column.drop_nulls().unique(maintain_order=True)
    if len(distinct) + column.null_count() in (1, table.height):
        return None
    return _codes(column, distinct).fill_null(len(distinct) - 1 + column.is_null().cum_sum()).to_numpy()


def _codes(column: pl.Series, values: Iterable[str]) -> pl.Series:
    """Each cell's position among the values."""
    return column.cast(pl.Enum(values)).to_physical().cast(pl.Int64)


def _require_links(names: list[str], wins: Floats, source: str) -> None:
    group = linked_groups(wins + wins.T > 0)
    if group.any():
        members = [[name for name, own in zip(names, group, strict=True) if own == g] for g in np.unique(group)]
        groups = "; ".join(f"({listed(systems, 10)})" for systems in members[:10])
        raise Unrankable(
            f"{source} gives no joint ranking: {len(members)} groups of systems never meet: {groups}. "
            "Add battles between the groups, or rank each apart."
        )


def _notes(wins: Floats) -> list[str]:
    group = linked_groups(wins > 0)
    beaten_from_outside = group[((wins > 0) & (group[:, None] != group)).any(axis=0)]

    def note(system: int) -> str:
        if not wins[:, system].any():
            return "Undefeated, so the rating rests on one virtual tie and could be any amount higher."
        if not wins[system].any():
            return "Lost every battle, so the rating rests on one virtual tie and could be any amount lower."
        if group[system] not in beaten_from_outside and (group == group[system]).mean() <= 0.5:
            return "Undefeated by the systems outside this group, so the lead over them rests on virtual ties."
        return ""

    return [note(system) for system in range(len(wins))]
