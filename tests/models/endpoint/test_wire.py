"""What each kind of server is sent, and what is made of its replies."""

import pytest
from aiohttp import web

from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.messages import Request, choice_schema, object_schema
from tests.mock_endpoint import chat_reply, error

SCHEMA = object_schema(reason={"type": "string"}, verdict=choice_schema("fail", "pass"))
PASS = '{"reason": "Fine.", "verdict": "pass"}'
FAIL = '{"reason": "Poor.", "verdict": "fail"}'


def ask(mock, user="Is it?", logprobs=False, **settings):
    return complete([Request("Judge.", user, SCHEMA, logprobs=logprobs)], mock.settings(**settings), "test")[0]


def test_openai_gets_a_strict_schema_a_token_limit_and_a_temperature(mock):
    reply = ask(mock, max_tokens=99)
    (call,) = mock.calls
    assert call.path == "/v1/chat/completions"
    described = {"name": "reply", "schema": SCHEMA, "strict": True}
    assert call.body["response_format"] == {"type": "json_schema", "json_schema": described}
    assert (SCHEMA["required"], SCHEMA["additionalProperties"]) == (["reason", "verdict"], False)
    assert (call.body["max_tokens"], call.body["temperature"]) == (99, 0)
    assert "logprobs" not in call.body
    assert (reply.status, reply.served_model, reply.fingerprint, reply.notes) == ("ok", "mock-0001", "fp_mock", ())


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_token_usage_is_the_servers_own(mock, api):
    mock.script = lambda call: chat_reply(call, PASS, usage=(71, 13))
    reply = ask(mock, api=api)
    assert (reply.input_tokens, reply.output_tokens, reply.value["verdict"]) == (71, 13, "pass")


def test_anthropic_gets_its_own_form(mock):
    ask(mock, api="anthropic", logprobs=True)
    (call,) = mock.calls
    assert (call.path, call.headers["anthropic-version"]) == ("/v1/messages", "2023-06-01")
    assert call.body == {
        "model": "mock",
        "system": "Judge.",
        "messages": [{"role": "user", "content": "Is it?"}],
        "max_tokens": 2048,
        "temperature": 0,
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    }


@pytest.mark.parametrize(
    ("version", "path", "query"),
    [
        ("2024-10-21", "/openai/deployments/mock/chat/completions", {"api-version": "2024-10-21"}),
        (None, "/openai/v1/chat/completions", {}),
    ],
)
def test_azure_gets_its_own_path(mock, version, path, query):
    assert ask(mock, api="azure", api_version=version, base_url=mock.url.removesuffix("/v1")).ok
    assert (mock.calls[0].path, mock.calls[0].query) == (path, query)


def test_an_address_without_a_path_gets_the_usual_one(mock):
    ask(mock, base_url=mock.url.removesuffix("/v1"))
    assert mock.calls[0].path == "/v1/chat/completions"


@pytest.mark.parametrize(
    ("api", "parameter", "status", "message", "code", "note"),
    [
        ("openai", "temperature", 400, "Only the default (1) is allowed.", "unsupported_value", "no temperature"),
        ("openai", "temperature", 400, "Not for this model.", "unsupported_parameter", "no temperature"),
        ("anthropic", "temperature", 400, "`temperature` is deprecated for this model.", None, "no temperature"),
        ("openai", "logprobs", 403, "You are not allowed to request logprobs from this model", None, "no logprobs"),
        ("openai", "seed", 422, "Unknown name 'seed'", None, "no seed"),
        ("openai", "response_format", 400, "json_schema is not supported", None, "no structured output"),
        ("anthropic", "output_config", 400, "This model does not support output format.", None, "no structured output"),
    ],
)
def test_a_refused_parameter_is_dropped_once_and_recorded(mock, api, parameter, status, message, code, note):
    param = parameter if code else None
    mock.script = lambda call: error(status, message, code=code, param=param) if parameter in call.body else PASS
    replies = [ask(mock, user, logprobs=True, api=api) for user in ("One?", "Two?", "One?")]
    assert [(reply.status, reply.notes) for reply in replies] == [("ok", (note,))] * 3
    assert [parameter in call.body for call in mock.calls] == [True, False, False]
    assert ("top_logprobs" in mock.calls[-1].body) == ("logprobs" in mock.calls[-1].body)
    assert ('"enum"' in mock.calls[-1].system) == (note == "no structured output")


def test_a_reasoning_model_gets_max_completion_tokens(mock):
    refusal = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    mock.script = lambda call: error(400, refusal, param="max_tokens") if "max_tokens" in call.body else None
    assert ask(mock, max_tokens=99).ok
    assert mock.calls[-1].body["max_completion_tokens"] == 99


def test_the_logprob_sentinel_is_no_probability(mock):
    likely = [{"token": "pass", "logprob": -0.1}, {"token": "fail", "logprob": -9999.0}]
    mock.script = lambda call: chat_reply(call, PASS, logprobs=[{"token": "pass", "top_logprobs": likely}])
    assert ask(mock, logprobs=True).last_tokens == (("pass", {"pass": -0.1}),)


@pytest.mark.parametrize(
    ("api", "reply", "status", "said"),
    [
        ("openai", {"text": PASS, "stop": "length", "usage": (9, 2048)}, "truncated", "max_tokens"),
        ("anthropic", {"text": PASS, "stop": "max_tokens", "usage": (9, 2048)}, "truncated", "max_tokens"),
        ("openai", {"text": None, "refusal": "I will not."}, "refused", "I will not."),
        ("anthropic", {"text": PASS, "stop": "refusal"}, "refused", PASS),
        ("openai", {"text": None, "stop": "content_filter"}, "filtered", "content filter"),
    ],
)
def test_the_stop_reason_is_read_before_the_text(mock, api, reply, status, said):
    mock.script = lambda call: chat_reply(call, **reply)
    found = ask(mock, api=api)
    assert (found.status, found.value, mock.requests) == (status, None, 1)
    assert said in found.text


def test_a_reply_cut_short_of_the_limit_is_asked_again(mock):
    mock.script = lambda call: chat_reply(call, PASS[:9], stop="length") if mock.requests == 1 else PASS
    assert ask(mock).ok


@pytest.mark.parametrize(
    "reply",
    [
        {"text": FAIL, "reasoning": PASS},
        {"text": FAIL, "reasoning_content": PASS},
        {"text": f"<think>Perhaps {PASS}, or {{ not</think>\n{FAIL}"},
        {"text": f"Perhaps {PASS}</think>{FAIL}"},
        {"text": FAIL.replace("Poor.", "It says </think> for no reason.")},
    ],
)
def test_thinking_is_not_the_reply(mock, reply):
    mock.script = lambda call: chat_reply(call, **reply)
    found = ask(mock)
    assert (found.value["verdict"], found.notes) == ("fail", ())


@pytest.mark.parametrize("text", [f"<think>{PASS}", f"{PASS}</think>", ""])
def test_thinking_alone_is_unreadable(mock, text):
    mock.script = lambda call: text
    assert ask(mock).status == "unreadable"


@pytest.mark.parametrize("prompt", ["The tide comes in twice a day. " * 800, "潮水每天涨落两次。" * 1200])
def test_a_prompt_that_the_server_cut_silently_fails_its_row(mock, prompt):
    mock.script = lambda call: chat_reply(call, PASS, usage=(4096, 9))
    reply = ask(mock, prompt)
    assert (reply.status, reply.value) == ("too_long", None)
    assert "4096 tokens" in reply.text


def test_a_prompt_with_few_tokens_for_its_length_is_not_taken_for_cut(mock):
    mock.script = lambda call: chat_reply(call, PASS, usage=(420, 9))
    assert ask(mock, ("internationalization" + " " * 40) * 400).ok


@pytest.mark.parametrize("body", ["<html>Sign in</html>", "{}", '{"choices": []}', "[1]", '{"choices": [{"mess'])
def test_a_body_that_is_no_reply_is_retried(mock, body):
    mock.script = lambda call: web.Response(text=body)
    reply = ask(mock, retries=1)
    assert (reply.status, mock.requests) == ("server_error", 2)
    assert body in reply.text


def test_half_a_surrogate_pair_does_no_harm(mock):
    mock.script = lambda call: '{"reason": "a\\ud83d", "verdict": "pass"}'
    assert ask(mock, "cut \ud83d").value["reason"] == "a\ufffd"
