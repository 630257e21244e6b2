import polars as pl
import pytest

from judgelab.core.errors import InputError
from judgelab.tables.battles import read_battles

OURS = {"model_a": "ash", "model_b": "birch"}


@pytest.mark.parametrize(
    ("columns", "scores"),
    [
        (OURS | {"winner": ["model_a", " Model B", "birch", None]}, [1, 0, 0]),
        (OURS | {"winner": ["tie", "tie (bothbad)", "both_bad", "tie (inconsistent)"]}, [0.5] * 4),
        ({"left": "ash", "right": "birch", "winner": ["left", "right", "tie"]}, [1, 0, 0.5]),
        ({"generator_1": "ash", "generator_2": "birch", "preference": [1, 2, 1.5, 0, 1.25]}, [1, 0, 0.5, 0.5, 0.75]),
        (
            {"model_1": "ash", "model_2": "birch", "g1_winner": "model_2", "g2_winner": ["model_2", "tie", "error"]},
            [0, 0.5],
        ),
    ],
)
def test_each_tool_gives_the_score_of_side_a(columns, scores):
    battles = read_battles(pl.DataFrame(columns, strict=False))
    assert battles.select("model_a", "model_b", "score_a").rows() == [("ash", "birch", score) for score in scores]


def test_an_unknown_winner_is_never_a_tie(cases):
    with pytest.raises(InputError, match="row 3: winner is 'modle_b'"):
        read_battles(cases / "battles_unknown_winner.csv")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (OURS | {"preference": [3]}, "preference is 3.0, not from 1 to 2"),
        (OURS | {"verdict": ["tie"]}, "--column winner=THEIRS"),
        ({"model_a": "B", "model_b": "A", "winner": ["A"]}, "names one side and the other's model"),
    ],
)
def test_bad_battles(columns, message):
    with pytest.raises(InputError, match=message):
        read_battles(pl.DataFrame(columns, strict=False))


def test_arena_conversations_give_the_answers():
    talk = [{"role": "user", "content": "Who?"}, {"role": "assistant", "content": "Ida."}]
    frame = pl.DataFrame([OURS | {"vote": "tie", "conversation_a": talk, "conversation_b": talk[:1]}])
    assert read_battles(frame, {"winner": "Vote"}).select("answer_a", "answer_b").rows() == [("Ida.", "")]


def test_public_votes(public_data):
    assert read_battles(public_data / "pairwise" / "llmfao.csv").height == 8931
