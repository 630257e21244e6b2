import numpy as np
import pytest
from scipy.special import expit, logit

from judgelab.analysis.contamination import excess_gap

RUNS = 300


def simulate(system, reference, n=300, slices=None, runs=RUNS):
    """Each system is its chance of passing a public question and a private one, or each question."""
    rng, public = np.random.default_rng(0), np.arange(2 * n) < n
    chances = np.column_stack([np.repeat(rates, 2 * n // len(rates)) for rates in (system, reference)])
    found = []
    for _ in range(runs):
        # Half of the time both systems meet the same luck, as they do on a hard question.
        luck = rng.random((2 * n, 2))
        luck[:, 1] = np.where(rng.random(2 * n) < 0.5, luck[:, 0], luck[:, 1])
        found.append(excess_gap(luck < chances, public, np.zeros(2 * n) if slices is None else slices))
    return dict(zip(("estimate", "lo", "hi", "suspect"), np.array(found).T, strict=True))


def test_a_worked_value():
    values = [[1, 0]] * 30 + [[1, 1]] * 20 + [[0, 0]] * 48
    excess = excess_gap(values, [True] * 50 + [False] * 48, ["all"] * 98)
    public, private = (31 - 30**2 / 52) / 52**2, 1 / 50**2  # Agresti and Min's variances
    assert excess.estimate == pytest.approx(0.6)
    assert excess.hi == pytest.approx(30 / 52 + 1.959964 * np.sqrt(public + private))


@pytest.mark.parametrize(("n", "system"), [(20, [0.9, 0.5]), (300, [0.6, 0.5]), (100, [0.03, 0.01])])
def test_the_interval_covers(n, system):
    found, truth = simulate(system, [0.6, 0.5], n), system[0] - system[1] - 0.1
    assert ((found["lo"] <= truth) & (truth <= found["hi"])).mean() >= 0.925


@pytest.mark.parametrize(
    ("system", "reference"),
    [
        ([0.7, 0.5], [0.7, 0.5]),
        ([0.6, 0.3], [0.2, 0.1]),  # three times the passes
        ([0.7, 0.4], [0.9, 0.8]),  # three times the failures
        (expit(logit([0.2, 0.05]) + 2), [0.2, 0.05]),  # seven times the odds
        (expit(logit([0.95, 0.8]) - 2), [0.95, 0.8]),
    ],
)
def test_a_clean_system_is_seldom_suspect_whatever_its_strength(system, reference):
    found = simulate(system, reference)
    assert found["suspect"].mean() <= 0.05
    if system[0] != reference[0]:
        assert (found["lo"] > 0).mean() > 0.9, "points alone would have accused it"


def test_a_system_that_is_weak_on_a_mostly_private_slice_is_seldom_suspect():
    hard = np.array([0, 0, 0, 1, 0, 1, 1, 1])
    found = simulate(0.8 - 0.6 * hard, [0.8, 0.8], slices=np.repeat(hard, 75))
    assert found["suspect"].mean() <= 0.05
    assert (found["lo"] > 0).mean() > 0.9


@pytest.mark.parametrize("slices", [None, np.arange(600) // 300])
def test_a_leak_is_found_also_when_the_sets_share_no_slice(slices):
    assert simulate([0.85, 0.5], [0.6, 0.5], slices=slices, runs=100)["suspect"].mean() > 0.9
