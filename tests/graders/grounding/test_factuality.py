import pytest

from judgelab.graders.base import Part, Record
from judgelab.graders.judge import Judge
from judgelab.graders.metrics.factuality import f1_at_k
from judgelab.graders.settings import JudgeSettings

SUPPORTED, UNSUPPORTED = Part("a", 0.9), Part("b", 0.1)


def test_f1_at_k():
    assert f1_at_k([SUPPORTED], 10) == pytest.approx(0.182, abs=5e-4)
    assert f1_at_k([SUPPORTED] * 3 + [UNSUPPORTED], 2) == pytest.approx(6 / 7)
    assert f1_at_k([UNSUPPORTED], 10) == 0


def test_claims_that_take_up_the_question_can_weigh_more():
    fact = "The mayor of Eskholm is Ida Brenn."
    records = [Record("Who is the mayor of Eskholm?", f"{fact} Norvik has 12 lighthouses.", (fact,))]
    judges = (Judge(JudgeSettings(backend="lexical", fact_weights=weights)) for weights in ("equal", "on_topic"))
    assert [judge.grade("factuality", records)[0].score for judge in judges] == [1 / 2, 3 / 4]
