import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from judgelab.analysis.outcomes import pass_all_k, pass_at_k
from judgelab.stats.agreement import auc_of
from judgelab.stats.intervals import bounded_mean, paired_difference, unpaired_difference, wilson


def of(values):
    return bounded_mean(np.mean(values, axis=-1), np.var(values, axis=-1), np.shape(values)[-1])


def covers(interval, truth):
    return np.mean((interval.lo <= truth) & (truth <= interval.hi))


def test_wilson_worked_value():
    assert wilson(394 / 600, 600)[1:] == pytest.approx((0.618, 0.694), abs=5e-4)


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_passes_and_failures_get_wilsons_interval(values):
    expected = proportion_confint(sum(values), len(values), method="wilson")
    assert of(np.array(values, float))[1:] == pytest.approx(expected, abs=1e-9)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_an_interval_holds_its_estimate_and_has_width(values):
    estimate, lo, hi = of(values)
    assert 0 <= lo <= estimate <= hi <= 1
    assert hi > lo


@pytest.mark.parametrize("questions", [20, 100])
@pytest.mark.parametrize(("a", "b"), [(0.3, 0.3), (2, 0.2), (8, 2)])
def test_clustered_trials_are_covered(questions, a, b):
    rng = np.random.default_rng(0)
    means = rng.binomial(5, rng.beta(a, b, (4000, questions))) / 5
    assert covers(of(means), a / (a + b)) > 0.935


def test_counting_trials_as_questions_would_not_cover():
    rng = np.random.default_rng(0)
    means = rng.binomial(5, rng.beta(0.3, 0.3, (4000, 100))) / 5
    assert covers(wilson(means.mean(axis=1), 500), 0.5) < 0.8


@pytest.mark.parametrize(("questions", "wins", "losses"), [(20, 0.1, 0.0), (50, 0.03, 0.01), (200, 0.3, 0.2)])
def test_paired_differences_are_covered(questions, wins, losses):
    draws = np.random.default_rng(0).choice([1, -1, 0], (1500, questions), p=[wins, losses, 1 - wins - losses])
    assert np.mean([covers(paired_difference(row == 1, row == -1), wins - losses) for row in draws]) > 0.935


def test_equal_systems_are_not_known_to_be_equal():
    estimate, lo, hi = paired_difference([1, 0] * 10, [1, 0] * 10)
    assert lo < estimate == 0 < hi


def test_unpaired_difference_is_newcombes():
    expected = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert unpaired_difference([1] * 56 + [0] * 14, [1] * 48 + [0] * 32)[1:] == pytest.approx(expected)


def test_pass_at_k_worked_values():
    assert (pass_at_k(5, 2, 2), pass_all_k(5, 2, 2)) == pytest.approx((0.7, 0.1))
    assert (pass_at_k(5, 2, 4), pass_all_k(5, 2, 4)) == (1, 0)


def test_auc_equals_scikit_learns():
    rng = np.random.default_rng(0)
    passed = rng.random(300) < 0.4
    scores = (passed + rng.normal(size=300)).round()
    assert auc_of(scores, passed) == pytest.approx(roc_auc_score(passed, scores))
    assert auc_of([0.1, 0.2], [True, True]) is None


@pytest.mark.parametrize("mean", [1 - 2e-16, 1e-17])
def test_rounding_does_not_narrow_the_interval_of_a_rate_of_0_or_1(mean):
    assert np.array(bounded_mean(mean, 5e-32, 13)) == pytest.approx(np.array(wilson(round(mean), 13)))
