import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from judgelab.core.errors import InputError, RunStopped
from judgelab.models.endpoint.client import ASKS, complete
from judgelab.models.endpoint.embeddings import embed
from judgelab.models.endpoint.messages import Request, choice_schema, object_schema
from judgelab.models.endpoint.settings import EndpointSettings
from tests.mock_endpoint import MockEndpoint, error

SCHEMA = object_schema(verdict=choice_schema("a", "b", "c", "d"))
REQUEST = Request("Judge.", "Which?", SCHEMA)
ROWS = [Request("", f"Row {row}?") for row in range(60)]
SCRIPT = """
import sys
from judgelab.models.endpoint.client import Request, complete
from judgelab.models.endpoint.settings import EndpointSettings
settings = EndpointSettings(model="mock", base_url=sys.argv[1], concurrency=4)
complete([Request("", f"Row {row}?") for row in range(60)], settings, "test")
"""


def start_process(mock, requests):
    process = subprocess.Popen([sys.executable, "-c", SCRIPT, mock.url])
    while mock.requests < requests and process.poll() is None:
        time.sleep(0.005)
    return process


def test_no_endpoint_is_assumed(monkeypatch, mock):
    monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
    with pytest.raises(InputError, match=r"(?s)Set base_url.*Ollama"):
        complete([REQUEST], EndpointSettings(model="mock"), "test")
    with pytest.raises(InputError, match="Set model"):
        complete([REQUEST], mock.settings(model=None), "test")
    assert mock.requests == 0


def test_identical_requests_are_paid_once_and_come_back_the_same(mock, monkeypatch):
    first = complete([REQUEST, REQUEST], mock.settings(), "test")
    monkeypatch.setenv("JUDGELAB_RECOMPUTE", "1")
    other = mock.settings(concurrency=1, timeout=5, retries=0, api_key_env="NOT_SET", price_input=3)
    assert complete([REQUEST, REQUEST], other, "another") == first
    assert mock.requests == 1


@pytest.mark.parametrize(
    ("request_change", "settings_change"),
    [
        ({"trial": 1}, {}),
        ({"seed": 1}, {}),
        ({"system": "Judge well."}, {}),
        ({"schema": object_schema(verdict=choice_schema("d", "c", "b", "a"))}, {}),
        ({"logprobs": True}, {}),
        ({}, {"model": "other"}),
        ({}, {"temperature": 0.5}),
        ({}, {"max_tokens": 500}),
        ({}, {"api": "azure"}),
    ],
)
def test_the_cache_keeps_apart_whatever_could_change_a_reply(mock, request_change, settings_change):
    complete([REQUEST], mock.settings(), "test")
    complete([replace(REQUEST, **request_change)], mock.settings(**settings_change), "test")
    assert mock.requests == 2


def test_the_cache_keeps_servers_apart_but_seeds_follow_the_request_alone(mock):
    trials = [REQUEST, replace(REQUEST, trial=1)]
    with MockEndpoint() as other:
        for server in (mock, other):
            complete(trials, server.settings(concurrency=1), "test")
    seeds = [[call.body["seed"] for call in server.calls] for server in (mock, other)]
    assert seeds[0] == seeds[1] and len(set(seeds[0])) == 2


def test_a_fresh_call_neither_reads_nor_writes_the_cache(mock):
    mock.script = lambda call: f"Reply {mock.requests}."
    texts = [complete(ROWS[:1], mock.settings(), "test", fresh)[0].text for fresh in (False, True, False)]
    assert texts == ["Reply 1.", "Reply 2.", "Reply 1."]


def test_an_unreadable_reply_is_asked_again_a_few_times_and_not_cached(mock):
    mock.script = lambda call: "I am sorry, I cannot help."
    (reply,) = complete([REQUEST], mock.settings(), "test")
    assert (reply.status, reply.value) == ("unreadable", None)
    assert "I am sorry, I cannot help." in reply.text
    assert ["could not be read" in call.system for call in mock.calls] == [False, False] + [True] * (ASKS - 2)
    mock.script = None
    assert complete([REQUEST], mock.settings(), "test")[0].ok


def test_each_request_reads_a_shared_reply_in_its_own_way(mock):
    mock.script = lambda call: "12"
    replies = complete([replace(ROWS[0], read=read) for read in (int, len, None)], mock.settings(), "test")
    assert ([reply.value for reply in replies], mock.requests) == ([12, 2, "12"], 1)


def test_a_cached_reply_that_no_longer_reads_is_asked_again(mock):
    mock.script = lambda call: "twelve" if mock.requests == 1 else "12"
    complete(ROWS[:1], mock.settings(), "test")
    assert complete([replace(ROWS[0], read=int)], mock.settings(), "test")[0].value == 12


def test_after_kill_only_the_calls_in_flight_are_repeated(mock):
    mock.latency = 0.02
    with start_process(mock, requests=30) as process:
        process.kill()
    assert all(reply.ok for reply in complete(ROWS, mock.settings(), "test"))
    assert 60 <= mock.requests <= 60 + 4


def test_two_processes_at_once_pay_once(mock):
    mock.latency = 0.02
    with start_process(mock, requests=1) as process:
        replies = complete([*ROWS[:40], REQUEST], mock.settings(), "test")
    assert process.returncode == 0 and all(reply.ok for reply in replies)
    assert mock.requests == 61


def test_concurrency_is_used_and_never_exceeded(mock):
    mock.latency = 0.1
    complete(ROWS[:20], mock.settings(concurrency=5), "test")
    assert mock.most_in_flight == 5


def test_embeddings_are_unit_vectors_in_order_batched_and_cached_by_text(mock):
    texts = [f"harbour {number}" for number in range(40)]
    vectors = embed([*texts, texts[0], ""], mock.settings())
    assert sorted(len(call.body["input"]) for call in mock.calls) == [9, 32]
    assert np.linalg.norm(vectors[:-1], axis=1) == pytest.approx(1) and not vectors[-1].any()
    assert (vectors[0] @ vectors[40], vectors[0] @ vectors[1]) == pytest.approx((1, 0.5))
    again = embed(["river", texts[7]], mock.settings())
    assert mock.calls[-1].body["input"] == ["river"] and (again[1] == vectors[7]).all()
    assert (embed([texts[7]], mock.settings(model="alone"))[0] == vectors[7]).all()


def test_embeddings_that_fail_stop_the_run(mock):
    mock.script = lambda call: error(400, "Over the maximum context length.")
    with pytest.raises(RunStopped, match="could not embed"):
        embed(["text"], mock.settings())
    with pytest.raises(InputError, match="no embeddings"):
        embed(["text"], mock.settings(api="anthropic"))
