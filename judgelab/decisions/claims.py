"""One statistical check of a gate: a score, or a change in it, against a bar."""

from dataclasses import dataclass

import polars as pl

from judgelab.decisions.checks import FAIL, PASS, UNPROVEN, Check
from judgelab.report.leaderboard import difference, p_value, paired
from judgelab.stats.intervals import exact_mean
from judgelab.wording import points


@dataclass(frozen=True)
class Claim:
    """That a system's score, or its change from `baseline`, is at least (`sign` 1) or at most (-1) the bar."""

    system: str
    metric: str
    sign: int
    bar: float
    questions: pl.DataFrame
    baseline: pl.DataFrame | None = None
    baseline_name: str = ""

    @property
    def name(self) -> str:
        if self.baseline is None:
            return f"{self.metric} {'>=' if self.sign > 0 else '<='} {points(self.bar)}%"
        within = f"within {points(abs(self.bar))} of" if self.bar else "no worse than"
        return f"{self.metric} {within} {self.baseline_name}"


def decide(claim: Claim, alpha: float, strict: bool = False) -> Check:
    """One-sided at level `alpha`. An unscored row of the system has the worst score."""
    ours = claim.questions.select("question_id", value="floor" if claim.sign > 0 else "ceiling")
    theirs = None if claim.baseline is None else claim.baseline.drop_nulls("value")
    if ours.is_empty() or (theirs is not None and theirs.is_empty()):
        return Check(claim.system, claim.name, FAIL, n=0, note="A check with no scored question fails.")
    if theirs is None:
        n, value, lo, hi = len(ours), *map(float, exact_mean(ours["value"], 1 - 2 * alpha))
    else:
        shared = paired(ours, theirs)
        n = min(len(ours), len(theirs)) if shared is None else len(shared)
        value, lo, hi = map(float, difference(ours, theirs, 1 - 2 * alpha))
        lo, hi = max(lo - 1 / n, -1), min(hi + 1 / n, 1)  # a continuity correction
    worst, best = sorted(claim.sign * (end - claim.bar) for end in (lo, hi))
    # On a handful of questions the interval of a change can be too short, so the exact test has to agree.
    ruled_out = best < 0 and (theirs is None or p_value(ours, theirs) <= 2 * alpha)
    result = PASS if worst >= 0 else FAIL if ruled_out or strict else UNPROVEN
    unscored = (claim.questions["floor"] != claim.questions["ceiling"]).any()
    note = "Unscored rows are counted as the worst score. A rerun tries them again." if unscored else ""
    return Check(claim.system, claim.name, result, value, lo, hi, n, theirs is not None, note)
