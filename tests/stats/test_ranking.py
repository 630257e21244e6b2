import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import spearmanr

from judgelab.stats.ranking import (
    ELO_SCALE,
    STYLE_PRECISION,
    Battles,
    Uncertainty,
    fit_bradley_terry,
    linked_groups,
    online_elo,
)
from judgelab.stats.style import fit_with_style, length_controlled, log_ratio, saturating_difference


def random_pairs(rng, systems, count):
    first = rng.integers(systems, size=count)
    return first, (first + rng.integers(1, systems, count)) % systems


def clustered_votes(rng, strengths, questions, votes, shared, ties=0.0):
    """A system's luck on a question is shared by all its votes there. Each vote alone follows Bradley-Terry."""
    from scipy.special import ndtr

    count = questions * votes
    (first, second), question = random_pairs(rng, len(strengths), count), np.arange(count) // votes
    luck = rng.normal(0, np.sqrt(shared / 2), (questions, len(strengths)))
    draw = ndtr(luck[question, first] - luck[question, second] + rng.normal(0, np.sqrt(1 - shared), count))
    chance = expit(strengths[first] - strengths[second])
    band = ties * np.minimum(chance, 1 - chance)
    score = (draw < chance - band) / 2 + (draw < chance + band) / 2
    return Battles(len(strengths), first, second, score, question)


def plain_uncertainty(battles):
    return Uncertainty(battles, np.empty((0, len(battles.score))), fit_bradley_terry(battles))


def test_two_systems_differ_by_the_log_odds_with_ties_as_half():
    battles = Battles(2, np.zeros(4, int), np.ones(4, int), np.array([1, 1, 0.5, 0.5]))
    assert fit_bradley_terry(battles).strengths == pytest.approx([np.log(3) / 2, -np.log(3) / 2])


def test_the_fit_with_covariates_is_the_optimum_that_scipy_finds():
    rng = np.random.default_rng(0)
    first, second = random_pairs(rng, 4, 300)
    score, style = rng.random(300), rng.normal(size=(2, 300))

    def loss(values):
        lead = values[first] - values[second] + values[4:] @ style
        penalty = values[:4].sum() ** 2 + STYLE_PRECISION * values[4:] @ values[4:] / 2
        return (np.logaddexp(0, lead) - score * lead).sum() + penalty

    fit = fit_bradley_terry(Battles(4, first, second, score), style)
    assert [*fit.strengths, *fit.coefficients] == pytest.approx(minimize(loss, np.zeros(6)).x, abs=1e-5)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 4), st.sampled_from([0, 0.001, 0.5, 1])), min_size=6))
def test_any_linked_battles_get_finite_intervals_that_ignore_sides(rows):
    first, step, score = map(np.array, zip(*rows, strict=True))
    battles = Battles(5, first, (first + step) % 5, score.astype(float))
    assume(not linked_groups(battles.met > 0).any())
    estimate, lo, hi = plain_uncertainty(battles).strengths()
    assert np.isfinite([lo, hi]).all()
    assert (lo < estimate).all()
    swapped = Battles(5, battles.second, battles.first, 1 - battles.score)
    assert plain_uncertainty(swapped).strengths().hi == pytest.approx(hi, abs=1e-4)


def test_a_long_chain_of_sweeps_keeps_its_order():
    first = np.repeat(np.arange(39), 50)
    strengths = fit_bradley_terry(Battles(40, first, first + 1, np.ones(len(first)))).strengths
    assert -np.diff(strengths) == pytest.approx(np.log(50.25 / 0.25), abs=0.7)


@pytest.mark.parametrize(
    ("systems", "questions", "votes", "shared", "ties", "top"),
    [
        (5, 8, 40, 0.7, 0, 1),
        (6, 80, 30, 0.9, 0.4, 1),
        (4, 40, 1, 0, 0, 1),
        (30, 150, 3, 0.8, 0.3, 1),
        (3, 20, 10, 0.9, 0, 2),
    ],
)
def test_intervals_and_rank_ranges_cover_when_votes_share_a_question(systems, questions, votes, shared, ties, top):
    rng, truth = np.random.default_rng(1), np.linspace(top, -top, systems)
    covered, ranked = [], []
    for _ in range(2400 // systems):
        uncertainty = plain_uncertainty(clustered_votes(rng, truth, questions, votes, shared, ties))
        _, lo, hi = uncertainty.strengths()
        best, worst = uncertainty.rank_ranges()
        covered.append((lo <= truth) & (truth <= hi))
        ranked.append((best <= np.arange(1, systems + 1)) & (np.arange(1, systems + 1) <= worst))
    assert 0.93 <= np.mean(covered) <= 0.985
    assert np.mean(ranked) >= 0.95


@pytest.mark.parametrize(("systems", "votes"), [(5, 20), (40, 4)], ids=["dense", "sparse"])
def test_intervals_agree_with_a_bootstrap_of_whole_questions(systems, votes):
    rng, questions = np.random.default_rng(2), 4000 // votes
    battles = clustered_votes(rng, np.linspace(0.5, -0.5, systems), questions, votes, 0.9)
    replicates = []
    for _ in range(300):
        rows = (rng.integers(questions, size=(questions, 1)) * votes + np.arange(votes)).ravel()
        resample = Battles(systems, battles.first[rows], battles.second[rows], battles.score[rows])
        replicates.append(fit_bradley_terry(resample).strengths)
    estimate, _, hi = plain_uncertainty(battles).strengths()
    assert (hi - estimate).mean() == pytest.approx(1.96 * np.std(replicates, axis=0).mean(), rel=0.07)


def styled_arena(rng, form, count=20_000):
    """The second and fourth of six systems write at length, and the fifth likes lists."""
    truth = np.linspace(0.6, -0.6, 6)
    first, second = random_pairs(rng, 6, count)
    wordy, listing = np.array([0, 0.9, 0, 0.9, 0, 0]), np.array([1, 1, 1, 1, 6, 1])
    lengths = tuple(400 * np.exp(rng.normal(wordy[side], 0.5)) for side in (first, second))
    lists = tuple(rng.poisson(listing[side]) * 1.0 for side in (first, second))
    lead = truth[first] - truth[second] + 0.8 * form(*lengths) + 0.5 * saturating_difference(*lists)
    battles = Battles(6, first, second, (rng.random(count) < expit(lead)) * 1.0, np.arange(count) // 5)
    return truth, battles, {"length": lengths, "lists": lists}


@pytest.mark.parametrize(("form", "name"), [(log_ratio, "log_length"), (saturating_difference, "length")])
def test_style_control_restores_the_order_and_recovers_the_planted_coefficients(form, name):
    coefficients = []
    for seed in range(8):
        truth, battles, counts = styled_arena(np.random.default_rng(seed), form)
        fit, features, _ = fit_with_style(battles, counts)
        assert fit_bradley_terry(battles).strengths.argmax() == 1
        assert spearmanr(fit.strengths, truth).statistic == pytest.approx(1)
        assert features == [name, "lists"]
        coefficients.append(fit.coefficients)
    assert np.mean(coefficients, axis=0) == pytest.approx([0.8, 0.5], abs=0.05)


def test_intervals_cover_under_style_control():
    rng, covered = np.random.default_rng(3), {"strengths": [], "win_rates": []}
    for _ in range(200):
        truth, battles, counts = styled_arena(rng, log_ratio, 1000)
        fit, _, style = fit_with_style(battles, counts)
        uncertainty = Uncertainty(battles, style, fit)
        win_rates = (battles.met * expit(truth[:, None] - truth)).sum(axis=1) / battles.met.sum(axis=1)
        for name, target in (("strengths", truth), ("win_rates", win_rates)):
            _, lo, hi = getattr(uncertainty, name)()
            covered[name].append((lo <= target) & (target <= hi))
    assert all(0.93 <= np.mean(hits) <= 0.985 for hits in covered.values())


def test_style_that_never_varies_apart_from_the_system_leaves_the_ranks_open():
    battles = Battles(2, np.zeros(200, int), np.ones(200, int), (np.arange(200) < 150) * 1.0)
    fit, _, style = fit_with_style(battles, {"length": (np.full(200, 900.0), np.full(200, 100.0))})
    assert Uncertainty(battles, style, fit).rank_ranges()[0].tolist() == [1, 1]


def test_one_elo_update():
    ratings, _ = online_elo(Battles(2, np.array([0, 0]), np.array([1, 1]), np.array([1.0, 0.5])), 32)
    assert ratings[0] == pytest.approx(1016 + 32 * (0.5 - 1 / (1 + 10 ** (-32 / 400))))


@pytest.mark.parametrize("seed", range(2))
def test_elo_moves_with_the_order_of_battles_alone(seed):
    battles = clustered_votes(np.random.default_rng(seed), np.linspace(0.8, -0.8, 10), 5000, 1, 0)
    large, small = (online_elo(battles, k)[1].mean() for k in (32, 4))
    estimate, _, hi = plain_uncertainty(battles).strengths()
    assert 40 < large < 60
    assert large > 2 * small
    assert large > 2 * ELO_SCALE * (hi - estimate).max()


def test_the_slope_from_padding_keeps_what_longer_answers_earn_by_saying_more():
    rng = np.random.default_rng(0)
    quality = rng.random(2000)
    sentences = 2 + 6 * quality + rng.integers(3, size=2000)
    scores = quality + 0.05 * sentences
    assert length_controlled(scores, sentences, 0.05) == pytest.approx(quality + 0.05 * sentences.mean())
    by_regression = length_controlled(scores, sentences, np.polyfit(sentences, scores, 1)[0])
    assert np.corrcoef(by_regression, quality)[0, 1] < 0.5
