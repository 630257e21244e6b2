import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.stats import kendalltau, spearmanr
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from judgelab.stats import agreement as stats
from judgelab.stats.bootstrap import Tally, percentile_interval, resampled_tables

LEVELS = range(4)
POOR = np.array([[0.225, 0.275], [0.05, 0.45]])
STRONG = np.array([[0.098, 0.002], [0.018, 0.882]])
GRADED = np.exp(-2 * stats.quadratic(range(5))) / np.exp(-2 * stats.quadratic(range(5))).sum()


def tally(first, second, size, clusters=None):
    clusters = np.arange(len(first)) if clusters is None else clusters
    return Tally(np.array(first), np.array(second), (size, size), np.ones(len(first)), clusters)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=3, max_size=40))
def test_figures_equal_those_of_other_libraries(pairs):
    first, second = np.transpose(pairs)
    assume(len(set(first)) > 1 and len(set(second)) > 1)
    table = tally(first, second, 4).table()
    for distances, weights, level in [(stats.nominal, None, "nominal"), (stats.quadratic, "quadratic", "interval")]:
        kappa = cohen_kappa_score(first, second, labels=LEVELS, weights=weights)
        alpha = krippendorff.alpha([first, second], level_of_measurement=level)
        assert stats.kappa(table, distances(LEVELS)) == pytest.approx(kappa)
        assert stats.alpha(table, distances(LEVELS), 2 * len(pairs)) == pytest.approx(alpha)
    assert stats.spearman(table) == pytest.approx(spearmanr(first, second).statistic)
    assert stats.kendall(table) == pytest.approx(kendalltau(first, second).statistic)
    top = first == first.max()
    assert stats.auc(tally(top.astype(int), second, 4).table()) == pytest.approx(roc_auc_score(top, second))


def test_what_is_undefined_is_nan():
    table = np.array([[0.0, 0], [0, 20]])
    assert np.isnan([stats.kappa(table, stats.nominal([0, 1])), stats.spearman(table), stats.kendall(table)]).all()


@pytest.mark.parametrize("truth", [POOR, STRONG, GRADED], ids=["poor", "strong", "graded"])
@pytest.mark.parametrize(("questions", "copies"), [(25, 1), (150, 1), (40, 4)])
def test_kappas_interval_covers(truth, questions, copies):
    rng, distances = np.random.default_rng(0), stats.quadratic(range(len(truth)))
    covered = []
    for cells in rng.choice(truth.size, (250, questions), p=truth.ravel()):
        drawn = tally(*np.divmod(np.tile(cells, copies), len(truth)), len(truth), np.tile(range(questions), copies))
        (tables,) = resampled_tables([drawn], resamples=400)
        _, lo, hi = percentile_interval(stats.kappa(drawn.table(), distances), stats.kappa(tables, distances))
        covered.append(lo <= stats.kappa(truth, distances) <= hi)
    assert np.mean(covered) >= 0.91  # 95%, less three standard errors
