"""The audit of one or several judges against people."""

from math import comb

import polars as pl

from judgelab.auditing.design import Weighting
from judgelab.auditing.figures import Figures, figures_of
from judgelab.auditing.fitness import UNSURE, failings, fitness
from judgelab.auditing.votes import LENGTH, Names, Scale, read_judges, with_lengths
from judgelab.core.errors import InputError
from judgelab.stats.significance import ALPHA, mcnemar
from judgelab.tables import cells
from judgelab.tables.reader import Source, open_table
from judgelab.tables.schemas import Row
from judgelab.tables.table import Table
from judgelab.tables.verdicts import column_names, groups

FACETS = ("slice", "category", "system", LENGTH)
LEADING = ("agreement", "kappa", "kappa_lo", "kappa_hi", "tpr", "fpr")


def audit(
    frame: Source,
    *,
    judge: Names = (),
    human: Names,
    by: Names | None = None,
    swapped: str | None = None,
    weight: str | None = None,
    pass_mark: float | None = None,
) -> pl.DataFrame:
    """How well each judge agrees with people: one row for each group and judge, ending in `verdict` and `note`.

    `frame` is a Polars or pandas frame, or a file. Several judges are compared on the items that all of them scored.
    Several people are several `human` columns, or one beside an `annotator` column. `by` may be "length" wherever
    there are answers. `swapped` holds a pairwise judge's verdicts with b shown first. `weight` holds the number of
    rows that each labelled row stands for. Each figure X comes with X_lo and X_hi, and X_n where that is not n.
    With no judge, the figures are those of the people with each other.
    """
    table = with_lengths(open_table(frame))
    if not judge:
        return _among_people(table, column_names(human), by, weight, pass_mark)
    read = read_judges(table, judge, human, swapped, pass_mark)
    scored = pl.all_horizontal(pl.lit(votes["judge"].is_not_null()) for votes, _ in read.values())
    facets = {name: groups(table, name) for name in FACETS if name in table}
    about = pl.DataFrame({"group": groups(table, *column_names(by)), **facets})
    rows: dict[str, list[Row]] = {}
    for name, (votes, scale) in read.items():
        votes = votes.hstack(about[votes["row"]]).with_columns(scored=scored)
        weighting = Weighting.of(table, votes, weight)
        for (group,), part in votes.group_by("group"):
            row = _row(part, scale, weighting, list(facets))
            rows.setdefault(group, []).append({"group": group, "judge": name, **row})
    result = _table([row for group in sorted(rows) for row in _compared(rows[group])])
    return result if len(read) > 1 else result.drop("judge")


def _among_people(
    table: Table, human: list[str], by: Names | None, weight: str | None, pass_mark: float | None
) -> pl.DataFrame:
    """An audit finds this as the ceiling for its judge. Here each row's first label stands in for the verdict."""
    first = pl.DataFrame([cells.texts(table.column(name)) for name in dict.fromkeys(human)]).select(pl.coalesce("*"))
    table = table.with_columns(first.to_series().alias("first_label"))
    result = audit(table, judge="first_label", human=human, by=by, weight=weight, pass_mark=pass_mark)
    if "ceiling_kappa" not in result.columns:
        raise InputError(f"No row of {table.source} has labels by two people. Name a --judge, or a second --human.")
    figures = [f"{name}{end}" for name in ("agreement", "kappa", "alpha") for end in ("", "_lo", "_hi")]
    pairs = pl.col("ceiling_kappa_n").fill_null(0).alias("n")
    return result.select("group", pairs, *(pl.col(f"ceiling_{name}").alias(name) for name in figures), "kind")


def _row(group: pl.DataFrame, scale: Scale, weighting: Weighting, facets: list[str]) -> Row:
    unscored = len(group.filter(pl.col("human").is_not_null() & ~pl.col("scored")))
    votes, how_weighted, representative = weighting.apply(group.filter("scored"))
    figures = figures_of(votes, scale)
    verdict, needed, reason = fitness(figures)
    notes = [reason, *(failings(votes, figures, scale, facets) if figures else ()), how_weighted]
    if figures and not representative:
        verdict, needed, notes = UNSURE, None, ["Too few labels to say.", how_weighted]
    if unscored:
        notes.append(f"Left out: {unscored:,} labels on rows with no verdict.")
    return {
        "n": len(votes),
        **_columns(figures, len(votes)),
        **({} if representative else {"unrepresentative": True}),
        "kind": scale.kind,
        "unscored": unscored,
        "verdict": verdict,
        "labels_needed": needed,
        "note": " ".join(filter(None, notes)),
        "votes": votes,
    }


def _columns(figures: Figures, n: int) -> Row:
    columns: Row = dict.fromkeys(LEADING, float("nan"))
    for name, figure in figures.items():
        columns[name], (columns[f"{name}_lo"], columns[f"{name}_hi"]) = figure.value, figure.interval
        if name.startswith(("tpr", "fpr", "tnr", "agreement_no_ties", "ceiling", "consistency", "favours")):
            columns[f"{name}_n"] = figure.n
    return columns


def _compared(rows: list[Row]) -> list[Row]:
    """Test each judge against the one that agrees most. As the best is picked afterwards, every pair is paid for."""
    if len(rows) == 1 or not rows[0]["n"]:
        return rows
    if len({row["kind"] == "graded" for row in rows}) > 1:
        unlike = "It is not compared with the others: an exact grade is harder to match than a pass. Give --pass-mark."
        return [row | {"note": f"{row['note']} {unlike}"} if row["kind"] == "graded" else row for row in rows]
    best = max(rows, key=lambda row: row["agreement"])
    for row in rows:
        if row is not best:
            p = min(1, mcnemar(_credit(row), _credit(best), best["votes"]["cluster"]) * comb(len(rows), 2))
            finding = "It agrees less than" if p < ALPHA else "These labels cannot tell it from"
            row |= {"mcnemar_p": p, "note": f"{row['note']} {finding} {best['judge']} (McNemar p = {p:.2g})."}
    return rows


def _credit(row: Row) -> pl.Series:
    votes: pl.DataFrame = row["votes"]
    return votes["weight"] * (votes["judge"] == votes["human"])


def _table(rows: list[Row]) -> pl.DataFrame:
    last = {"kind": pl.String, "unscored": pl.Int64, "verdict": pl.String, "labels_needed": pl.Int64, "note": pl.String}
    table = pl.from_dicts([{**row, "votes": None} for row in rows], schema_overrides=last, infer_schema_length=None)
    return table.select(pl.exclude(*last, "votes"), *last).fill_nan(None)
