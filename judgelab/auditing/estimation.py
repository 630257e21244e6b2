"""The true pass rate or mean score of each group, from a judge's scores on every row and people's labels on some."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from judgelab.auditing import design
from judgelab.auditing.design import Rows, Weights, in_unit_range, value_range
from judgelab.auditing.votes import Names
from judgelab.core.errors import InputError, did_you_mean
from judgelab.graders.base import PASS_MARK
from judgelab.stats import Flags, Floats, Ints, stratified
from judgelab.stats.correction import prediction_powered, rogan_gladen
from judgelab.stats.intervals import Interval, bounded_mean, wilson
from judgelab.tables.reader import Source, open_table
from judgelab.tables.table import Table, column_names, groups

BY_STRATA = ("stratified", "labels", "judge")
METHODS = (*BY_STRATA, "ppi++", "ppi", "rogan-gladen")
NO_ESTIMATE = (np.nan, np.nan, np.nan)
_DIFFERENCES = ("difference", "difference_lo", "difference_hi")


def estimate(
    table: Source,
    *,
    judge: str,
    human: str,
    by: Names | None = None,
    method: str = "stratified",
    baseline: str | None = None,
    errors_by: str | None = None,
) -> pl.DataFrame:
    """One row per group: group, n, labelled, estimate, lo, hi, judge_only, unscored, worth, method and note.

    `lo` and `hi` bound a 95% interval. `worth` is the number of random labels that would give as narrow a one without
    the judge. With `baseline`, the name of a group, difference, difference_lo and difference_hi compare each group
    with it, paired by question_id. Rogan-Gladen measures the judge's errors apart for each value of `errors_by`.
    """
    method = method.strip().lower().replace("_", "-")
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. {did_you_mean(method, METHODS)}")
    if baseline is not None and method not in BY_STRATA:
        raise InputError("A baseline goes with the methods stratified, labels and judge.")
    if errors_by is not None and method != "rogan-gladen":
        raise InputError("Errors by a column go with the method rogan-gladen.")
    table = open_table(table)
    rows = design.read_rows(table, judge, human, column_names(by))
    weights = design.label_weights(table, rows)
    if method in BY_STRATA:
        results = _stratified(table, rows, weights, method, baseline)
    else:
        results = _published(table, rows, weights, method, errors_by)
    score = pl.col("score").fill_nan(None)
    counts = (
        pl.DataFrame({"group": rows.groups, "score": rows.judge, "labelled": rows.labelled})
        .group_by("group")
        .agg(n=pl.len(), labelled=pl.col("labelled").sum(), judge_only=score.mean(), unscored=score.null_count())
        .sort("group")
        .with_columns(pl.col(pl.UInt32).cast(pl.Int64), group=rows.names)
    )
    notes = [_note(rows, weights, method, at, results["estimate"][group]) for group, at in enumerate(rows.members())]
    results = counts.hstack(results).with_columns(method=pl.lit(method), note=pl.Series(notes, dtype=pl.String))
    first = ("group", "n", "labelled", *Interval._fields)
    return results.select(*first, pl.exclude(first)).fill_nan(None)


class _TrueRate(NamedTuple):
    fit: stratified.StratifiedFit  # of the rows that labels represent
    reached: Interval  # their mean
    skipped: float  # an upper bound on the share of the other rows
    estimate: float  # over all rows; NaN if it is withheld

    def interval(self) -> Interval:
        return _widened(self.estimate, self.reached, self.skipped, lowest=0)

    def minus(self, other: "_TrueRate") -> Interval:
        reached, skipped = stratified.difference_interval(self.fit, other.fit), min(self.skipped + other.skipped, 1)
        return _widened(self.estimate - other.estimate, reached, skipped, lowest=-1)

    def worth(self) -> int | None:
        if np.isnan(self.estimate):
            return None
        _, lo, hi = self.interval()
        variance = self.fit.label_shares @ (self.fit.labels - self.estimate) ** 2
        return stratified.random_labels_for(float(hi - lo), self.estimate, float(variance))


def _widened(estimate: float, reached: Interval, skipped: float, lowest: int) -> Interval:
    """Worst-case bounds: skipped rows may hold any value from `lowest` to 1."""
    lo, hi = reached.lo + skipped * (lowest - reached.lo), reached.hi + skipped * (1 - reached.hi)
    return Interval(np.clip(estimate, lo, hi), lo, hi)


def _too_much_skipped(share: ArrayLike, labels: ArrayLike) -> Flags:
    """Whether to withhold an estimate: the labels miss over a tenth of the rows, which random ones almost never do."""
    share = np.asarray(share)
    return np.asarray((share > 0.1) & ((1 - share) ** np.asarray(labels) < 1e-5))


def _true_rate(human: Floats, judge: Floats, weights: Floats, skipped: Flags, clusters: Ints) -> _TrueRate:
    """For scores and labels in [0, 1], of which one label at least has weight. Skipped rows count as judged."""
    kept, share = ~skipped, float(skipped.mean())
    used = weights[kept] > 0
    choices = [stratified.cut_scores(judge[kept], int(used.sum()), used)]
    # With most rows labelled the judge has little to add, and strata cost some width, so one stratum may be better.
    if used.mean() > 0.5 and not stratified.leans(judge[kept], used):
        choices.append(np.zeros_like(clusters[kept]))
    fits = [stratified.fit_strata(human[kept], weights[kept], strata, clusters[kept]) for strata in choices]
    fit, reached = min(((fit, stratified.mean_interval(fit)) for fit in fits), key=lambda pair: float(np.ptp(pair[1])))
    guesses = np.nan_to_num(judge[skipped], nan=float(reached.estimate))
    estimate = (1 - share) * reached.estimate + guesses.sum() / len(judge)
    most = float(wilson(share, len(judge)).hi) if share else 0.0
    return _TrueRate(fit, reached, most, np.nan if _too_much_skipped(share, len(fit.labels)) else float(estimate))


def _stratified(table: Table, rows: Rows, weights: Weights, method: str, baseline: str | None) -> pl.DataFrame:
    """The default estimator. `labels` is the same with one stratum; `judge`, with the judge's scores as labels."""
    if method == "judge":
        rows, unscored = replace(rows, human=rows.judge, stated=None), np.isnan(rows.judge)
        weights = weights._replace(weights=np.where(unscored, 0.0, 1.0), skipped=unscored)
    low, span = _label_range(rows)
    human, clusters = (rows.human - low) / span, design.clusters(table)
    judge = in_unit_range(rows.judge) if method == "stratified" else np.full(len(human), np.nan)
    rates = {
        name: _true_rate(human[at], judge[at], weights.weights[at], weights.skipped[at], clusters[at])
        for name, at, leaning in zip(rows.names, rows.members(), weights.leaning, strict=True)
        if weights.weights[at].any() and not (leaning and method == "labels")
    }
    in_order = [rates.get(name) for name in rows.names]
    intervals = np.array([rate.interval() if rate else NO_ESTIMATE for rate in in_order])
    worth = pl.Series([rate.worth() if rate and method != "judge" else None for rate in in_order], dtype=pl.Int64)
    results = pl.DataFrame(low + span * intervals, Interval._fields, orient="row").with_columns(worth=worth)
    if baseline is None:
        return results
    if (name := str(baseline)) not in rows.names:
        raise InputError(f"The baseline {baseline!r} is not one of the groups. {did_you_mean(name, rows.names)}")
    other = rates.get(name)
    differences = [rate.minus(other) if rate and other and rate is not other else NO_ESTIMATE for rate in in_order]
    return results.hstack(pl.DataFrame(span * np.array(differences), _DIFFERENCES, orient="row"))


def _label_range(rows: Rows) -> tuple[float, float]:
    """A few ratings may not reach the top of an unstated scale. A judge that seems to share it shows where that is."""
    highest = sum(rows.label_range)
    shared = not rows.stated and highest > 1 and 1 < sum(value_range(rows.judge)) <= 2 * highest
    return value_range(np.append(rows.human, rows.judge)) if shared else rows.label_range


def _published(table: Table, rows: Rows, weights: Weights, method: str, errors_by: str | None) -> pl.DataFrame:
    """PPI and Rogan-Gladen need labels that are random or planned, so a group with others gets no figure."""
    sizes, (low, span) = np.bincount(rows.groups), _label_range(rows)
    if method == "rogan-gladen":
        if (low, span) != (0, 1):
            raise InputError("Rogan-Gladen corrects pass rates, and these labels are ratings. Use the default method.")
        strata = design.group_numbers(groups(table, *column_names(errors_by)))
        passed = in_unit_range(rows.judge) >= PASS_MARK
        interval = rogan_gladen(rows.human, passed, weights.weights, rows.groups, strata)
    else:
        order = np.concatenate(rows.members())
        judge = pl.Series(rows.judge).fill_nan(None).fill_null(strategy="mean").fill_null(0).to_numpy()
        interval = prediction_powered(rows.human[order], judge[order], weights.weights[order], sizes, method == "ppi++")
        # A normal interval has no width when the labels do not vary. The interval of labels alone stands in for it.
        mean, labelled = ((interval.estimate - low) / span).clip(0, 1), np.bincount(rows.groups, rows.labelled)
        alone = low + span * np.array(bounded_mean(mean, 0, labelled.clip(min=1)))
        interval = Interval(*np.where(interval.hi - interval.lo < 1e-6, alone, interval))
    skipped, labels = np.bincount(rows.groups, weights.skipped) / sizes, np.bincount(rows.groups, weights.weights > 0)
    withheld = weights.leaning | _too_much_skipped(skipped, labels)
    return pl.DataFrame(np.where(withheld, np.nan, interval), Interval._fields, orient="col")


def _note(rows: Rows, weights: Weights, method: str, at: Ints, estimate: float) -> str | None:
    """On the group whose rows are `at`."""
    group, labelled, skipped = rows.groups[at[0]], ~np.isnan(rows.human[at]), weights.skipped[at].sum()
    sentences = []
    if method == "judge":
        sentences.append("No label has checked this figure.")
    elif not labelled.any():
        sentences.append("No row is labelled.")
    elif weights.planned[group]:
        if skipped:
            sentences.append(f"{skipped:,} rows are in strata with no label yet. Label the other chosen rows.")
        if outside := (labelled & (weights.weights[at] == 0)).sum():
            sentences.append(f"Labels on rows that were not chosen ({outside:,}) are left out: they may not be random.")
    elif skipped:
        sentences.append(
            f"The labels were not drawn at random: none stands for {skipped:,} of the rows, which may hold anything. "
            "`judgelab sample` chooses the rows to add."
        )
    elif weights.leaning[group]:
        sentences.append(
            "The labels were not drawn at random: they lean to some of the judge's scores. The default method "
            "corrects for that, provided that nothing but the score decided which rows were labelled."
        )
    if np.isnan(estimate) and not sentences:
        sentences.append(
            "This method needs labels of both kinds, which show the judge to be better than chance, "
            "in every stratum whose errors it measures. The default method does not."
        )
    if unscored := np.isnan(rows.judge[at]).sum():
        sentences.append(f"The judge left {unscored:,} of the rows unscored. They count in n, and not in judge_only.")
    return " ".join(sentences) or None
