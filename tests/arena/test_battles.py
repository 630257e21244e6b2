import json

import polars as pl
import pytest

from judgelab.arena.battles import BATTLES, judge_battles
from judgelab.arena.judges import ArenaSettings, by_lead, pair_judges
from judgelab.arena.ranking import rank
from judgelab.core.errors import InputError
from judgelab.core.hashing import uniform
from judgelab.graders.base import Verdict
from judgelab.graders.judge import judge_records
from judgelab.graders.settings import JudgeSettings
from judgelab.report.sections.arena import arena_tables
from tests.mock_endpoint import MockEndpoint


def longer(pairs):
    return [Verdict(by_lead(len(pair.first.answer) - len(pair.second.answer), 0)) for pair in pairs]


def shorter(pairs):
    return [Verdict(1 - verdict.score) for verdict in longer(pairs)]


def always_first(pairs):
    return [Verdict(1.0) for _ in pairs]


def fight(records, judges, baseline=None, seed=0, **settings):
    judges = judges if isinstance(judges, dict) else {"judge": judges}
    return judge_battles(records, ArenaSettings(**{"pairs": "all"} | settings), judges, baseline, seed)


@pytest.fixture
def five(records_of):
    return records_of({name: ["x" * size] * 20 for size, name in enumerate("abcde", 1)})


def test_no_pairs_or_one_system_give_an_empty_typed_table(five):
    for battles in (fight(five, longer, pairs="none"), fight(five.filter(system="a"), longer)):
        assert battles.is_empty()
        assert battles.schema == BATTLES
        assert arena_tables(battles).ratings.is_empty()


def test_the_battles_file_opens_in_rank(five, tmp_path):
    battles = fight(five, longer)
    assert battles.schema == BATTLES
    battles.write_parquet(tmp_path / "battles.parquet")
    assert rank(tmp_path / "battles.parquet").select("system", "battles").rows() == [(name, 80) for name in "edcba"]
    assert "controlled_win_rate" in rank(tmp_path / "battles.parquet", style=True).columns


def test_against_a_baseline(five):
    battles = fight(five, longer, "c", pairs="baseline")
    assert set(battles["model_b"]) == {"c"}
    assert dict(battles.group_by("model_a").agg(pl.sum("score_a")).rows()) == {"a": 0, "b": 0, "d": 20, "e": 20}
    with pytest.raises(InputError, match=r"metrics\.baseline must name a system"):
        fight(five, longer, "z", pairs="baseline")


def test_a_budget_is_spread_evenly_and_grows_by_adding(five):
    small, large = (fight(five, longer, budget=budget) for budget in (35, 70))
    assert small.height == 35
    assert set(small.group_by("model_a", "model_b").len()["len"]) == {3, 4}
    assert set(small.rows()) < set(large.rows())
    assert small.equals(fight(five.reverse(), longer, budget=35))
    assert rank(fight(five, longer, budget=4)).height == 5


def test_identical_answers_tie_with_no_call(records_of):
    battles = fight(records_of({"a": ["Same."], "b": ["Same.\n"]}), lambda _: pytest.fail("called"))
    assert battles.select("score_a", "status").rows() == [(0.5, "ok")]


def test_each_order_cancels_a_position_bias_its_own_way(five):
    assert set(fight(five, always_first)["score_a"]) == {0.5}
    random = fight(five, always_first, order="random")
    assert 0.4 < random["score_a"].mean() < 0.6
    assert (random["a_shown_first"].is_null() != random["b_shown_first"].is_null()).all()

    def wins_only_from_the_front(pairs):
        return [Verdict(max(verdict.score, 0.5)) for verdict in shorter(pairs)]

    assert set(fight(five, wins_only_from_the_front)["score_a"]) == {0.5}
    assert set(fight(five, wins_only_from_the_front, order="average")["score_a"]) == {0.75}


def test_equal_answers_under_a_judge_that_picks_the_first_656_times_in_1000(records_of):
    def judge(pairs):
        return [Verdict(float(uniform(pair.first.question, pair.first.answer) < 0.656)) for pair in pairs]

    battles = fight(records_of({"a": ["x", "x", "x", "x"], "b": ["y", "y", "y", "y"]}), _every_case)
    chances = [first * second for first in (0.656, 0.344) for second in (0.656, 0.344)]
    shares = dict(battles.with_columns(p=pl.Series(chances)).group_by("score_a").agg(pl.sum("p").round(3)).rows())
    assert shares == {1: 0.226, 0: 0.226, 0.5: 0.549}
    drawn = fight(records_of({"a": ["x"] * 3000, "b": ["y"] * 3000}), judge)
    assert (drawn["score_a"] == 0.5).mean() == pytest.approx(0.549, abs=0.025)


def _every_case(pairs):
    """Over four questions, the first place wins in both orders, in each one alone, and in neither."""
    won = {"x": ("Question 0?", "Question 1?"), "y": ("Question 0?", "Question 2?")}
    return [Verdict(float(pair.first.question in won[pair.first.answer])) for pair in pairs]


def test_a_jury_votes(five):
    battles = fight(five, {"one": longer, "two": longer, "odd": shorter})
    assert battles.height == 3 * 200
    assert rank(battles).equals(rank(fight(five, longer)))
    assert arena_tables(battles).wins.filter(system="e", opponent="a").row(0)[2:] == (20, 1.0)


def test_failures_keep_their_status_and_are_counted(records_of):
    def fails_with_b_first(pairs):
        return [Verdict(None, "refused", "No.") if pair.first.answer == "bad" else Verdict(0.5) for pair in pairs]

    battles = fight(records_of({"a": ["x", "x", None], "b": ["y", "bad", "y"]}), fails_with_b_first)
    assert battles.select("score_a", "status").rows() == [(0.5, "ok"), (None, "refused"), (None, "timeout")]
    tables = arena_tables(battles)
    assert tables.unjudged.rows() == [("judge", "refused", 1), ("judge", "timeout", 1)]
    assert tables.note.startswith("2 of 3 battles have no verdict")


def test_the_report_tables_never_raise(five):
    battles = fight(five, longer)
    apart = battles.filter(pl.concat_str("model_a", "model_b").is_in(["ab", "cd"]))
    assert "never meet" in arena_tables(apart).note
    assert arena_tables(apart).wins.height == 4
    assert arena_tables(battles.with_columns(score_a=pl.lit(None, float))).ratings.is_empty()
    assert arena_tables(battles.head(1)).ratings["style_control"].to_list() == [False, False, True, True]


@pytest.mark.parametrize("recorded", [True, False])
def test_with_no_key_the_better_pointwise_score_wins(records_of, recorded):
    answers = {"a": ["Paris.", "Paris.", "Rome."], "b": ["Lyon.", "It is Paris.", "Paris."]}
    records = records_of(answers, references=["Paris"], error=None)
    judges = {"lexical": JudgeSettings(backend="lexical", metrics=["correctness"])}
    scores = judge_records(records, judges).scores.collect() if recorded else None
    assert fight(records, pair_judges(judges, ArenaSettings(), scores))["score_a"].to_list() == [1, 0.5, 0]
    if recorded:
        unscored = pair_judges(judges, ArenaSettings(metrics=["triad"]), scores)
        assert set(fight(records, unscored)["status"]) == {"no_scores"}


def ask_model(records, script):
    with MockEndpoint(script=script) as mock:
        judges = {"mock": mock.settings(JudgeSettings, backend="llm", retries=0)}
        return fight(records, pair_judges(judges, ArenaSettings(), None)), mock.calls


def test_a_model_sees_both_orders_and_the_reference_and_reasons_first(records_of):
    def script(call):
        verdict = "A" if call.user.index("right") < call.user.index("wrong") else "B"
        return json.dumps({"reason": "It agrees.", "verdict": verdict})

    records = records_of({"ash": ["wrong"], "birch": ["right"]}, references=["Paris"], contexts=["A page."])
    battles, calls = ask_model(records, script)
    assert battles.select("a_shown_first", "b_shown_first", "score_a").rows() == [("b", "b", 0.0)]
    assert "It agrees." in battles["reason"][0]
    assert len(calls) == 2
    assert list(calls[0].schema["properties"]) == ["reason", "verdict"]
    assert "Paris" in calls[0].user
    assert not any(hidden in calls[0].user for hidden in ("A page.", "birch"))


def test_with_no_reference_a_model_sees_the_contexts_and_may_not_know(records_of):
    records = records_of({"a": ["x"], "b": ["y"]}, contexts=["A page."])
    battles, calls = ask_model(records, lambda _: '{"reason": "Unclear.", "verdict": "unknown"}')
    assert battles.select("score_a", "status").rows() == [(None, "unknown")]
    assert calls[0].user.count("A page.") == 1


OWN_JUDGE = """
def judge(pair):
    if "boom" in pair["answer_a"]:
        raise ValueError("broken")
    if "odd" in pair["answer_a"]:
        return 7
    return {"winner": "A" if pair["answer_a"] in pair["references"] else "model_b", "reason": pair["criterion"]}
"""


def test_the_users_own_function_judges_pairs(records_of, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_JUDGE)
    settings = ArenaSettings(criterion="Be right.", judge={"target": f"{tmp_path / 'mine.py'}:judge", "retries": 0})
    records = records_of(
        {"a": ["Paris", "Rome", "boom", "odd"], "b": ["Lyon", "Paris", "x", "x"]}, references=["Paris"]
    )
    battles = fight(records, pair_judges({}, settings, None))
    assert battles["score_a"].to_list() == [1, 0, None, None]
    assert battles["status"].to_list() == ["ok", "ok", "server_error", "unreadable"]
    assert "Be right." in battles["reason"][0]
