import pytest

from judgelab.graders.base import Part
from judgelab.graders.grounding.factuality import f1_at_k, supported_share

SUPPORTED, UNSUPPORTED = Part("a", 0.9), Part("b", 0.1)


def test_supported_share():
    assert supported_share([SUPPORTED, UNSUPPORTED]) == 0.5
    assert supported_share([SUPPORTED, UNSUPPORTED], weights=[3, 1]) == 0.75
    assert supported_share([]) is None


def test_f1_at_k():
    assert f1_at_k([SUPPORTED], 10) == pytest.approx(0.182, abs=5e-4)
    assert f1_at_k([SUPPORTED] * 3 + [UNSUPPORTED], 2) == pytest.approx(6 / 7)
    assert f1_at_k([UNSUPPORTED], 10) == 0
