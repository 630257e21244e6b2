"""Findings about what a few labels can do. Unless a finding reads the labels table, a label is the truth."""

import numpy as np
import polars as pl

import judgelab
from benchmarks.findings.finding import finding, outcomes
from judgelab.stats.agreement import kappa, nominal
from judgelab.stats.combiners import Rated, fit, tau_b

DRAWS, KAPPA_DRAWS = 200, 2000


def _verdicts(tables, system: str) -> pl.DataFrame:
    return outcomes(tables).filter(system=system).sort("question_id", "trial").select("system", "value", "truth")


def _kappas(verdicts: pl.DataFrame, rows: np.ndarray) -> np.ndarray:
    """One for each row of `rows`, which holds positions."""
    cells = (2 * verdicts["truth"] + verdicts["value"]).cast(int).to_numpy()
    return kappa(np.eye(4)[cells][rows].sum(axis=1).reshape(-1, 2, 2), nominal([0, 1]))


def _labelled(rng, verdicts: pl.DataFrame, labels: int) -> pl.DataFrame:
    """The table with so many labels per system, at random."""
    chosen = pl.col("lot").rank("ordinal").over("system") <= labels
    return verdicts.with_columns(lot=rng.random(len(verdicts))).with_columns(human=pl.when(chosen).then("truth"))


def _estimates(rng, verdicts: pl.DataFrame, labels: int, *methods: str) -> list[pl.DataFrame]:
    """By each method, on the same draws of labels."""
    draws = pl.concat(_labelled(rng, verdicts, labels).with_columns(draw=draw) for draw in range(DRAWS))
    return [judgelab.estimate(draws, judge="value", human="human", by="draw", method=method) for method in methods]


def _width(estimates: pl.DataFrame) -> float:
    return (estimates["hi"] - estimates["lo"]).mean()


def _coverage(estimates: pl.DataFrame, truth: float | pl.Series) -> float:
    return ((estimates["lo"] <= truth) & (estimates["hi"] >= truth)).mean()


@finding(
    "A few labels leave kappa vague, yet they tell the better of two judges.",
    "A kappa of {worse:.2f} reads from {lo:.2f} to {hi:.2f} on 25 labels (9 draws in 10); 50 labels prefer a judge of "
    "{better:.2f} to it in {picked:.0%} of draws",
    "experiment=few_labels",
    then="stats.agreement.kappa",
)
def few_labels(rng, tables):
    worse, better = _verdicts(tables, "trusts_sums"), _verdicts(tables, "checks_half")
    everything = np.arange(len(worse))[None]
    few, more = (rng.integers(len(worse), size=(KAPPA_DRAWS, labels)) for labels in (25, 50))
    lo, hi = np.quantile(_kappas(worse, few), [0.05, 0.95])
    picked = np.mean(_kappas(better, more) > _kappas(worse, more))
    of_worse, of_better = _kappas(worse, everything)[0], _kappas(better, everything)[0]
    figures = {"worse": of_worse, "better": of_better, "lo": lo, "hi": hi, "picked": picked}
    return figures, hi - lo > of_better - of_worse and picked > 0.8


@finding(
    "The judge's own interval is narrow, and misses the true rate.",
    "It is {judge_width:.2f} wide and covers in {judge_covers:.0%} of draws; corrected by 50 labels, "
    "{width:.2f} and {covers:.0%}",
    "experiment=few_labels",
    then="estimate",
)
def judge_alone(rng, tables):
    verdicts = _verdicts(tables, "trusts_sums")
    alone, corrected = _estimates(rng, verdicts, 50, "judge", "stratified")
    figures = {"judge_width": _width(alone), "judge_covers": _coverage(alone, verdicts["truth"].mean())}
    figures |= {"width": _width(corrected), "covers": _coverage(corrected, verdicts["truth"].mean())}
    return figures, figures["judge_width"] < figures["width"] and figures["judge_covers"] < 0.5


@finding(
    "With a poor judge, plain PPI does worse than the labels alone.",
    "At {agreement:.0%} agreement and 50 labels its interval is {ppi:.2f} wide, against {labels:.2f}; "
    "that of PPI++ is {tuned:.2f}",
    "experiment=few_labels",
    then="estimate",
)
def plain_ppi(rng, tables):
    verdicts = _verdicts(tables, "erratic")
    ppi, labels, tuned = map(_width, _estimates(rng, verdicts, 50, "ppi", "labels", "ppi++"))
    agreement = (verdicts["value"] == verdicts["truth"]).mean()
    return {"agreement": agreement, "ppi": ppi, "labels": labels, "tuned": tuned}, ppi > labels


@finding(
    "A good judge multiplies labels.",
    "At {agreement:.0%} agreement, 40 labels err as little as {by_error:.0f} would alone, and give an interval as "
    "narrow as {by_width:.0f} would",
    "experiment=few_labels",
    then="estimate",
)
def good_judge(rng, tables):
    verdicts = _verdicts(tables, "reference")
    (estimates,) = _estimates(rng, verdicts, 40, "stratified")
    relative_error = ((estimates["estimate"] - verdicts["truth"].mean()) ** 2).mean() / verdicts["truth"].var()
    # The run's own rate has an error too, which drawing labels from its rows cannot show.
    by_error, by_width = 1 / (relative_error + 1 / len(verdicts)), estimates["worth"].mean()
    agreement = (verdicts["value"] == verdicts["truth"]).mean()
    return {"agreement": agreement, "by_error": by_error, "by_width": by_width}, min(by_error, by_width) > 40


@finding(
    "Rogan-Gladen with pooled error rates fails when the grader errs differently on each system.",
    "With 100 labels per system it is off by {pooled:.3f} and covers {pooled_covers:.0%}; with rates by system, "
    "{apart:.3f} and {apart_covers:.0%}",
    "experiment=true_rates",
    then="estimate",
)
def pooled_errors(rng, tables):
    truths = outcomes(tables).select("system", "question_id", "trial", "truth")
    verdicts = outcomes(tables, "orrin_naive").drop("truth").join(truths, on=truths.columns[:-1], maintain_order="left")
    verdicts = verdicts.select("system", "truth", pl.col("value") == 1)
    draws = [_labelled(rng, verdicts, 100) for _ in range(DRAWS // 5)]
    options = {"judge": "value", "human": "human", "by": "system", "method": "rogan-gladen"}
    figures = {}
    for name, errors_by in (("pooled", None), ("apart", "system")):
        estimates = pl.concat(judgelab.estimate(draw, errors_by=errors_by, **options) for draw in draws)
        estimates = estimates.join(verdicts.group_by(group="system").agg(pl.mean("truth")), on="group")
        figures[name] = (estimates["estimate"] - estimates["truth"]).abs().mean()
        figures[f"{name}_covers"] = _coverage(estimates, estimates["truth"])
    return figures, figures["pooled"] > figures["apart"] and figures["pooled_covers"] < figures["apart_covers"]


@finding(
    "On 20 ratings, least squares overfits and PLS does not.",
    "From {candidates:.0f} metrics, tau-b goes from {least_squares_fitted:.2f} on the fitted rows to "
    "{least_squares:.2f} on the others; for PLS from {pls_fitted:.2f} to {pls:.2f}",
    "experiment=ratings",
    then="stats.combiners.fit",
)
def overfitting(rng, tables):
    data, rows = _rated(tables), []
    for _ in range(DRAWS // 5):
        order = rng.permutation(len(data.ratings))
        few, others = data.rows(order[:20]), data.rows(order[20:])
        row = {"candidates": data.values.shape[1]}
        for combiner in ("least_squares", "pls"):
            fitted = fit(few, combiner)
            row[f"{combiner}_fitted"] = tau_b(fitted.predict(few.values), few.ratings)
            row[combiner] = tau_b(fitted.predict(others.values), others.ratings)
        rows.append(row)
    figures = pl.DataFrame(rows).mean().row(0, named=True)
    fits_closer = figures["least_squares_fitted"] > figures["pls_fitted"]
    return figures, fits_closer and figures["least_squares"] < figures["pls"]


def _rated(tables) -> Rated:
    """Every metric that varies, beside the labellers' mean, on the answers that have them all."""
    scores = tables["scores"].pivot("metric", index="record_hash", values="score").drop_nulls()
    ratings = tables["labels"].group_by("record_hash").agg(rating=pl.mean("value"))
    rows = scores.join(ratings, on="record_hash", maintain_order="left")
    values = rows.drop("record_hash", "rating").to_numpy()
    values = values[:, np.ptp(values, axis=0) > 0]
    return Rated(values, rows["rating"].to_numpy(), np.arange(len(rows)), np.zeros(values.shape[1], bool))
