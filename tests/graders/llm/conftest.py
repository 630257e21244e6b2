import pytest

from judgelab.graders.llm.settings import LlmJudgeSettings
from tests.llama_server import llama_url  # noqa: F401
from tests.mock_endpoint import MockEndpoint


@pytest.fixture
def mock():
    with MockEndpoint() as server:
        yield server


@pytest.fixture
def settings(mock):
    return mock.settings(LlmJudgeSettings)
