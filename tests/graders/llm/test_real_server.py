"""The judge through llama.cpp. The model is far too small to judge well, so these test the wire alone."""

import pytest

from judgelab.graders.base import Record
from judgelab.graders.llm.pointwise import grade_by_rubric
from judgelab.graders.llm.rubric import Rubric
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.metrics.context_relevance import by_llm
from judgelab.graders.metrics.groundedness import groundedness
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.doctor import check_endpoint
from judgelab.models.endpoint.messages import Request
from tests.llama_server import MODEL

RECORD = Record("What is the capital of France?", "Paris is the capital.", ("The capital of France is Paris.",))


@pytest.fixture
def settings(llama_url):
    return LlmJudgeSettings(model=MODEL, base_url=llama_url, concurrency=2, max_tokens=300, timeout=300)


def test_the_doctor_finds_nothing_wrong(settings):
    assert [check for check in check_endpoint(settings) if not check.ok] == []


@pytest.mark.parametrize("grade", [by_llm, groundedness])
def test_the_server_follows_the_schema(settings, grade):
    (verdict,) = grade([RECORD], settings)
    assert verdict.status in ("ok", "unknown"), verdict.reason
    assert (verdict.method, verdict.notes) == (f"llm {MODEL}", ())


def test_real_probabilities_weight_a_score(settings):
    rubric = Rubric(name="true", version="1", criterion="The answer is true.", weighted=True)
    (verdict,) = grade_by_rubric([RECORD], rubric, settings)
    assert verdict.notes[-1] == "weighted", verdict
    assert 0 < verdict.score <= 1


def test_real_limits_fail_their_rows(settings):
    requests = [Request("", "Tell me a long story."), Request("", "word " * 3000)]
    replies = complete(requests, settings.model_copy(update={"max_tokens": 3}), "test")
    assert [reply.status for reply in replies] == ["truncated", "too_long"]
