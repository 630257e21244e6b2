"""The winner's curse, and its correction."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.stats.selection import expected_best, on_frontier, rerun_variance, winner_estimate


def test_the_expected_best_of_normals():
    assert expected_best(24, 0.042) == pytest.approx(0.082, abs=5e-4)
    assert [expected_best(n) for n in (1, 2, 3)] == pytest.approx([0, np.pi**-0.5, 1.5 * np.pi**-0.5], abs=1e-5)


@pytest.mark.parametrize("spread", [0, 0.1, 0.4])
def test_the_winner_is_inflated_and_its_corrected_score_is_not(spread):
    rng, errors = np.random.default_rng(0), []
    scales = np.linspace(1 - spread, 1, 24)
    for _ in range(200):
        passes = rng.random((60, 24)) < rng.beta(3, 1, (60, 1)) * scales
        truth, found = 0.75 * scales[passes.mean(axis=0).argmax()], winner_estimate(passes)
        errors.append((passes.mean(axis=0).max() - truth, found.estimate - truth, found.lo <= truth <= found.hi))
    plain, corrected, covered = np.mean(errors, axis=0)
    assert plain > 0.05 and abs(corrected) < 0.02 and covered >= 0.94


def test_a_clear_winner_and_identical_systems_keep_their_scores():
    good = np.arange(600) % 10 > 0
    for rival in (np.arange(600) % 2, good):
        assert winner_estimate(np.column_stack([rival, good])).estimate == pytest.approx(0.9)


@given(st.lists(st.lists(st.sampled_from([0, 0.3, 1, np.nan]), min_size=3, max_size=3), max_size=8))
def test_the_estimate_lies_in_its_interval_and_never_above_the_observed(rows):
    values = np.array([[1, 0, 0.5], *rows])
    estimate, lo, hi = winner_estimate(values)
    assert 0 <= lo <= estimate <= np.nanmean(values, axis=0).max() <= hi <= 1 and lo < hi
    assert rerun_variance(values) >= 0


def test_the_variance_of_reruns_leaves_out_how_hard_the_questions_are():
    rng = np.random.default_rng(0)
    chance = rng.choice([0.1, 0.9], (2000, 1))
    assert rerun_variance(rng.random((2000, 6)) < chance) == pytest.approx(0.09, abs=0.005)


def test_the_frontier():
    assert on_frontier([0.9, 0.8, 0.7, 0.9, 0.8], [3, 1, 2, 4, 1]).tolist() == [True, True, False, False, True]
    assert on_frontier([0.9, 0.5], [100.5, 100]).tolist() == [True, False]
