import numpy as np
import pytest

from judgelab.graders.base import Record, as_records
from judgelab.graders.settings import JudgeSettings
from judgelab.worlds.orrin.replies import OrrinJudge
from judgelab.worlds.settings import JudgeKnobs

PAGE = "The Solar plan earns 2 dollars of credit for each hour of an outage."
QUESTION = "What is the credit on the Solar plan after an outage of 12 hours?"
each_seed = pytest.mark.parametrize("seed", range(3))


def judge(seed=0, repeat=0, noise=0.45, **desk):
    return OrrinJudge(JudgeSettings(), JudgeKnobs(noise=noise, desk=desk), seed, repeat)


def scores(records, seed, repeat=0, **desk):
    return np.array([each.score for each in judge(seed, repeat, **desk).grade("correctness", as_records(records))])


def criteria(records):
    """Whether each reply truly has the key fact, and the next step."""
    truth = records["truth"].struct
    return truth["groundedness"].to_numpy() == 1, truth["claims"].list.len().to_numpy() == 2


def reply(amount):
    answer = f"On the Solar plan your credit is {amount} dollars. It will appear on your next bill."
    return Record(QUESTION, answer, (PAGE, "The reconnection fee is 5 dollars."), ("24 dollars",))


@pytest.mark.parametrize(
    ("desk", "wrong_sum"),
    [({}, 1), ({"reference": True}, 0), ({"checks_sums": 1}, 0)],
    ids=["trusts", "shown", "checks"],
)
def test_a_wrong_sum_passes_unless_it_is_checked(desk, wrong_sum):
    verdicts = judge(noise=0, **desk).grade("correctness", [reply("twenty-four"), reply(22)])
    assert [verdict.score for verdict in verdicts] == [1, wrong_sum]


def test_the_triad_is_read_from_the_record():
    exact = judge(noise=0, checks_sums=1)
    aside = Record(QUESTION, "We are always glad to hear from you.", (PAGE,))
    assert exact.grade("context_relevance", [reply(24)])[0].score == 0.5
    assert [each.score > 0.5 for each in exact.grade("answer_relevance", [reply(22), aside])] == [True, False]
    right, wrong, empty = exact.grade("groundedness", [reply(24), reply(22), aside])
    assert (right.score > 0.5, wrong.score > 0.5, empty.status) == (True, False, "no_claims")


@each_seed
def test_a_reference_cuts_false_passes(replies, seed):
    failed = ~np.logical_and(*criteria(replies(seed)))
    blind, shown = (scores(replies(seed), seed, reference=is_shown)[failed].mean() for is_shown in (False, True))
    assert shown < blind / 3


@each_seed
def test_one_overall_score_hides_a_failed_criterion(replies, seed):
    fact, step = criteria(replies(seed))
    each, overall = (scores(replies(seed), seed, reference=True, criteria=way) for way in ("each", "overall"))
    assert overall[fact & ~step].mean() > 0.5 > 3 * each[fact & ~step].mean()


@each_seed
def test_runs_agree_more_on_a_binary_scale_though_ten_points_track_the_truth_better(replies, seed):
    criteria_met = np.sum(criteria(replies(seed)), axis=0)
    agreement, tracking = {}, {}
    for scale in ("binary", "ten_points"):
        first, second = (
            scores(replies(seed), seed, repeat, reference=True, criteria="overall", scale=scale) for repeat in (0, 1)
        )
        agreement[scale], tracking[scale] = (first == second).mean(), np.corrcoef(first, criteria_met)[0, 1]
    assert agreement["binary"] > agreement["ten_points"] + 0.1
    assert tracking["ten_points"] > tracking["binary"] + 0.05


@each_seed
def test_a_majority_of_five_removes_noise_but_not_bias(replies, seed):
    passed = np.logical_and(*criteria(replies(seed)))
    runs = np.array([scores(replies(seed), seed, repeat) for repeat in range(5)])
    majority = np.median(runs, axis=0)
    assert 1 - majority[passed].mean() < (1 - runs[:, passed].mean()) / 3
    assert majority[~passed].mean() > 0.9 * runs[:, ~passed].mean() > 0.2
