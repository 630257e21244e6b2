"""Findings about how a judge is asked, and about ranking by its verdicts."""

import polars as pl
from scipy.stats import spearmanr

import judgelab
from benchmarks.findings.finding import finding, means, outcomes

TRUTH = pl.col("truth").struct
HAS_FACT, HAS_STEP = TRUTH["groundedness"] == 1, TRUTH["claims"].list.len() == 2
ARENA, FAIR_ARENA = "experiment=style", "experiment=style judge.simulator.length=0"


def _pass_rates(tables, kind: pl.Expr) -> dict[str, float]:
    """By protocol, among the replies of this kind."""
    judged = outcomes(tables).join(tables["records"].filter(kind), on=["system", "question_id", "trial"], how="semi")
    return dict(judged.group_by("system").agg(pl.mean("value")).iter_rows())


@finding(
    "A judge that sees the reference passes far fewer wrong replies.",
    "{reference:.0%} of them, against {no_reference:.0%}",
    "experiment=protocols",
)
def reference(_, tables):
    passed = _pass_rates(tables, TRUTH["correctness"] == 0)
    return passed, passed["reference"] < passed["no_reference"] / 2


@finding(
    "One overall score hides a failed criterion.",
    "Of replies with the right fact and no next step it passes {overall:.0%}; a verdict on each passes {reference:.0%}",
    "experiment=protocols",
)
def overall_score(_, tables):
    passed = _pass_rates(tables, HAS_FACT & ~HAS_STEP)
    return passed, passed["overall"] > 2 * passed["reference"]


@finding(
    "Two runs agree more on pass or fail than on ten points, yet ten points follow the truth more closely.",
    "The same mark on {overall_same:.0%} against {ten_points_same:.0%}; correlation with the number of criteria met "
    "{overall_r:.2f} against {ten_points_r:.2f}",
    "experiment=protocols",
)
def scales(_, tables):
    figures, key = {}, ["question_id", "trial"]
    for scale in ("overall", "ten_points"):
        runs = tables["scores"].filter(system=scale).pivot("repeat", index=key, values="score")
        runs = runs.join(tables["records"].filter(system=scale), on=key)
        figures[f"{scale}_same"] = (runs["0"] == runs["1"]).mean()
        figures[f"{scale}_r"] = runs.select(pl.corr("0", pl.sum_horizontal(HAS_FACT, HAS_STEP))).item()
    is_steadier = figures["overall_same"] > figures["ten_points_same"]
    return figures, is_steadier and figures["overall_r"] < figures["ten_points_r"]


@finding(
    "A majority of five runs removes noise, and leaves bias.",
    "False failures go from {failed_once:.1%} to {failed_five:.1%}, false passes from {passed_once:.0%} to "
    "{passed_five:.0%}",
    "experiment=protocols",
)
def majority(_, tables):
    wrong, right = (_pass_rates(tables, TRUTH["correctness"] == truth) for truth in (0, 1))
    failed_once, failed_five = 1 - right["no_reference"], 1 - right["five_repeats"]
    passed_once, passed_five = wrong["no_reference"], wrong["five_repeats"]
    figures = {
        "failed_once": failed_once,
        "failed_five": failed_five,
        "passed_once": passed_once,
        "passed_five": passed_five,
    }
    return figures, failed_five < failed_once / 2 and passed_five > 0.9 * passed_once


@finding(
    "Online Elo depends on the order of the battles.",
    "At K = 32 a rating has a standard deviation of {elo:.0f} points over orders; Bradley-Terry's 95% interval is "
    "±{arm:.0f}",
    ARENA,
    then="rank",
)
def elo(_, tables):
    ratings = judgelab.rank(tables["battles"], elo=32)
    spread, arm = ratings["elo_sd"].mean(), (ratings["hi"] - ratings["lo"]).mean() / 2
    return {"elo": spread, "arm": arm}, spread > arm


@finding(
    "Style control restores the order that a liking for length upset.",
    "Spearman with the truth goes from {plain:.2f} to {controlled:.2f}",
    ARENA,
    then="rank",
)
def style_control(_, tables):
    truth = means(tables, "correctness", column="truth")

    def with_truth(style: bool) -> float:
        ratings = judgelab.rank(tables["battles"], style=style)
        return spearmanr(ratings["rating"], [truth[system] for system in ratings["system"]]).statistic

    plain, controlled = with_truth(False), with_truth(True)
    return {"plain": plain, "controlled": controlled}, controlled > plain


@finding(
    "Style control finds the planted liking for length.",
    "Its coefficient is {planted:+.2f} in log odds, and {fair:+.2f} for a judge without the liking",
    ARENA,
    FAIR_ARENA,
    then="rank",
)
def style_coefficient(_, *arenas):
    ratings = (judgelab.rank(tables["battles"], style=True) for tables in arenas)
    planted, fair = (table.select("^coefficient_.*length$").item(0, 0) for table in ratings)
    return {"planted": planted, "fair": fair}, planted > 3 * abs(fair)
