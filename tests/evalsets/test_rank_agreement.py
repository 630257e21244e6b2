import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import kendalltau

from judgelab.core.errors import InputError
from judgelab.evalsets.rank_agreement import rank_agreement


def outcomes(rates, count, rng):
    """Systems pass the same easy questions, more often than not."""
    draws = np.where(rng.random((count, len(rates))) < 0.5, rng.random((count, 1)), rng.random((count, len(rates))))
    wide = pl.DataFrame((draws < rates).astype(float), [f"s{at}" for at in range(len(rates))], orient="row")
    return wide.with_row_index("question_id").unpivot(index="question_id", variable_name="system")


def test_tau_is_scipys_with_ties():
    rng = np.random.default_rng(0)
    found = rank_agreement(*(outcomes(np.linspace(0.3, 0.8, 9), 10, rng) for _ in range(2)))
    assert found.means["first"].is_duplicated().any()
    assert found.tau == pytest.approx(kendalltau(found.means["first"], found.means["second"]).statistic)


def test_a_clear_reversal_is_named():
    rng = np.random.default_rng(0)
    found = rank_agreement(outcomes([0.2, 0.5, 0.8], 400, rng), outcomes([0.2, 0.8, 0.5], 400, rng))
    assert found.reversals == [("s2", "s1")]
    assert (found.lo, found.tau, found.hi) == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4, 5], [1, 0, 4, 2, 5, 3], [5, 4, 3, 2, 1, 0]])
def test_the_interval_covers(order):
    rng, rates = np.random.default_rng(0), np.linspace(0.5, 0.8, 6)
    truth = kendalltau(rates, rates[order]).statistic
    found = [rank_agreement(outcomes(rates, 200, rng), outcomes(rates[order], 50, rng)) for _ in range(60)]
    assert np.mean([one.lo - 1e-9 <= truth <= one.hi + 1e-9 for one in found]) >= 0.9


def test_there_must_be_a_ranking():
    rng = np.random.default_rng(0)
    assert math.isnan(rank_agreement(outcomes([1, 1], 9, rng), outcomes([0.1, 0.9], 9, rng)).tau)
    with pytest.raises(InputError, match="two variants"):
        rank_agreement(outcomes([0.5], 9, rng), outcomes([0.5, 0.6], 9, rng))
