import pytest

from judgelab.models.endpoint import client, retry
from tests.mock_endpoint import MockEndpoint


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.002)
    client.REFUSED_PARAMETERS.clear()
    with MockEndpoint() as server:
        yield server
