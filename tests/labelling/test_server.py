import http.client
import json
import threading

import pytest

from judgelab.core.errors import InputError
from judgelab.labelling.criteria import criterion_of
from judgelab.labelling.server import LabelServer
from judgelab.labelling.sources import find_table, open_task
from judgelab.labelling.store import read_labels


@pytest.fixture
def server(records, tmp_path):
    task = open_task(criterion_of("correctness"), *find_table(records, "records"))
    with LabelServer(task, tmp_path / "labels.jsonl", 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def ask(server, path, body=None, headers=(), method=None):
    connection = http.client.HTTPConnection(*server.server_address)
    headers = {"Content-Type": "application/json", **dict(headers)}
    connection.request(method or ("POST" if body else "GET"), path, body and json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.headers


def label(server, **fields):
    return {"item": server.queue[0], "annotator": "Ann", "value": 1, "time": "2026-05-01T10:00:00Z", **fields}


def test_it_listens_on_loopback_with_a_strict_policy(server):
    assert server.server_address[0] == "127.0.0.1"
    assert "default-src 'none'" in ask(server, "/")[2]["Content-Security-Policy"]
    status, _, headers = ask(server, "/api/label", method="OPTIONS")
    assert status >= 400
    assert "Access-Control-Allow-Origin" not in headers


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_can_neither_read_nor_write(server, headers):
    assert ask(server, "/api/session", headers=headers)[0] == 403
    assert ask(server, "/api/label", label(server), headers)[0] == 403
    assert not server.labels.exists()


@pytest.mark.parametrize("fields", [{"value": 2}, {"annotator": " "}, {"item": "gone"}, {"time": None}])
def test_a_bad_label_is_refused(server, fields):
    assert ask(server, "/api/label", label(server, **fields))[0] in (400, 409)
    assert ask(server, "/api/label", label(server), {"Content-Type": "text/plain"})[0] == 400
    assert not server.labels.exists()


def test_no_verdict_system_or_colleagues_label_is_sent(server):
    ask(server, "/api/label", label(server, reason="private thought"))
    paths = ["/api/session?annotator=bo", *(f"/api/item?id={key}" for key in server.queue)]
    sent = "".join(ask(server, path)[1] for path in paths)
    assert "Bo built mill 3." in sent
    assert not any(hidden in sent for hidden in ("secret", "9731", "0269", "private thought"))
    assert "private thought" in ask(server, "/api/session?annotator=+ANN")[1]


def test_an_error_comes_with_its_cause(server):
    assert [ask(server, path)[0] for path in ("/nothing", "/api/item?id=gone")] == [404, 409]
    server.labels.write_text("<<<<<<< HEAD\n")
    status, body, _ = ask(server, "/api/session?annotator=ann")
    assert (status, "line 1" in json.loads(body)["error"]) == (500, True)


def test_a_late_arrival_does_not_undo_a_change(server):
    ask(server, "/api/label", label(server, value=0, time="2026-05-01T10:00:05Z"))
    ask(server, "/api/label", label(server, value=1))
    assert read_labels(server.labels)["value"].to_list() == [0]


def test_a_port_in_use_is_a_clear_error(server):
    with pytest.raises(InputError, match="--port"):
        LabelServer(server.task, server.labels, server.server_port)
