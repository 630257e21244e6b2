import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar
from statsmodels.stats.multitest import multipletests

from judgelab.stats import significance as stats


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_mcnemar_equals_statsmodels(wins, losses):
    first, second = np.repeat([[1, 0, 1], [0, 1, 1]], [wins, losses, 5], axis=1)
    expected = their_mcnemar([[5, wins], [losses, 0]], exact=True).pvalue
    assert stats.mcnemar(first, second) == pytest.approx(expected, rel=1e-7, abs=1e-200)


def test_copies_of_a_question_are_no_more_evidence():
    first, second = np.repeat([[1, 0], [0, 1]], [7, 3], axis=1)
    copied = stats.mcnemar(np.tile(first, 20), np.tile(second, 20), np.tile(np.arange(10), 20))
    assert copied == pytest.approx(stats.mcnemar(first, second))


@settings(max_examples=10)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_corrections_equal_statsmodels(p_values):
    assert stats.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert stats.bonferroni(p_values) == pytest.approx(multipletests(p_values, method="bonferroni")[1])


def test_the_questions_needed_give_the_power_that_was_asked():
    questions = stats.questions_needed(0.05, 0.2)
    draws = np.random.default_rng(0).multinomial(questions, [0.125, 0.075, 0.8], size=2000)
    assert 0.75 < np.mean([stats.sign_test(wins, losses) < 0.05 for wins, losses, _ in draws]) < 0.83


def test_a_share_is_tested_exactly():
    expected = binomtest(9, 20, 0.25, alternative="greater").pvalue
    assert stats.share_exceeds([1] * 9 + [0] * 11, 0.25) == pytest.approx(expected)
    assert stats.share_exceeds([0, 0], 0.25) == 1


def test_a_shift_is_found_in_most_rows_or_in_a_few():
    noise = np.random.default_rng(0).normal(0, 0.01, 200)
    assert stats.shift_test(noise + 0.9 * (np.arange(200) < 15), np.zeros(200)) < 0.01
    assert stats.shift_test(np.append(noise + 0.01, [1, -1] * 5), np.zeros(210)) < 0.01


def test_false_alarms_keep_to_their_rate_with_clusters():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    alarms = []
    for _ in range(600):
        shared = rng.normal(size=40)[clusters]
        shift = stats.shift_test(shared + rng.normal(size=160), np.zeros(160), clusters)
        alarms.append([shift < 0.05, stats.rate_is_higher(shared > 0.8, clusters < 10, np.ones(160), clusters) < 0.05])
    assert (np.mean(alarms, axis=0) < 0.06).all()
