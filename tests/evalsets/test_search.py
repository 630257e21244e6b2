import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgelab.analysis.outcomes import outcomes_of
from judgelab.evalsets.search import error_rate, regions_for, search
from tests.studies import LEXICAL, run


def regions_of(sizes):
    numbers = np.repeat(np.arange(len(sizes)), sizes)
    return pl.DataFrame({"slice": numbers % 3, "topic": numbers}).cast(pl.String).with_columns(overlap=1.0)


def ratio_to_random(values, budget):
    outputs = run({**values, "judge.metrics": ["correctness"]}, until="judge")
    pool = outputs["questions"].join(outcomes_of(outputs["scores"], outputs["records"]), on="question_id")
    errors, regions = 1 - pool["value"].to_numpy(), regions_for(pool, outputs["documents"], budget)
    return np.mean([search(regions, errors.take, budget, seed)["error"].mean() for seed in range(20)]) / errors.mean()


def test_it_finds_more_failures_than_random_sampling_on_varn():
    assert ratio_to_random({"world.towns": 60}, 160) > 1.5


def test_it_finds_more_failures_than_random_sampling_on_squad(public_data):
    values = {"world.documents": str(public_data / "qa/squad2_half_dev.json"), "questions.limit": 1000, **LEXICAL}
    assert ratio_to_random(values, 120) > 1.15


def test_it_finds_more_where_failures_follow_the_wording_and_not_the_region(public_data):
    assert ratio_to_random({"world.documents": str(public_data / "qa/xquad.en.json"), **LEXICAL}, 120) > 1.3


def test_the_error_rate_is_unbiased_and_covered_though_the_targeted_rate_is_not():
    sizes, rates = [600, 150, 100, 50, 40, 30, 20, 10], [0.1, 0.3, 0.05, 0.9, 0.8, 0.2, 0.95, 0.5]
    errors = (np.random.default_rng(0).random(sum(sizes)) < np.repeat(rates, sizes)).astype(float)
    regions = regions_of(sizes).with_columns(overlap=1 - errors)  # a hint that must not reach the first look
    searches = [search(regions, errors.take, 80, seed) for seed in range(500)]
    estimates, lo, hi = np.array([error_rate(asked) for asked in searches]).T
    truth = errors.mean()
    assert abs(estimates.mean() - truth) < 3 * estimates.std() / np.sqrt(len(searches))
    assert np.mean((lo <= truth) & (truth <= hi)) >= 0.93
    assert np.mean([asked["error"].mean() for asked in searches]) > 2 * truth


def test_a_worked_error_rate_weighs_regions_by_size_and_leaves_out_the_targeted_and_the_unscored():
    asked = regions_of([3, 3]).with_columns(
        region_size=pl.Series([90] * 3 + [10] * 3),
        targeted=pl.Series([False] * 5 + [True]),
        error=pl.Series([0, 0, None, 1, 0, 1], dtype=float),
    )
    assert error_rate(asked).estimate == pytest.approx(5 / 70)
    assert error_rate(asked.with_columns(error=pl.lit(None, float))) is None


@settings(max_examples=30)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=5), st.integers(35, 200), st.sampled_from([0, 1, np.nan]))
def test_it_spends_the_budget_or_the_pool_and_asks_nothing_twice(sizes, budget, error):
    asked = search(regions_of(sizes), lambda batch: [error] * len(batch), budget, 0)
    assert len(asked) == asked["at"].n_unique() == min(budget, sum(sizes))
    assert asked.filter(~pl.col("targeted"))["topic"].n_unique() == len(sizes)
