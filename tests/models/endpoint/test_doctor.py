import pytest

from judgelab.models.endpoint.client import ChatModel
from judgelab.models.endpoint.doctor import check_endpoint
from tests.mock_endpoint import MockEndpoint, chat_reply, error


def failed(mock):
    return [check for check, ok, _ in check_endpoint(mock.settings()) if not ok]


def test_a_sound_endpoint_passes_and_is_really_asked_each_time(mock):
    assert len(check_endpoint(mock.settings())) == 7
    assert (failed(mock), mock.requests) == ([], 6)


@pytest.mark.parametrize(
    ("script", "checks"),
    [
        (lambda call: error(401, "Bad key."), ["auth"]),
        (lambda call: error(404, "No such model."), ["model"]),
        (lambda call: error(500, "Down."), ["model"]),
        (lambda call: "Yellow.", ["JSON schema", "logprobs"]),
        (lambda call: error(400, "Unsupported: temperature") if "temperature" in call.body else None, ["temperature"]),
        (
            lambda call: chat_reply(call, "A", usage=(4096, 1)) if len(call.user) > 999 else None,
            ["no silent truncation"],
        ),
        (lambda call: error(400, "Over the context size.") if len(call.user) > 999 else None, []),
    ],
)
def test_each_fault_fails_its_own_check(mock, script, checks):
    mock.script = script
    assert failed(mock) == checks


def test_a_server_that_is_not_there(mock):
    with MockEndpoint() as gone:
        pass
    assert failed(gone) == ["reachable"]


def test_it_does_not_wait_for_a_run_that_is_calling_the_same_model(mock, monkeypatch):
    monkeypatch.setattr(ChatModel, "exclusive", lambda _: pytest.fail("It took the lock."))
    assert failed(mock) == []
