import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression, RidgeCV

from judgelab.stats.combiners import COMBINERS, KEPT, PENALTIES, Rated, fit, held_out_taus, out_of_fold, tau_b


def world(rows, seed, candidates=14, signal=1.0):
    """Half of the candidates see the quality through noise, and people rate it from 1 to 5."""
    rng = np.random.default_rng(seed)
    quality = rng.normal(size=rows)
    values = np.outer(quality, np.arange(candidates) % 2) + 1.5 * rng.normal(size=(rows, candidates))
    ratings = (3 + signal * quality + 0.7 * rng.normal(size=rows)).round().clip(1, 5)
    return Rated(values, ratings, np.arange(rows), np.zeros(candidates, bool))


def standardised(data):
    return (data.values - data.values.mean(0)) / data.values.std(0)


@pytest.mark.parametrize("rows", [30, 400])
def test_tau_is_scipys(rows):
    data = world(rows, 0)
    scores = data.values[:, 1].round()
    assert tau_b(scores, data.ratings) == pytest.approx(kendalltau(scores, data.ratings)[0])
    assert tau_b(np.ones(rows), data.ratings) == 0


def test_the_weights_are_scikit_learns():
    data = world(60, 1)
    x, y = standardised(data), data.ratings
    assert fit(data, "least_squares").weights == pytest.approx(LinearRegression().fit(x, y).coef_)
    assert fit(data, "ridge").weights == pytest.approx(RidgeCV(60 * PENALTIES).fit(x, y).coef_)
    top = np.argsort(-np.abs(PLSRegression(1).fit(x, y).coef_[0]))[:5]
    weights = fit(data, "pls").weights
    assert weights[top] == pytest.approx(PLSRegression(1).fit(x[:, top], y).coef_[0])
    assert np.count_nonzero(weights) == 5


def test_pls_drops_a_generated_criterion_that_runs_against_people():
    data = world(200, 2, candidates=2)
    values = np.column_stack([data.values[:, 1], -data.values[:, 1], -data.values[:, 1]])
    weights = fit(Rated(values, data.ratings, data.questions, np.array([True, True, False])), "pls").weights
    assert list(np.sign(weights)) == [1, 0, -1]


def test_thirty_candidates_are_kept():
    assert np.count_nonzero(fit(world(80, 3, candidates=50), "ridge").weights) == KEPT


def test_at_twenty_ratings_least_squares_overfits_and_pls_does_not():
    def tau(combiner, rows):
        sets = [(world(rows, seed), world(200, 100 + seed)) for seed in range(20)]
        return np.mean([tau_b(fit(seen, combiner).predict(new.values), new.ratings) for seen, new in sets])

    assert tau("pls", 20) > tau("least_squares", 20) + 0.1
    assert tau("least_squares", 300) > tau("pls", 300)


def test_the_default_leaves_the_blend_when_cross_validation_says_so():
    rng = np.random.default_rng(0)
    shared, quality = rng.normal(size=(2, 100))
    values = np.column_stack([10 * shared + quality, 10 * shared])
    assert fit(Rated(values, quality, np.arange(100), np.zeros(2, bool))).combiner == "least_squares"
    assert fit(world(80, 0)).combiner == "blend"


def test_rows_of_one_question_cannot_vouch_for_each_other():
    data = world(20, 0, candidates=25, signal=0).rows(np.repeat(np.arange(20), 5))
    apart = Rated(data.values, data.ratings, np.arange(100), data.generated)
    assert tau_b(out_of_fold(apart, "least_squares"), data.ratings) > 0.6
    assert tau_b(out_of_fold(data, "least_squares"), data.ratings) < 0.3


def test_intervals_cover_and_noise_is_seldom_called_learning():
    new = world(2000, 999)
    covered = learned = 0
    for seed in range(30):
        data = world(50, seed)
        tau, _ = held_out_taus(data, "blend", 1)
        covered += tau.lo <= tau_b(fit(data, "blend").predict(new.values), new.ratings) <= tau.hi
        learned += held_out_taus(world(50, seed, signal=0), "blend", 1)[0].lo > 0
    assert covered >= 28
    assert learned <= 2


@given(st.sampled_from(list(COMBINERS)), st.floats(0.001, 1000), st.floats(-100, 100))
def test_the_units_of_a_candidate_do_not_matter(combiner, scale, shift):
    data = world(30, 0, candidates=4)
    data.values[:, 0] = 7
    moved = Rated(data.values * scale + shift, data.ratings, data.questions, data.generated)
    assert fit(moved, combiner).predict(moved.values) == pytest.approx(
        fit(data, combiner).predict(data.values), abs=1e-6
    )
