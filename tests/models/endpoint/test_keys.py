import logging

import pytest

from judgelab.core.errors import InputError, RunStopped
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.connection import api_key
from judgelab.models.endpoint.messages import Request
from judgelab.models.endpoint.settings import EndpointSettings
from tests.mock_endpoint import MockEndpoint, error

KEY = "sk-made/up-0123456789abcdef"


def ask(mock, **settings):
    return complete([Request("", "Who?")], mock.settings(**settings), "test")[0]


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, f"ambient-{name}")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "ambient-azure")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "Authorization: Bearer ambient\nX-Token: ambient")


@pytest.mark.parametrize(
    ("api", "header", "value"),
    [("openai", "authorization", f"Bearer {KEY}"), ("azure", "api-key", KEY), ("anthropic", "x-api-key", KEY)],
)
def test_only_the_named_key_is_sent(mock, api, header, value):
    ask(mock, api=api)
    ask(mock, api=api, api_key_env="MY_KEY", model="other")
    without, named = (call.headers for call in mock.calls)
    assert "ambient" not in str([without, named])
    assert (set(named) - set(without), named[header]) == ({header}, value)


@pytest.mark.parametrize(
    ("address", "key"),
    [
        ("https://api.openai.com/v1", "ambient-OPENAI_API_KEY"),
        ("https://api.anthropic.com", "ambient-ANTHROPIC_API_KEY"),
        ("https://mine.openai.azure.com", "ambient-azure"),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com.example.invalid/v1", ""),
        ("https://example.invalid/api.openai.com", ""),
    ],
)
def test_a_providers_key_is_chosen_for_that_provider_alone(address, key):
    assert api_key(EndpointSettings(base_url=address)) == key


@pytest.mark.parametrize("value", ["", "first-half\nsecond-half"])
def test_a_missing_or_broken_key_names_its_variable(mock, monkeypatch, value):
    monkeypatch.setenv("MY_KEY", value)
    with pytest.raises(InputError, match="MY_KEY") as caught:
        ask(mock, api_key_env="MY_KEY")
    assert "half" not in str(caught.value)


@pytest.mark.parametrize("echo", [KEY, f"Bearer {KEY}.", "sk-made*********cdef", "x" * 490 + KEY])
def test_a_key_in_an_error_is_removed(mock, echo):
    mock.script = lambda call: error(401, f"{echo} is wrong")
    with pytest.raises(RunStopped, match=r"\[key\]") as caught:
        ask(mock, api_key_env="MY_KEY")
    assert "made" not in str(caught.value) and caught.value.__cause__ is None


def test_a_key_reaches_no_reply_log_or_file(mock, cache, caplog):
    caplog.set_level(logging.DEBUG)
    mock.script = lambda call: error(400, f"Bad: {KEY}") if mock.requests == 1 else f"You sent {KEY}"
    texts = [ask(mock, api_key_env="MY_KEY").text for _ in range(2)]
    assert texts == ["HTTP 400: Bad: [key]", "You sent [key]"]
    assert KEY not in caplog.text
    assert not any(KEY.encode() in path.read_bytes() for path in cache.rglob("*") if path.is_file())


def test_text_for_this_machine_goes_through_no_proxy(mock, monkeypatch):
    with MockEndpoint() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert ask(mock).ok and ask(mock, api="anthropic").ok
    assert (proxy.requests, mock.requests) == (0, 2)
