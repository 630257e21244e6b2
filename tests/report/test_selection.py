"""Choosing a variant from a leaderboard."""

import numpy as np
import polars as pl
import pytest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from judgelab.analysis.leaderboard import rank_systems, selection, selection_sentences, with_frontier
from judgelab.analysis.summary import summarise
from judgelab.report.charts import to_svg
from judgelab.report.sections.leaderboard import quality_against_cost
from judgelab.stats.intervals import paired_difference


def ranked(passes, trials=1):
    """The leaderboard and the selection, from an array of (systems, questions x trials)."""
    passes = np.asarray(passes, float)
    system, row = np.indices(passes.shape).reshape(2, -1)
    outcomes = pl.DataFrame({"system": system, "question_id": row // trials, "value": passes.ravel()}).with_columns(
        pl.col("system", "question_id").cast(str), pl.col("value").fill_nan(None), metric=pl.lit("correctness")
    )
    outcomes = outcomes.with_columns(score="value", truth="value")
    board = rank_systems(outcomes, summarise(outcomes, outcomes, []), "correctness", "0")
    return board, selection(outcomes, board)


def test_changes_from_the_baseline_are_corrected_for_their_number():
    passes = np.random.default_rng(0).random((5, 200)) < np.array([[0.5], [0.7], [0.62], [0.6], [0.5]])
    board = ranked(passes)[0].sort("system")[1:]
    tables = [np.histogram2d(row, passes[0], bins=2)[0] for row in passes[1:].astype(float)]
    expected = multipletests([mcnemar(table, exact=True).pvalue for table in tables], method="holm")[1]
    assert board["change_p"].to_list() == pytest.approx(expected)
    assert board["change_lo"][0] == pytest.approx(paired_difference(passes[1], passes[0], 1 - 0.05 / 4).lo)


def test_reruns_of_one_variant_seldom_have_a_winner():
    rng, found = np.random.default_rng(0), []
    for _ in range(40):
        board, chosen = ranked(rng.random((24, 60)) < rng.beta(3, 1, 60))
        winner = board["tied"].sum() == 1 or (board["change_lo"] > 0).any()
        found.append((winner, chosen["observed"][0] - board["estimate"].mean(), chosen["noise_floor"][0]))
    winners, luck, floor = np.mean(found, axis=0)
    assert winners <= 0.05 and floor == pytest.approx(luck, abs=0.01)


def test_the_questions_said_to_settle_a_tie_settle_it_about_four_times_in_five():
    pairs = np.repeat([[1, 0], [0, 1], [1, 1]], [15, 9, 76], axis=0)
    more = ranked(pairs.T)[0]["more_questions"]
    drawn = np.random.default_rng(0).choice(pairs, (500, 100 + more[1]))
    assert more[0] is None and 0.75 < np.mean([paired_difference(*d.T).lo > 0 for d in drawn]) < 0.9


def test_no_number_of_questions_is_given_for_an_exact_tie_or_a_clear_gap():
    assert ranked([[1, 0] * 50, [0, 1] * 50, [0, 0] * 50])[0]["more_questions"].null_count() == 3


def test_trials_show_how_much_reruns_vary():
    steady = np.repeat(np.random.default_rng(0).random((4, 50)) < 0.5, 3, axis=1)
    assert ranked(steady, trials=3)[1]["noise_floor", "noise_from"].row(0) == (0, "trials")
    coins = np.random.default_rng(0).random((4, 400)) < 0.5
    assert ranked(coins, trials=4)[1]["rerun_sd"][0] == pytest.approx(0.5 / 20, rel=0.05)


def test_systems_on_different_questions_or_with_nothing_scored():
    board, chosen = ranked([[0, 1] * 20 + [np.nan] * 40, [np.nan] * 40 + [1] * 40, [np.nan] * 80])
    assert board["change_p"][0] < 0.001 and chosen["system", "variants"].row(0) == ("1", 2)
    assert "first of 2" in next(selection_sentences(chosen))
    assert ranked([[1, 0], [np.nan] * 2])[1].is_empty()


@pytest.mark.parametrize(
    ("money", "tokens", "context", "unit", "frontier"),
    [
        ([1, 2, 3], [3, 2, 1], [3, 2, 1], "cost", [True, False, False]),
        ([1, None, 3], [3, 1, 2], [3, 2, 1], "tokens", [True, True, False]),
        ([0, 0, 0], [None] * 3, [3, 2, 1], "characters", [True, True, True]),
        ([None] * 3, [None] * 3, [5, 5, 5], None, [None] * 3),
    ],
)
def test_the_frontier_uses_the_best_known_cost(money, tokens, context, unit, frontier):
    costs = {"cost_per_1000": money, "input_tokens": tokens, "output_tokens": [0] * 3, "context_characters": context}
    board = with_frontier(ranked([[1, 1], [1, 0], [0, 0]])[0].hstack(pl.DataFrame(costs).cast(pl.Float64)))
    assert board["frontier"].to_list() == frontier
    if unit:
        assert unit.capitalize().encode() in to_svg(lambda: quality_against_cost(board))
