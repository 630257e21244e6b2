"""The true pass rate or mean score of each group, from a judge's scores on every row and people's labels on some."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from judgelab.auditing.design import (
    Rows,
    Weights,
    clusters,
    group_numbers,
    in_unit_range,
    label_weights,
    read_rows,
    scale,
)
from judgelab.core.errors import InputError, did_you_mean
from judgelab.graders.base import PASS_MARK
from judgelab.stats import stratified
from judgelab.stats.arrays import Flags, Floats, Ints
from judgelab.stats.correction import prediction_powered, rogan_gladen
from judgelab.stats.intervals import Interval, bounded_mean, wilson
from judgelab.stats.stratified import cut_scores, leans
from judgelab.tables.reader import Source, open_table
from judgelab.tables.table import Table
from judgelab.tables.verdicts import column_names, groups

BY_STRATA = ("stratified", "labels", "judge")
METHODS = (*BY_STRATA, "ppi++", "ppi", "rogan-gladen")
UNCHECKED = "No label has checked this figure."
NO_ESTIMATE = (np.nan, np.nan, np.nan)


def too_much_skipped(share: ArrayLike, labels: ArrayLike) -> Flags:
    """Whether to withhold an estimate: labels miss over a tenth of the rows, as random ones all but never would."""
    share = np.asarray(share)
    withheld: Flags = (share > 0.1) & ((1 - share) ** np.asarray(labels) < 1e-5)
    return withheld


@dataclass(frozen=True)
class TrueRate:
    fit: stratified.StratifiedFit  # of the rows that labels stand for
    reached: Interval  # their mean
    skipped: float  # the most that the share of the other rows may be
    estimate: float  # over all rows; NaN if it is withheld

    def interval(self) -> Interval:
        return _widened(self.estimate, self.reached, self.skipped, lowest=0)

    def minus(self, other: "TrueRate") -> Interval:
        reached, skipped = stratified.difference_interval(self.fit, other.fit), min(self.skipped + other.skipped, 1)
        return _widened(self.estimate - other.estimate, reached, skipped, lowest=-1)

    def worth(self) -> int | None:
        if np.isnan(self.estimate):
            return None
        _, lo, hi = self.interval()
        variance = self.fit.label_shares @ (self.fit.labels - self.estimate) ** 2
        return stratified.random_labels_for(float(hi - lo), self.estimate, float(variance))


def _widened(estimate: float, reached: Interval, skipped: float, lowest: int) -> Interval:
    """Skipped rows may hold anything."""
    lo, hi = reached.lo + skipped * (lowest - reached.lo), reached.hi + skipped * (1 - reached.hi)
    return Interval(np.clip(estimate, lo, hi), lo, hi)


def true_rate(human: Floats, judge: Floats, weights: Floats, skipped: Flags, clusters: Ints) -> TrueRate:
    """For scores and labels in [0, 1], of which one label at least has weight. Skipped rows count as judged."""
    kept, share = ~skipped, float(skipped.mean())
    fit, reached = _narrowest(human[kept], judge[kept], weights[kept], clusters[kept])
    guesses = np.nan_to_num(judge[skipped], nan=float(reached.estimate))
    estimate = (1 - share) * reached.estimate + guesses.sum() / len(judge)
    most = float(wilson(share, len(judge)).hi) if share else 0.0
    return TrueRate(fit, reached, most, np.nan if too_much_skipped(share, len(fit.labels)) else float(estimate))


def _narrowest(
    human: Floats, judge: Floats, weights: Floats, clusters: Ints
) -> tuple[stratified.StratifiedFit, Interval]:
    """With most rows labelled the judge has little to add, and strata cost some width, so none may be better."""
    used = weights > 0
    choices = [cut_scores(judge, int(used.sum()), used)]
    if used.mean() > 0.5 and not leans(judge, used):
        choices.append(np.zeros_like(clusters))
    fits = [stratified.fit_strata(human, weights, strata, clusters) for strata in choices]
    return min(((fit, stratified.mean_interval(fit)) for fit in fits), key=lambda pair: float(np.ptp(pair[1])))


def estimate(
    source: Source,
    *,
    judge: str,
    human: str,
    by: str | Sequence[str] | None = None,
    method: str = "stratified",
    baseline: str | None = None,
    errors_by: str | None = None,
) -> pl.DataFrame:
    """One row a group: group, n, labelled, estimate, lo, hi, judge_only, unscored, worth, method and note.

    `lo` and `hi` bound a 95% interval. `worth` is the number of random labels that would give as narrow a one without
    the judge. With `baseline`, the name of a group, difference, difference_lo and difference_hi compare each group
    with it, paired by question_id. Rogan-Gladen measures the judge's errors apart for each value of `errors_by`.
    """
    method = _checked(method, baseline, errors_by)
    table = open_table(source)
    rows = read_rows(table, judge, human, column_names(by))
    design = label_weights(table, rows)
    if method in BY_STRATA:
        results = _stratified(table, rows, design, method, baseline)
    else:
        results = _frame(_published(table, rows, design, method, errors_by))
    counts = _counts(rows)
    return (
        pl.concat([counts, results], how="horizontal")
        .fill_nan(None)
        .with_columns(method=pl.lit(method), note=_notes(rows, design, method, results["estimate"].is_nan()))
        .select("group", "n", "labelled", *Interval._fields, pl.exclude("group", "n", "labelled", *Interval._fields))
    )


def _checked(method: str, baseline: str | None, errors_by: str | None) -> str:
    method = method.strip().lower().replace("_", "-")
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. {did_you_mean(method, METHODS)}")
    if baseline is not None and method not in BY_STRATA:
        raise InputError("A baseline goes with the methods stratified, labels and judge.")
    if errors_by is not None and method != "rogan-gladen":
        raise InputError("Errors by a column go with the method rogan-gladen.")
    return method


def _counts(rows: Rows) -> pl.DataFrame:
    judge = pl.col("judge").fill_nan(None)
    return (
        pl.DataFrame({"group": rows.groups, "judge": rows.judge, "labelled": rows.labelled})
        .group_by("group")
        .agg(n=pl.len(), labelled=pl.col("labelled").sum(), judge_only=judge.mean(), unscored=judge.null_count())
        .sort("group")
        .with_columns(pl.col(pl.UInt32).cast(pl.Int64), group=rows.names)
    )


def _frame(values: Floats, names: Sequence[str] = Interval._fields) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(names, values, strict=True)))


def _stratified(table: Table, rows: Rows, design: Weights, method: str, baseline: str | None) -> pl.DataFrame:
    """Labels alone are the default with one stratum, and the judge alone is that with its scores for labels."""
    if method == "judge":
        rows, unscored = replace(rows, human=rows.judge), np.isnan(rows.judge)
        design = replace(design, weights=1.0 * ~unscored, skipped=unscored)
    low, span = _label_scale(rows)
    human, judge, cluster = (rows.human - low) / span, in_unit_range(rows.judge), clusters(table)
    rates: list[TrueRate | None] = []
    for at, leaning in zip(rows.members(), design.leaning, strict=True):
        weights = design.weights[at]
        if not weights.any() or (leaning and method == "labels"):
            rates.append(None)
            continue
        scores = judge[at] if method == "stratified" else np.full(len(at), np.nan)
        rates.append(true_rate(human[at], scores, weights, design.skipped[at], cluster[at]))
    results = _frame(low + span * np.array([rate.interval() if rate else NO_ESTIMATE for rate in rates]).T)
    worth = [rate.worth() if rate and method != "judge" else None for rate in rates]
    results = results.with_columns(worth=pl.Series(worth, dtype=pl.Int64))
    return results if baseline is None else results.hstack(_differences(rows.names.to_list(), rates, baseline) * span)


def _label_scale(rows: Rows) -> tuple[float, float]:
    """A few ratings may not reach the top of their scale. A judge that seems to share the scale shows where it is."""
    highest = sum(scale(rows.human))
    shared = highest > 1 and 1 < sum(scale(rows.judge)) <= 2 * highest
    return scale(np.append(rows.human, rows.judge) if shared else rows.human)


def _differences(names: list[str], rates: list[TrueRate | None], baseline: str) -> pl.DataFrame:
    if str(baseline) not in names:
        raise InputError(f"The baseline {baseline!r} is not one of the groups. {did_you_mean(str(baseline), names)}")
    other = rates[names.index(str(baseline))]
    differences = [rate.minus(other) if rate and other and rate is not other else NO_ESTIMATE for rate in rates]
    return _frame(np.array(differences).T, ("difference", "difference_lo", "difference_hi"))


def _published(table: Table, rows: Rows, design: Weights, method: str, errors_by: str | None) -> Floats:
    """These methods need labels that are random or planned, so a group with others gets no figure."""
    sizes = np.bincount(rows.groups)
    if method == "rogan-gladen":
        if scale(rows.human) != (0, 1):
            raise InputError("Rogan-Gladen corrects pass rates, and these labels are ratings. Use the default method.")
        strata = group_numbers(groups(table, *column_names(errors_by)))
        passed = in_unit_range(rows.judge) >= PASS_MARK
        interval = rogan_gladen(rows.human, passed, design.weights, rows.groups, strata)
    else:
        order = np.concatenate(rows.members())
        judge = pl.Series(rows.judge).fill_nan(None).fill_null(strategy="mean").fill_null(0).to_numpy()
        interval = prediction_powered(rows.human[order], judge[order], design.weights[order], sizes, method == "ppi++")
        interval = _with_width(interval, rows)
    skipped, labels = np.bincount(rows.groups, design.skipped) / sizes, np.bincount(rows.groups, design.weights > 0)
    return np.where(design.leaning | too_much_skipped(skipped, labels), np.nan, interval)


def _with_width(interval: Interval, rows: Rows) -> Interval:
    """A normal interval has no width when the labels do not vary. The interval of labels alone stands in for it."""
    (low, span), labels = _label_scale(rows), np.bincount(rows.groups, rows.labelled).clip(min=1)
    alone = low + span * np.array(bounded_mean(((interval.estimate - low) / span).clip(0, 1), 0, labels))
    return Interval(*np.where(interval.hi - interval.lo < 1e-6, alone, interval))


def _notes(rows: Rows, design: Weights, method: str, no_estimate: pl.Series) -> pl.Series:
    notes = []
    for group, at in enumerate(rows.members()):
        sentences = [UNCHECKED] if method == "judge" else _about_labels(rows, design, group, at)
        if no_estimate[group] and not sentences:
            sentences.append(
                "This method needs labels of both kinds, which show the judge to be better than chance, "
                "in every stratum whose errors it measures. The default method does not."
            )
        if unscored := np.isnan(rows.judge[at]).sum():
            sentences.append(
                f"The judge left {unscored:,} of the rows unscored. They count in n, and not in judge_only."
            )
        notes.append(" ".join(sentences) or None)
    return pl.Series(notes, dtype=pl.String)


def _about_labels(rows: Rows, design: Weights, group: int, at: Ints) -> list[str]:
    labelled, skipped = ~np.isnan(rows.human[at]), design.skipped[at].sum()
    sentences = []
    if not labelled.any():
        return ["No row is labelled."]
    if design.planned[group]:
        if skipped:
            sentences.append(f"{skipped:,} rows are in strata with no label yet. Label the other chosen rows.")
        if outside := (labelled & (design.weights[at] == 0)).sum():
            sentences.append(f"Labels on rows that were not chosen ({outside:,}) are left out: they may not be random.")
    elif skipped:
        sentences.append(
            f"The labels were not drawn at random: none stands for {skipped:,} of the rows, which may hold anything. "
            "`judgelab sample` chooses the rows to add."
        )
    elif design.leaning[group]:
        sentences.append(
            "The labels were not drawn at random: they lean to some of the judge's scores. The default method "
            "corrects for that, provided that nothing but the score decided which rows were labelled."
        )
    return sentences
