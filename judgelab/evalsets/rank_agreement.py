"""Whether two sets of questions rank the same systems alike."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from judgelab.core.errors import InputError
from judgelab.stats import Floats
from judgelab.stats.agreement import gaps, kendall_of_gaps
from judgelab.stats.bootstrap import percentile_interval, resampled_totals

RANK_RESAMPLES = 1000


class RankAgreement(NamedTuple):
    tau: float  # NaN when one set ties every system
    lo: float
    hi: float
    means: pl.DataFrame  # system, first, second; the second set's best at the top
    reversals: list[tuple[str, str]]  # the first set clearly prefers the former, and the second set the latter


def rank_agreement(first: pl.DataFrame, second: pl.DataFrame, seed: int = 0) -> RankAgreement:
    """Kendall's tau-b between the systems' means on two sets, each a table of `system`, `question_id` and `value`.

    The interval resamples the questions of each set. Noise alone swaps systems that are close, which pulls tau to 0,
    so the end that is further from 0 gives the benefit of the doubt to every pair that either set leaves unclear.
    """
    systems = sorted(set(first.drop_nulls("value")["system"]) & set(second.drop_nulls("value")["system"]))
    if len(systems) < 2:
        raise InputError("Comparing rankings takes at least two variants that both sets of questions can score.")
    (means_a, draws_a), (means_b, draws_b) = _means(first, systems, seed), _means(second, systems, seed + 1)
    gaps_a, redrawn_a, gaps_b, redrawn_b = (gaps(means).round(9) for means in (means_a, draws_a, means_b, draws_b))
    clear_a, clear_b = _clear_signs(gaps_a, redrawn_a), _clear_signs(gaps_b, redrawn_b)
    tau, clearly_alike = float(kendall_of_gaps(gaps_a, gaps_b)), clear_a * clear_b
    _, lo, hi = map(float, percentile_interval(tau, np.nan_to_num(kendall_of_gaps(redrawn_a, redrawn_b))))
    if tau >= 0:
        hi = max(hi, float(1 - 2 * np.mean(clearly_alike < 0)))
    if tau <= 0:
        lo = min(lo, float(2 * np.mean(clearly_alike > 0) - 1))
    reversals = [
        pair if sign > 0 else (pair[1], pair[0])
        for pair, sign, alike in zip(combinations(systems, 2), clear_a, clearly_alike, strict=True)
        if alike < 0
    ]
    means = pl.DataFrame({"system": systems, "first": means_a, "second": means_b})
    return RankAgreement(tau, lo, hi, means.sort("second", descending=True, maintain_order=True), reversals)


def _means(outcomes: pl.DataFrame, systems: list[str], seed: int) -> tuple[Floats, Floats]:
    """Each system's mean, and its means over resamples of whole questions."""
    wide = outcomes.pivot("system", index="question_id", values="value", aggregate_function="mean")
    values = wide.sort("question_id")[systems].to_numpy()
    sums_and_counts = np.hstack([np.nan_to_num(values), ~np.isnan(values)])
    totals, counts = np.hsplit(resampled_totals(sums_and_counts, None, RANK_RESAMPLES, seed), 2)
    return np.nanmean(values, axis=0), totals / counts.clip(min=1)


def _clear_signs(seen: Floats, redrawn: Floats) -> Floats:
    """1 or -1 for a pair whose difference has an interval on one side of zero; otherwise 0."""
    _, lo, hi = percentile_interval(seen, redrawn)
    return np.where(lo > 0, 1.0, np.where(hi < 0, -1.0, 0.0))
