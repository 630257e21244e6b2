import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from judgelab.core.errors import InputError
from judgelab.graders.base import Record
from judgelab.graders.custom import grade_by_custom
from judgelab.graders.judge import judge_records
from judgelab.graders.settings import CustomJudgeSettings, JudgeSettings
from judgelab.models.endpoint.spend import Meter, metering
from judgelab.tables import batches
from judgelab.tables.records import read_records

RECORD = Record("Where?", "Oslo.", ("It is in Oslo.",), ("Oslo",), ("user: Hello",))
SENT = {"question": "Where?", "answer": "Oslo.", "contexts": ["It is in Oslo."], "references": ["Oslo"]}


@pytest.fixture
def function(tmp_path):
    def write(result, **settings):
        header = "import os, numpy\nfrom types import SimpleNamespace\n"
        (tmp_path / "mine.py").write_text(f"{header}def judge(record, metric):\n    return {result}\n")
        return CustomJudgeSettings(target=f"{tmp_path / 'mine.py'}:judge", **settings)

    return write


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            served.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            status = served.statuses.pop() if served.statuses else 200
            self.send_response(status)
            self.end_headers()
            reply = {"score": 0.25, "reason": "Weak.", "model": "v2"} if status == 200 else self.headers["X-Pass"]
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.bodies, served.statuses, served.url = [], [], f"http://127.0.0.1:{served.server_port}/judge"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def grade(settings, *options):
    return grade_by_custom("groundedness", [RECORD], settings, *options)[0]


@pytest.mark.parametrize(
    ("result", "score", "status", "reason"),
    [
        ("0.75", 0.75, "ok", ""),
        ("numpy.float32(0.5)", 0.5, "ok", ""),
        ("record['references'][0] in record['answer']", 1, "ok", ""),
        ("' FAIL. '", 0, "ok", ""),
        ("(0, metric)", 0, "ok", "groundedness"),
        ("{'label': 'yes', 'reason': record['history'][0]}", 1, "ok", "user: Hello"),
        ("SimpleNamespace(score=0.0, reason='No.')", 0, "ok", "No."),
        ("{'score': None, 'reason': 'Unsure.'}", None, "unknown", "Unsure."),
        ("4", None, "unreadable", "judge.custom.scale"),
        ("float('nan')", None, "unreadable", "nan"),
        ("{'points': 1}", None, "unreadable", "points"),
        ("1 / 0", None, "server_error", "ZeroDivisionError"),
    ],
)
def test_what_a_function_may_return(function, result, score, status, reason):
    verdict = grade(function(result))
    assert (verdict.score, verdict.status) == (score, status)
    assert reason in verdict.reason


@pytest.mark.parametrize(("result", "score"), [("4", 0.75), ("'1'", 0), ("True", 1)])
def test_a_scale(function, result, score):
    assert grade(function(result, scale=(1, 5))).score == score


def test_a_function_is_cached_until_its_file_or_the_repeat_changes(function):
    settings = function("numpy.random.default_rng().random()")
    assert grade(settings) == grade(settings) != grade(settings, 1)
    assert grade(function("1")).score == 1


def test_an_endpoint_is_cached_only_under_a_version(server):
    plain, versioned = CustomJudgeSettings(target=server.url), CustomJudgeSettings(target=server.url, version="7")
    for options, calls in [((plain,), 2), ((plain, 0, "run 1"), 3), ((plain, 0, "run 2"), 4), ((versioned,), 5)]:
        first, second = grade(*options), grade(*options)
        assert (first.score, first.reason, first.method, len(server.bodies)) == (0.25, "Weak.", "custom v2", calls)
        assert first == second
    assert server.bodies[0] == {**SENT, "history": ["user: Hello"], "metric": "groundedness"}


def test_an_endpoint_is_retried_and_its_errors_hide_the_header(server, monkeypatch):
    settings = CustomJudgeSettings(target=server.url, headers_env={"X-Pass": "MINE"})
    with pytest.raises(InputError, match=r"judge\.custom\.headers_env"):
        grade(settings)
    monkeypatch.setenv("MINE", "open-sesame")
    server.statuses += [400, 200, 503]
    assert grade(settings).score == 0.25
    assert grade(settings).reason == 'HTTP 400: "[hidden]"'


def test_a_dry_run_counts_and_sends_nothing(server):
    with metering(Meter(dry_run=True)) as meter:
        assert grade(CustomJudgeSettings(target=server.url)).status == "dry_run"
    assert (meter.by_label["custom judge"].paid_calls, server.bodies) == (1, [])


def test_an_endpoint_with_no_version_sees_a_record_once_in_a_run_of_many_batches(server, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 1)
    records = read_records(pl.DataFrame({"question": ["Where?"] * 3, "answer": ["Oslo."] * 3, "error": None}))
    judge = JudgeSettings(backend="custom", metrics=["answer_relevance"], custom={"target": server.url})
    for runs in (1, 2):
        assert judge_records(records, {"mine": judge}).scores.collect()["score"].sum() == 0.75
        assert len(server.bodies) == runs
