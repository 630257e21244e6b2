import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from judgelab.stats.stratified import cut_scores, leans, priorities, skipped_scores


@given(st.lists(st.tuples(st.floats(0, 1) | st.just(np.nan), st.booleans()), max_size=200))
def test_strata_are_ranges_of_scores_that_each_hold_a_label(rows):
    scores, labelled = map(np.array, zip((0.5, True), *rows, strict=True))
    strata = cut_scores(scores, labelled.sum(), labelled)
    assert np.bincount(strata, labelled).all()
    assert (np.diff(strata[np.argsort(np.nan_to_num(scores, nan=-1))]) >= 0).all()


def test_scores_that_crowd_at_one_end_are_told_apart():
    scores = 1 - np.random.default_rng(0).random(1000) / 100
    scores[:100] = 0
    assert len(set(cut_scores(scores, 100)[100:])) >= 3


def test_random_labels_are_seldom_doubted():
    rng = np.random.default_rng(0)
    draws = [(rng.random(500).round(digits), rng.permutation(500) < 30) for digits in (0, 1, 6) for _ in range(300)]
    assert np.mean([leans(*draw) or skipped_scores(*draw).any() for draw in draws]) < 0.02


def test_priorities_give_neymans_allotment():
    strata, places = np.repeat([0, 1, 2], 100), np.tile(np.arange(100), 3)
    first = np.argsort(-priorities(np.array([0.1, 0.3, 0.0])[strata], places))[:81]
    assert np.bincount(strata[first]).tolist() == [20, 60, 1]
