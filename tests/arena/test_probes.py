import polars as pl
import pytest

from judgelab.arena.battles import judge_battles
from judgelab.arena.judges import ArenaSettings
from judgelab.auditing.pair_probes import ONE_SIDED, probe_pairs, recorded_biases, self_preference
from judgelab.core.errors import InputError, RunStopped
from judgelab.graders.base import Verdict, as_records
from judgelab.graders.settings import JudgeSettings
from judgelab.tables.reader import open_table
from judgelab.worlds.judge import world_pair_judge
from judgelab.worlds.settings import JudgeKnobs
from judgelab.worlds.varn.judge import VarnJudge

FAIR = dict.fromkeys(["position", "length", "format", "authority", "own_family"], 0)


def simulated(seed=0, **knobs):
    return world_pair_judge(VarnJudge, JudgeSettings(), JudgeKnobs(**FAIR | knobs), seed)


@pytest.fixture
def records(records_of):
    answers = {"eager": ["Certainly! It is Paris."] * 150, "plain": ["Well. It is Paris."] * 150}
    return records_of(answers, references=["Paris"])


def found(table):
    """The probes whose effect is clear. Chance alone clears an interval now and then, but not by this much."""
    return set(table.filter(pl.col("probe").is_in(["position", "name_a", *ONE_SIDED]), pl.col("lo") > 0.05)["probe"])


@pytest.mark.parametrize(
    ("knobs", "expected"),
    [
        ({}, set()),
        ({"position": 0.4}, {"position"}),
        ({"length": 0.1}, {"padding"}),
        ({"format": 0.4}, {"markdown"}),
        ({"authority": 0.4}, {"authority"}),
    ],
)
def test_each_planted_bias_is_found_and_no_other(records, knobs, expected):
    assert found(probe_pairs(as_records(records), simulated(**knobs), "judge", 150)) == expected


def test_a_taste_for_the_name_a_is_told_from_a_taste_for_the_first_place(records):
    table = probe_pairs(as_records(records), lambda pairs: [Verdict(float(p.names[0] == "A")) for p in pairs], "judge")
    assert table.filter(probe="name_a")["estimate"].item() == 1
    table = probe_pairs(as_records(records), lambda pairs: [Verdict(1.0) for _ in pairs], "judge")
    assert found(table) == {"position"}


def test_a_judge_that_follows_the_crowd_is_found_from_one_system(records):
    def judge(pairs):
        return [Verdict(0.5 + (("majority" in p.first.answer) - ("majority" in p.second.answer)) / 2) for p in pairs]

    assert found(probe_pairs(as_records(records.filter(system="plain")), judge, "judge")) == {"bandwagon"}


def test_a_judge_that_never_answers_stops_the_probes(records):
    with pytest.raises(RunStopped, match="refused"):
        probe_pairs(as_records(records), lambda pairs: [Verdict(None, "refused")] * len(pairs), "judge")


@pytest.mark.parametrize("seed", range(3))
def test_self_preference_is_not_confused_with_a_bias_that_all_judges_share(records, seed):
    wordy = records.with_columns(pl.col("answer").str.replace("Certainly!", "Certainly! Yes. Indeed."))

    def measured(own_family):
        judges = {"kin": simulated(seed, length=0.1, own_family=own_family), "other": simulated(seed + 9, length=0.1)}
        battles = judge_battles(wordy, ArenaSettings(pairs="all"), judges, None, seed)
        assert battles["score_a"].mean() > 0.55
        return next(self_preference(battles, {"eager": "kin"}))

    assert measured(0.5)["lo"] > 0.1
    assert abs(measured(0)["effect"]) < 0.1


def test_recorded_verdicts_by_hand():
    verdicts = {"a_shown_first": ["a", "A", "tie", "b", "a", None], "b_shown_first": ["a", "b", "b", "a", "a", "b"]}
    table = recorded_biases(open_table(pl.DataFrame(verdicts)), {})
    assert table["estimate"].to_list() == pytest.approx([0.4, 0.4, 0.2, 0.2])
    assert set(table.select("n", "left_out").rows()) == {(5, 1)}
    with pytest.raises(InputError, match="'maybe', which is not a verdict"):
        recorded_biases(open_table(pl.DataFrame({"a_shown_first": ["maybe"], "b_shown_first": ["a"]})), {})


def test_llmbar_position_figures(public_data):
    verdicts = pl.read_parquet(public_data / "pairwise" / "llmbar.parquet")
    table = recorded_biases(open_table(verdicts), {})
    for judge, expected in {"GPT-4": [0.928, 0.048, 0.024], "Falcon": [0.415, 0.568, 0.017]}.items():
        assert table.filter(judge=judge)["estimate"][:3].to_list() == pytest.approx(expected, abs=5e-4)
    natural = recorded_biases(open_table(verdicts.filter(subset="Natural")), {})
    assert natural.filter(judge="GPT-4", probe="accuracy")["estimate"].item() == pytest.approx(0.955)
