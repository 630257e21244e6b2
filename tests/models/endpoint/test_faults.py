"""The three kinds of error: retry, fail the row, stop the run."""

import time
from email.utils import formatdate

import pytest

from judgelab.core.errors import RunStopped
from judgelab.core.statuses import TRANSIENT
from judgelab.models import calls
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.messages import Request
from judgelab.models.endpoint.retry import Retry, http_failure
from tests.mock_endpoint import RESET, MockEndpoint, error


def ask(mock, count=1, **settings):
    return complete([Request("", f"Row {row}?") for row in range(count)], mock.settings(**settings), "test")


@pytest.mark.parametrize("code", [408, 409, 429, 500, 502, 503, 529, RESET])
def test_a_transient_error_is_retried(mock, code):
    mock.script = lambda call: "Yes." if mock.requests > 2 else RESET if code is RESET else error(code, "Later.")
    assert (ask(mock)[0].text, mock.requests) == ("Yes.", 3)


@pytest.mark.parametrize(("code", "status"), [(429, "rate_limited"), (500, "server_error"), (408, "timeout")])
def test_a_fault_that_stays_fails_the_row_and_is_tried_by_a_rerun(mock, code, status):
    mock.script = lambda call: error(code, "Not today.")
    (reply,) = ask(mock, retries=2)
    assert (reply.status, reply.text, reply.value, mock.requests) == (status, f"HTTP {code}: Not today.", None, 3)
    assert status in TRANSIENT
    mock.script = None
    assert ask(mock)[0].ok


def test_a_slow_reply_times_out(mock):
    mock.latency = 5
    assert ask(mock, timeout=0.05, retries=1)[0].status == "timeout"


@pytest.mark.parametrize(("code", "advice", "requests"), [(500, "false", 1), (400, "true", 3)])
def test_the_server_may_say_whether_to_retry(mock, code, advice, requests):
    mock.script = lambda call: error(code, "No.", headers={"X-Should-Retry": advice})
    assert (ask(mock, retries=2)[0].ok, mock.requests) == (False, requests)


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, 1.5),
        ({"retry-after": "9"}, 9),
        ({"retry-after": "-1"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
        ({}, None),
    ],
)
def test_the_wait_that_the_server_asks_for(headers, wait):
    assert http_failure(429, headers, "").wait == wait


def test_a_wait_may_be_a_date():
    assert 20 < http_failure(503, {"retry-after": formatdate(time.time() + 30, usegmt=True)}, "").wait <= 30


def test_the_wait_is_kept(mock):
    times = []
    mock.script = lambda call: times.append(time.monotonic()) or error(429, "", {"Retry-After-Ms": "200"})
    ask(mock, retries=1)
    assert times[1] - times[0] >= 0.2


def test_otherwise_waits_double_with_jitter_up_to_a_cap():
    pauses = {attempt: {Retry("", "").pause(attempt) for _ in range(20)} for attempt in (0, 3, 5000)}
    for attempt, longest in ((0, 0.25), (3, 2), (5000, 20)):
        assert longest / 2 <= min(pauses[attempt]) < max(pauses[attempt]) <= longest


@pytest.mark.parametrize(
    ("code", "message", "fields", "status"),
    [
        (400, "Too many tokens.", {"code": "context_length_exceeded"}, "too_long"),
        (400, "Too many tokens.", {"type": "exceed_context_size_error"}, "too_long"),
        (400, "prompt is too long: 250000 tokens", {}, "too_long"),
        (400, "'max_completion_tokens' is too large: the maximum context length is only 4096", {}, "too_long"),
        (400, "It was filtered.", {"code": "content_filter"}, "filtered"),
        (400, "Something else.", {}, "rejected"),
    ],
)
def test_a_row_that_cannot_succeed_fails_alone_and_at_once(mock, code, message, fields, status):
    mock.script = lambda call: error(code, message, **fields) if call.user == "Row 1?" else None
    replies = ask(mock, 3)
    assert ([reply.status for reply in replies], mock.requests) == (["ok", status, "ok"], 3)
    assert message in replies[1].text
    assert (status in TRANSIENT) == (status != "filtered")  # the next run asks again, in case the server has changed


@pytest.mark.parametrize(
    ("code", "message", "fields", "advice"),
    [
        (401, "Bad key.", {}, "api_key_env"),
        (403, "No access.", {}, "api_key_env"),
        (404, "model 'mock' not found", {}, "check model"),
        (400, "No.", {"code": "model_not_found"}, "check model"),
        (429, "Pay up.", {"type": "insufficient_quota"}, "no quota"),
        (429, "Pay up.", {"details": {"error_code": "enforced_spend_limit_reached"}}, "no quota"),
        (429, "Tomorrow.", {"headers": {"retry-after": "86400"}}, "86400 s"),
    ],
)
def test_what_no_row_can_survive_stops_the_run(mock, code, message, fields, advice):
    mock.script = lambda call: error(code, message, **fields)
    with pytest.raises(RunStopped, match=advice):
        ask(mock, 100, concurrency=4)
    assert mock.requests <= 4


def test_a_redirect_is_not_followed(mock):
    with MockEndpoint() as other:
        mock.script = lambda call: error(307, "Moved.", {"location": f"{other.url}/chat/completions"})
        with pytest.raises(RunStopped, match="base_url"):
            ask(mock)
    assert other.requests == 0


def test_a_server_that_is_not_there_stops_the_run(mock):
    with MockEndpoint() as gone:
        pass
    with pytest.raises(RunStopped, match=r"is not answering.*Cannot connect"):
        ask(gone, 1000)


@pytest.mark.parametrize("concurrency", [1, 16])
@pytest.mark.parametrize("answers", [0, 20])
def test_a_server_that_only_fails_stops_the_run(mock, monkeypatch, concurrency, answers):
    monkeypatch.setattr(calls, "PATIENCE_AT_FIRST", 0.05)
    monkeypatch.setattr(calls, "PATIENCE", 0.05)
    mock.script = lambda call: error(500, "Down.") if mock.requests > answers else None
    with pytest.raises(RunStopped, match="is not answering: HTTP 500"):
        ask(mock, 2000, concurrency=concurrency)
    assert mock.requests < 1000


def test_a_rerun_of_a_few_rows_that_always_fail_is_not_a_dead_server(mock, monkeypatch):
    bad = {f"Row {row}?" for row in range(0, 120, 20)}
    mock.script = lambda call: error(500, "Not this one.") if call.user in bad else None
    ask(mock, 120, retries=2)
    monkeypatch.setattr(calls, "PATIENCE_AT_FIRST", 0)
    assert sum(not reply.ok for reply in ask(mock, 120, retries=2)) == 6
