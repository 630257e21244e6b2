import numpy as np
import pytest

from judgelab.stats.bootstrap import MOST_CLUSTERS, Tally, paired_bootstrap, redraw, resampled_tables, resampled_totals


@pytest.mark.parametrize("counts", [[700, 200, 100], [3, 1, 2]])
def test_a_redraw_is_multinomial(counts):
    drawn, shares = redraw(counts, 20_000), np.divide(counts, sum(counts))
    assert (drawn.sum(axis=1) == sum(counts)).all()
    assert drawn.mean(axis=0) == pytest.approx(counts, rel=0.02)
    assert drawn.var(axis=0) == pytest.approx(sum(counts) * shares * (1 - shares), rel=0.05)


def test_the_seed_fixes_the_result_and_the_order_of_rows_does_not_matter():
    rng = np.random.default_rng(0)
    values, clusters = rng.integers(3, size=(200, 2)), rng.integers(30, size=200)
    drawn = resampled_totals(values, clusters)
    assert (drawn == resampled_totals(values[::-1], clusters[::-1])).all()
    assert (drawn != resampled_totals(values, clusters, seed=1)).any()


def test_copies_within_a_cluster_do_not_narrow_an_interval():
    first, second = np.random.default_rng(0).integers(2, size=(2, 100))
    plain = paired_bootstrap(first, second)
    copied = paired_bootstrap(np.tile(first, 9), np.tile(second, 9), np.tile(np.arange(100), 9))
    assert copied.hi - copied.lo == pytest.approx(plain.hi - plain.lo, rel=0.1)


def test_equal_systems_still_get_a_width():
    estimate, lo, hi = paired_bootstrap(np.ones(30), np.ones(30))
    assert lo < -0.05 < estimate == 0 < 0.05 < hi


@pytest.mark.parametrize(("n", "wins", "losses"), [(20, 0.1, 0.02), (100, 0.25, 0.1)])
def test_the_paired_bootstrap_covers(n, wins, losses):
    draws = np.random.default_rng(0).choice([1, -1, 0], (400, n), p=[wins, losses, 1 - wins - losses])
    _, lo, hi = np.transpose([paired_bootstrap(draw > 0, draw < 0) for draw in draws])
    assert np.mean((lo <= wins - losses) & (wins - losses <= hi)) >= 0.925


def test_merging_many_clusters_keeps_the_variance():
    n = 10 * MOST_CLUSTERS
    passed = (np.arange(n) < n / 2).astype(int)
    (tables,) = resampled_tables([Tally(passed, passed, (2, 2), np.ones(n), np.arange(n))])
    assert tables[:, 1, 1].std() == pytest.approx(np.sqrt(n / 4), rel=0.08)
