"""What "better" means: the contrast of two systems, and the decision among several.

The leaderboard, `compare` and `gate` all call these, so this is the one place to change what counts as evidence.
Each system is given as a table of its questions, from `outcomes.by_question`.
"""

from collections.abc import Mapping, Sequence
from math import nan
from statistics import NormalDist
from typing import NamedTuple

import polars as pl

from judgelab.graders.registry import get_metric
from judgelab.stats import Floats
from judgelab.stats.intervals import confidence_against_best, paired_difference, unpaired_difference, z_value
from judgelab.stats.significance import ALPHA, holm, mcnemar, questions_needed

SHARED_TO_PAIR = 0.8  # of the two systems' questions
MOST_QUESTIONS = 1_000_000  # a tie that needs more is one for any purpose


class Contrast(NamedTuple):
    """System b against system a, on n questions. The figures are NaN if either has no scored question."""

    metric: str
    confidence: float
    unscored: int  # rows, on both sides
    n: int = 0
    mean_a: float = nan
    mean_b: float = nan
    difference: float = nan  # b minus a
    lo: float = nan
    hi: float = nan
    p: float = 1.0  # two-sided
    could_close: bool = False  # whether the unscored rows could close the gap

    @property
    def lead(self) -> tuple[float, float, float]:
        """The difference and its interval in the metric's direction: positive where b is better."""
        if get_metric(self.metric).direction > 0:
            return self.difference, self.lo, self.hi
        return -self.difference, -self.hi, -self.lo

    @property
    def verdict(self) -> str:
        """What b is: better, worse, tied or unknown."""
        if not self.n:
            return "unknown"
        if self.could_close or self.lo <= 0 <= self.hi:
            return "tied"
        return "better" if self.lead[0] > 0 else "worse"

    @property
    def more_questions(self) -> int | None:
        """How many more would prove b's lead 4 times in 5, if it is as large as it looks."""
        lead, lo, hi = self.lead
        if not self.n or lo > 0 or lead < 1e-9:
            return None
        # The variance is read off the interval, so that its allowance for few disagreements counts here too.
        variance = self.n * ((hi - lo) / (2 * z_value(self.confidence))) ** 2
        needed = questions_needed(lead, variance + lead**2, alpha=1 - self.confidence)
        return max(needed - self.n, 1) if needed <= MOST_QUESTIONS else None


def contrast(a: pl.DataFrame, b: pl.DataFrame, metric: str, confidence: float = 1 - ALPHA) -> Contrast:
    """Paired on the shared questions, with McNemar's exact test. Systems that share too few are compared unpaired."""
    unscored = int(a["unscored"].sum()) + int(b["unscored"].sum())
    old, new = (side.select("question_id", "value").drop_nulls("value") for side in (a, b))
    if old.is_empty() or new.is_empty():
        return Contrast(metric, confidence, unscored)
    shared = new.join(old, on="question_id", maintain_order="left")
    if len(shared) >= SHARED_TO_PAIR * max(len(old), len(new)):
        first, second = shared["value_right"].to_numpy(), shared["value"].to_numpy()
        interval, p = paired_difference(second, first, confidence), mcnemar(second, first)
    else:
        first, second = old["value"].to_numpy(), new["value"].to_numpy()
        interval, p = unpaired_difference(second, first, confidence), _p_value(*unpaired_difference(second, first))
    difference, lo, hi = map(float, interval)
    low, high = (a, b) if difference > 0 else (b, a)
    could_close = unscored > 0 and bool(low["ceiling"].to_numpy().mean() >= high["floor"].to_numpy().mean())
    n = min(len(first), len(second))
    return Contrast(metric, confidence, unscored, n, first.mean(), second.mean(), difference, lo, hi, p, could_close)


def _p_value(difference: Floats, lo: Floats, hi: Floats) -> float:
    """Read off a 95% interval."""
    arm = difference - lo if difference > 0 else hi - difference
    return 2 * NormalDist().cdf(float(-z_value(0.95) * abs(difference) / arm)) if difference else 1.0


def joint_contrasts(pairs: Sequence[tuple[pl.DataFrame, pl.DataFrame]], metric: str) -> list[Contrast]:
    """The intervals hold together (Bonferroni), and the p-values are adjusted by Holm's method."""
    found = [contrast(a, b, metric, 1 - ALPHA / len(pairs)) for a, b in pairs]
    return [each._replace(p=p) for each, p in zip(found, holm([each.p for each in found]), strict=True)]


class Decision(NamedTuple):
    best: str
    rivals: dict[str, Contrast]  # the best (b) against each other system (a), from the runner-up down

    @property
    def tied(self) -> list[str]:
        """The systems that the best is not shown to beat."""
        return [system for system, against in self.rivals.items() if against.verdict != "better"]

    @property
    def lead(self) -> tuple[float, float, float] | None:
        """Over the runner-up, with its interval."""
        return next((against.lead for against in self.rivals.values()), None)


def decide(systems: Mapping[str, pl.DataFrame], metric: str) -> Decision:
    """The best system has the best mean; of those with equal means, it is the first."""
    means = pl.Series([side["value"].mean() for side in systems.values()], dtype=pl.Float64)
    merits = pl.DataFrame({"system": list(systems), "merit": get_metric(metric).direction * means.round(12)})
    best, *others = merits.sort("merit", descending=True, nulls_last=True, maintain_order=True)["system"]
    confidence = confidence_against_best(len(systems))
    return Decision(best, {name: contrast(systems[name], systems[best], metric, confidence) for name in others})
