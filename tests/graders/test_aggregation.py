import pytest

from judgelab.graders.base import Part
from judgelab.graders.claims import combine, noisy_or
from judgelab.graders.settings import GroundingSettings

PARTS = [Part("It has a harbour.", 1.0), Part("It has a mayor.", 0.9), Part("It has a zoo.", 0.2)]


def test_four_weak_snippets_pass_under_noisy_or():
    assert noisy_or([0.2] * 3) == pytest.approx(0.488)
    assert noisy_or([0.2] * 4) == pytest.approx(0.5904)
    assert noisy_or([]) == 0


@pytest.mark.parametrize(("over_claims", "score"), [("mean", 0.7), ("min", 0.2), ("product", 0.18)])
def test_over_claims(over_claims, score):
    assert combine(PARTS, GroundingSettings(over_claims=over_claims)).score == pytest.approx(score)


def test_one_invented_claim_fails_by_default_and_is_named():
    verdict = combine(PARTS, GroundingSettings())
    assert verdict.score < 0.5
    assert verdict.reason == '1 of 3 claims unsupported: "It has a zoo."'


def test_a_failing_product_of_passing_claims_names_the_weakest():
    verdict = combine([Part("One.", 0.7), Part("Two.", 0.6)], GroundingSettings(over_claims="product"))
    assert '"Two."' in verdict.reason


def test_no_claims_has_no_score():
    verdict = combine([], GroundingSettings())
    assert (verdict.score, verdict.status) == (None, "no_claims")
