"""The audit of one or several judges against people: their agreement, with bootstrap intervals."""

from math import comb

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from judgelab.auditing.design import Weighted, weighting
from judgelab.auditing.fitness import UNSURE, Statistic, failings, fitness
from judgelab.auditing.votes import FACETS, Names, Scale, rater_pairs, read_judges, with_lengths
from judgelab.core.errors import InputError
from judgelab.stats import Floats
from judgelab.stats import agreement as stats
from judgelab.stats.bootstrap import Tally, resampled_tables
from judgelab.stats.significance import ALPHA, mcnemar
from judgelab.tables import cells
from judgelab.tables.reader import Source, open_table
from judgelab.tables.schemas import Row
from judgelab.tables.table import Table, column_names, groups

EXACT_LEVELS = 2000
RESAMPLED_LEVELS = 12
_FIRST_COLUMNS = ("agreement", "kappa", "kappa_lo", "kappa_hi", "tpr", "fpr")
_LAST_COLUMNS = pl.Schema({"kind": str, "unscored": int, "verdict": str, "labels_needed": int, "note": str})


def audit(
    table: Source,
    *,
    judge: Names = (),
    human: Names,
    by: Names | None = None,
    swapped: str | None = None,
    weight: str | None = None,
    pass_mark: float | None = None,
) -> pl.DataFrame:
    """How well each judge agrees with people: one row for each group and judge, ending in `verdict` and `note`.

    `table` is a frame, a list of dicts or a file. Several judges are compared on the items that all of them scored.
    Several people are several `human` columns, or one beside an `annotator` column. `by` may be "length" wherever
    there are answers. `swapped` holds a pairwise judge's verdicts with b shown first. `weight` holds the number of
    rows that each labelled row stands for. Each figure X comes with X_lo and X_hi, and X_n where that is not n.
    With no judge, the figures are those of the people with each other.
    """
    table = with_lengths(open_table(table))
    if not judge:
        return _among_people(table, column_names(human), by, weight, pass_mark)
    judges = read_judges(table, judge, human, swapped, pass_mark)
    scored = pl.all_horizontal(pl.lit(votes["judge"].is_not_null()) for votes, _ in judges.values())
    facets = {name: groups(table, name) for name in FACETS if name in table}
    about = pl.DataFrame({"group": groups(table, *column_names(by)), **facets})
    by_group: dict[str, list[Row]] = {}
    for name, (votes, scale) in judges.items():
        votes = votes.hstack(about[votes["row"]]).with_columns(scored=scored)
        weigh = weighting(table, votes, weight)
        for (group,), part in votes.group_by("group"):
            row = _row(weigh(part.filter("scored")), scale, unscored=part.filter(scored=False)["human"].count())
            by_group.setdefault(group, []).append({"group": group, "judge": name, **row})
    rows = [row | {"votes": None} for group in sorted(by_group) for row in _compared(by_group[group])]
    result = pl.from_dicts(rows, schema_overrides=_LAST_COLUMNS, infer_schema_length=None).fill_nan(None)
    result = result.select(pl.exclude(*_LAST_COLUMNS, "votes"), *_LAST_COLUMNS)
    return result if len(judges) > 1 else result.drop("judge")


def _among_people(
    table: Table, human: list[str], by: Names | None, weight: str | None, pass_mark: float | None
) -> pl.DataFrame:
    """The human ceiling of an audit in which each row's first label stands in for the judge."""
    first = pl.DataFrame([cells.texts(table.column(name)) for name in dict.fromkeys(human)]).select(pl.coalesce("*"))
    table = table.with_columns(first.to_series().alias("first_label"))
    result = audit(table, judge="first_label", human=human, by=by, weight=weight, pass_mark=pass_mark)
    if "ceiling_kappa" not in result.columns:
        raise InputError(f"No row of {table.source} has labels by two people. Name a --judge, or a second --human.")
    figures = [f"{name}{end}" for name in ("agreement", "kappa", "alpha") for end in ("", "_lo", "_hi")]
    pairs = pl.col("ceiling_kappa_n").fill_null(0).alias("n")
    return result.select("group", pairs, *(pl.col(f"ceiling_{name}").alias(name) for name in figures), "kind")


def _row(weighted: Weighted, scale: Scale, unscored: int) -> Row:
    """The audit of one judge on one group. It keeps its `votes`, by which judges are then compared."""
    votes = weighted.votes
    figures = _figures(votes, scale) if len(votes) else {}
    row: Row = {"n": len(votes), **dict.fromkeys(_FIRST_COLUMNS, np.nan)}
    for name, figure in figures.items():
        row[name] = figure.value
        row[f"{name}_lo"], row[f"{name}_hi"] = figure.interval
        if figure.n is not None:
            row[f"{name}_n"] = figure.n
    if figures and not weighted.representative:
        row["unrepresentative"] = True
        verdict, needed, notes = UNSURE, None, ["Too few labels to say."]
    else:
        verdict, needed, reason = fitness(figures, len(votes))
        notes = [f"{verdict.capitalize()}: {reason}", *(failings(votes, figures, scale) if figures else ())]
    notes += weighted.notes
    if unscored:
        notes.append(f"Left out: {unscored:,} labels on rows with no verdict.")
    row |= {"kind": scale.kind, "unscored": unscored, "verdict": verdict, "labels_needed": needed}
    return row | {"note": " ".join(notes), "votes": votes}


def _compared(rows: list[Row]) -> list[Row]:
    """Test each judge against the one that agrees most. That is picked afterwards, so p is corrected for all pairs."""
    if len(rows) == 1 or not rows[0]["n"]:
        return rows
    if len({row["kind"] == "graded" for row in rows}) > 1:
        unlike = "It is not compared with the others: an exact grade is harder to match than a pass. Give --pass-mark."
        return [row | {"note": f"{row['note']} {unlike}"} if row["kind"] == "graded" else row for row in rows]
    best = max(rows, key=lambda row: row["agreement"])
    for row in rows:
        if row is not best:
            credit = pl.col("weight") * (pl.col("judge") == pl.col("human"))
            own, other = (each["votes"].select(credit).to_series() for each in (row, best))
            p = min(1, mcnemar(own, other, best["votes"]["cluster"]) * comb(len(rows), 2))
            finding = "It agrees less than" if p < ALPHA else "These labels cannot tell it from"
            row |= {"mcnemar_p": p, "note": f"{row['note']} {finding} {best['judge']} (McNemar p = {p:.2g})."}
    return rows


def _figures(votes: pl.DataFrame, scale: Scale) -> dict[str, Statistic]:
    """The judge is set against each person's label, and not their majority, so that the ceiling is a fair match."""
    n, pairs = len(votes), rater_pairs(votes)
    tables = _confusion_tables(votes, pairs, len(scale.levels))
    judge, distances = tables["judge"], (stats.quadratic if scale.kind == "graded" else stats.nominal)(scale.levels)
    figures = {
        "agreement": Statistic(stats.agreement(judge)),
        "kappa": Statistic(stats.kappa(judge, distances)),
        "alpha": Statistic(stats.alpha(judge, distances, 2 * n)),
    }
    if scale.passes:
        passed = int(votes["human"].sum())
        figures["tpr"] = Statistic(stats.pass_rate(judge, 1), passed)
        figures["fpr"] = Statistic(stats.pass_rate(judge, 0), n - passed)
        figures["tnr"] = Statistic(1 - stats.pass_rate(judge, 0), n - passed)
    if scale.kind == "pairwise":
        figures["agreement_no_ties"] = _without_ties(judge, votes["human"], votes["judge"])
    if scale.kind in ("graded", "continuous"):
        figures |= _rank_figures(votes, scale)
    if "orders" in tables:
        # Rows are the verdict with a shown first, and columns with b shown first. Higher levels favour a.
        orders, items = tables["orders"] / tables["orders"].sum(stats.CELLS, keepdims=True), votes["item"].n_unique()
        figures["consistency"] = Statistic(stats.agreement(tables["orders"]), items)
        figures["favours_first"] = Statistic(np.tril(orders, -1).sum(stats.CELLS), items)
        figures["favours_second"] = Statistic(np.triu(orders, 1).sum(stats.CELLS), items)
        figures["agreement_one_order"] = Statistic(stats.agreement(tables["one order"]))
    if "people" in tables:
        labels = int(pairs.unique("item")["labels"].sum())
        figures["ceiling_agreement"] = Statistic(stats.agreement(tables["people"]), len(pairs))
        figures["ceiling_kappa"] = Statistic(stats.kappa(tables["people"], distances), len(pairs))
        figures["ceiling_alpha"] = Statistic(stats.alpha(tables["coincidences"], distances, labels), labels)
        if scale.kind == "pairwise":
            figures["ceiling_no_ties"] = _without_ties(tables["people"], pairs["human"], pairs["other"])
    return figures


def _confusion_tables(votes: pl.DataFrame, pairs: pl.DataFrame, levels: int) -> dict[str, Floats]:
    """Each as a stack: the observed table, and then its replicates. All come from the same resamples."""
    sides = {"judge": (votes, "human", "judge")}
    if len(pairs):
        sides["people"] = (pairs, "human", "other")
        sides["coincidences"] = (pairs.with_columns(pl.col("weight") / (pl.col("labels") - 1)), "human", "other")
    if "first" in votes:
        sides["orders"] = (votes.unique("item", maintain_order=True), "first", "second")
        each_order = pl.concat([votes.with_columns(judge="first"), votes.with_columns(judge="second")])
        sides["one order"] = (each_order, "human", "judge")
    tallies = [_tally(part, part[rows], part[columns], (levels, levels)) for part, rows, columns in sides.values()]
    return dict(zip(sides, _resampled(tallies), strict=True))


def _tally(votes: pl.DataFrame, rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> Tally:
    return Tally(np.asarray(rows), np.asarray(columns), shape, votes["weight"].to_numpy(), votes["cluster"].to_numpy())


def _resampled(tallies: list[Tally]) -> list[Floats]:
    replicates = resampled_tables(tallies)
    return [np.concatenate([[tally.table()], tables]) for tally, tables in zip(tallies, replicates, strict=True)]


def _without_ties(tables: Floats, first: pl.Series, second: pl.Series) -> Statistic:
    """A tie is the middle one of the three levels."""
    decided = (first != 1) & (second != 1)
    return Statistic(stats.agreement(tables[..., ::2, ::2]), int(decided.sum()))


def _rank_figures(votes: pl.DataFrame, scale: Scale) -> dict[str, Statistic]:
    """Scores are resampled in a few bands, and the replicates are then shifted to lie about the exact value."""
    exact, (banded,) = _ranked(votes, EXACT_LEVELS).table(), _resampled([_ranked(votes, RESAMPLED_LEVELS)])
    statistics = {"spearman": stats.spearman, "kendall": stats.kendall}
    if scale.passes and len(exact) == 2:
        statistics = {"auc": stats.auc, **statistics}
    figures = {}
    for name, statistic in statistics.items():
        value, draws = statistic(exact), statistic(banded)
        shifted = (draws[1:] + value - draws[0]).clip(0 if name == "auc" else -1, 1)
        figures[name] = Statistic(np.append(value, shifted))
    return figures


def _ranked(votes: pl.DataFrame, most: int) -> Tally:
    rows, columns = (stats.ranks(votes[name].to_numpy(), most) for name in ("rating", "score"))
    return _tally(votes, rows, columns, (int(rows.max()) + 1, int(columns.max()) + 1))
