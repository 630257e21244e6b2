import numpy as np
import polars as pl
import pytest

from judgelab.arena.ranking import rank, style_of
from judgelab.core.errors import InputError


def duel(winners, **columns):
    return pl.DataFrame({"model_a": "ash", "model_b": "birch", "winner": winners, **columns})


def test_an_undefeated_system_is_first_finite_and_flagged(cases):
    table = rank(cases / "battles_undefeated.csv")
    assert table.columns[:4] == ["system", "rating", "lo", "hi"]
    assert table["system"].to_list() == ["ash", "birch", "cedar"]
    assert np.isfinite(table.select("rating", "lo", "hi").to_numpy()).all()
    assert [note.startswith("Undefeated") for note in table["note"]] == [True, False, False]
    assert table.select("rank_lo", "rank_hi").rows() == [(1, 1), (2, 3), (2, 3)]


def test_a_group_that_never_lost_is_flagged():
    rows = [("a", "b", "tie"), ("c", "d", "tie"), ("a", "c", "left"), ("b", "d", "left")]
    table = rank(pl.DataFrame(rows, ["left", "right", "winner"], orient="row"))
    assert [bool(note) for note in table["note"]] == [True, True, False, False]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("disconnected", r"no joint ranking.*\(ash and birch\); \(cedar and dune\)"),
        ("unknown_winner", "row 3.*modle_b"),
    ],
)
def test_battles_that_cannot_be_ranked_say_why(cases, name, message):
    with pytest.raises(InputError, match=message):
        rank(cases / f"battles_{name}.csv")


def test_ten_to_one_is_400_points():
    assert rank(duel(["a"] * 10 + ["b"]))["rating"].to_list() == pytest.approx([1200, 800])


def test_ties_alone_still_get_a_width_and_share_the_first_rank():
    table = rank(duel(["tie"] * 50))
    assert (table["hi"] - table["lo"]).min() > 5
    assert table["rank_lo"].to_list() == [1, 1]


@pytest.mark.parametrize("column", ["question_id", "question", "prompt"])
def test_repeating_each_vote_on_its_question_does_not_narrow_the_interval(column):
    once = duel(["a", "a", "b"] * 20, **{column: [f"q{number}" for number in range(60)]})
    assert rank(pl.concat([once] * 10))["hi"].to_list() == pytest.approx(rank(once)["hi"].to_list())


def test_blank_questions_are_not_one_question():
    votes = ["a", "a", "b"] * 20
    some = duel(votes, question_id=["q", "q"] + [None] * 58)
    assert rank(some)["hi"].to_list() == pytest.approx(rank(duel(votes))["hi"].to_list(), abs=3)


def test_battles_of_a_system_with_itself_are_left_out():
    mirror = duel(["a"] * 3).with_columns(model_b=pl.lit("ash"))
    assert rank(pl.concat([duel(["a", "b"]), mirror]))["battles"].to_list() == [2, 2]
    with pytest.raises(InputError, match="two different systems"):
        rank(mirror)


def test_markdown_is_counted_outside_code():
    text = "# Title\n- one **bold**\n2. two\n```\n# comment\n- flag\n```\n#hashtag, 2 * 3"
    assert style_of(pl.Series([text, None])).rows() == [(len(text), 1, 2, 1), (0, 0, 0, 0)]


def test_style_control_says_what_it_lacks():
    with pytest.raises(InputError, match="answer_a and answer_b, or length_a and length_b"):
        rank(duel(["a", "b"]), style=True)
    with pytest.raises(InputError, match="length_b is -3, not a count"):
        rank(duel(["a", "b"], length_a=[1, 2], length_b=[5, -3]), style=True)


def test_style_control_changes_nothing_where_style_never_differs():
    battles = duel(["a", "a", "b"], answer_a="Yes.", answer_b="Nay.")
    assert rank(battles, style=True)["rating"].to_list() == pytest.approx(rank(battles)["rating"].to_list())


def test_llmfao_equals_evalica(public_data):
    table = rank(public_data / "pairwise" / "llmfao.csv", elo=4).sort("system")
    expected = pl.read_csv(public_data / "pairwise" / "llmfao_expected.csv").sort("item")
    strengths, elo = (expected.filter(algorithm=name)["score"].to_numpy() for name in ("bradley_terry", "elo"))
    ours = 10 ** (table["rating"].to_numpy() / 400)
    assert ours / ours.sum() == pytest.approx(strengths / strengths.sum(), rel=1e-5)
    assert table["elo"].to_numpy() == pytest.approx(elo)


def test_one_model_ranks_alike_however_long_it_is_told_to_be(public_data):
    table = rank(public_data / "pairwise" / "alpacaeval_lengths.csv", style=True).filter(battles=805)
    assert sorted(table["win_rate"]) == pytest.approx([0.0742, 0.0918, 0.1276], abs=5e-5)
    assert table["controlled_win_rate"].max() / table["controlled_win_rate"].min() <= 1.25
    assert table["rank_lo"].n_unique() == 1
