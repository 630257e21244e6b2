import numpy as np
import pytest

from judgelab.stats.correction import prediction_powered, rogan_gladen


def one_group(seed, rows=300, labels=40):
    rng = np.random.default_rng(seed)
    judge = rng.random(rows)
    known = rng.permutation(rows) < labels
    return np.where(known, rng.random(rows) < judge, np.nan), judge, 1.0 * known


# From ppi_mean_ci(alpha=0.05) of ppi-python 0.2.3, with lam=1 for plain PPI.
@pytest.mark.parametrize("tuned", [False, True])
def test_equals_ppi_python(tuned):
    import ppi_py  # here, since it takes seconds to load

    for seed in range(10):
        human, judge, weights = one_group(seed)
        known = weights > 0
        theirs = ppi_py.ppi_mean_ci(human[known], judge[known], judge[~known], alpha=0.05, lam=None if tuned else 1)
        ours = prediction_powered(human, judge, weights, np.array([300]), tuned)
        assert np.ravel(ours[1:]) == pytest.approx(np.ravel(theirs))


def test_groups_of_any_size_are_estimated_apart():
    groups = [one_group(1, 50, 10), one_group(2, 20, 0), one_group(3, 200, 30), one_group(4, 10, 10)]
    together = np.array(prediction_powered(*np.hstack(groups), np.array([50, 20, 200, 10])))
    apart = np.hstack([prediction_powered(*group, np.array([len(group[0])])) for group in groups])
    np.testing.assert_allclose(together, apart)
    assert np.isnan(together[:, 1]).all()
    assert together[0, 3] == pytest.approx(groups[3][0].mean())


def exact_population(fpr):
    """10,000 rows, of which 32% pass, under a judge with a TPR of 0.92."""
    counts = np.round(10_000 * np.array([0.32 * 0.92, 0.32 * 0.08, 0.68 * fpr, 0.68 * (1 - fpr)])).astype(int)
    return np.repeat([1.0, 1, 0, 0], counts), np.repeat([1.0, 0, 1, 0], counts)


@pytest.mark.parametrize(("fpr", "variance"), [(0.55, 0.278), (0.10, 0.092)])
def test_the_variance_of_a_label_under_plain_ppi(fpr, variance):
    human, judge = exact_population(fpr)
    copies = 100  # unlabelled, so many that they add next to no variance
    weights = np.pad(np.ones(10_000), (0, 10_000 * copies))
    arrays = np.tile(human, copies + 1), np.tile(judge, copies + 1), weights, np.array([len(weights)])
    estimate, _, hi = prediction_powered(*arrays, tuned=False)
    assert estimate[0] == pytest.approx(0.32)
    assert ((hi[0] - 0.32) / 1.959964) ** 2 * 10_000 - judge.var() / copies == pytest.approx(variance, abs=5e-4)


def test_rogan_gladen_inverts_the_judges_rate():
    human, judge = exact_population(0.55)
    assert (round(judge.mean(), 3), round(human.var(), 3)) == (0.668, 0.218)
    one = np.zeros(10_000, int)
    estimate, lo, hi = rogan_gladen(human, judge > 0, np.ones(10_000), one, one)
    assert estimate[0] == pytest.approx(0.32)
    assert lo[0] < 0.32 < hi[0]


def test_rogan_gladen_is_undefined_for_a_judge_at_chance():
    human, one = np.array([1.0, 1, 0, 0]), np.zeros(4, int)
    assert np.isnan(rogan_gladen(human, np.array([True, False, True, False]), np.ones(4), one, one)).all()
