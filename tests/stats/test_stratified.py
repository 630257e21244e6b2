import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from judgelab.stats.intervals import wilson
from judgelab.stats.stratified import fit_strata, mean_interval, random_labels_for, score_margins


@given(st.integers(1, 100_000), st.floats(0, 1))
def test_one_stratum_gives_wilsons_interval(size, rate):
    below, above = score_margins(np.ones(1), np.array([rate]), np.array([size]))
    assert (rate - below, rate + above) == pytest.approx(tuple(wilson(rate, size))[1:], abs=1e-4)


def test_a_difference_gives_mees_interval():
    """56 of 70 against 48 of 80, as tabled by Newcombe (1998)."""
    below, above = score_margins(np.array([1, -1]), np.array([56 / 70, 48 / 80]), np.array([70, 80]))
    assert (0.2 - below, 0.2 + above) == pytest.approx((0.0533, 0.3377), abs=1e-4)


def test_a_limit_is_z_errors_away_at_the_likeliest_rates():
    weights, rates, sizes = np.array([0.3, 0.7]), np.array([0.2, 0.9]), np.array([10, 30])
    below, _ = score_margins(weights, rates, sizes)

    def giving_the_limit(first):
        return np.array([first, (weights @ rates - below - weights[0] * first) / weights[1]])

    def deviance(first):
        p = giving_the_limit(first)
        return -sizes @ (rates * np.log(p) + (1 - rates) * np.log(1 - p))

    p = giving_the_limit(minimize_scalar(deviance, bounds=(0.01, 0.5)).x)
    assert below / np.sqrt(weights**2 @ (p * (1 - p) / sizes)) == pytest.approx(1.96, abs=1e-3)


def test_one_pass_reaches_the_poisson_limit():
    human = 1.0 * (np.arange(50) == 0)
    interval = mean_interval(fit_strata(human, np.ones(50), np.zeros(50, int), np.arange(50)))
    assert interval.lo == pytest.approx(-np.log(0.95) / 50, rel=1e-3)


def test_random_labels_are_worth_their_number():
    _, lo, hi = wilson(0.3, 140)
    assert random_labels_for(hi - lo, 0.3, 0.21) == 140
