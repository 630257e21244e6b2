"""Credentials stay with their address, and out of every output."""

import json
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest
from aiohttp import web

from judgelab.core.errors import InputError
from judgelab.core.redaction import reply_cleaner
from judgelab.pipeline.config import read_params
from tests.mock_endpoint import MockEndpoint
from tests.studies import LOGS, config, judgelab, write_files, write_lines

TOKEN = "tok/en+0123456789"


def echo(call):
    """A model as usual, and an application or judge that says back what it was sent."""
    if "messages" in call.body:
        return None
    said = f"You sent {call.headers.get('authorization')}, or {quote(call.headers.get('authorization', ''), '')}."
    return web.json_response({"answer": said, "contexts": [{"text": said, "doc_id": said}], "score": 1, "reason": said})


@pytest.fixture
def servers(here, monkeypatch):
    monkeypatch.setenv("FIRST", TOKEN)
    monkeypatch.setenv("SECOND", "second-0123456789")
    write_lines("q.jsonl", [{"question": "Where?", "reference": "Oslo"}])
    with MockEndpoint(script=echo) as first, MockEndpoint(script=echo) as second:
        yield first, second


def sent(server):
    return {call.headers.get("authorization", "").removeprefix("Bearer ") for call in server.calls}


def study(first, **more):
    llm = {"backend": "llm", "model": "mock", "base_url": first.url, "api_key_env": "FIRST"}
    app = {"target": first.url, "headers_env": {"Authorization": "FIRST"}}
    values = {"questions": {"file": "q.jsonl"}, "app": app, "judge": llm | {"metrics": ["correctness"]}}
    write_files({"params.yaml": json.dumps(values | more)})


@pytest.mark.parametrize(
    "overrides",
    [
        "judge.base_url=URL",
        "app.target=URL",
        "variants.a.seed=0 variants.b.app.target=URL variants.c.judge.base_url=URL",
        "judge.jury=[{model:a},{model:b,base_url:'URL'}]",
        "-m app.target=OWN,URL",
        "-m judge.base_url=URL,OWN",
    ],
)
def test_another_address_inherits_no_credential(servers, overrides):
    first, second = servers
    study(first)
    overrides = overrides.replace("URL", second.url).replace("OWN", first.url).split()
    assert judgelab("run", *overrides, "--adopt").status == judgelab("run").status == 0
    assert (sent(first), sent(second)) == ({TOKEN}, {""})


def test_a_variants_own_key_does_not_follow_the_command_line(servers):
    first, second = servers
    study(first, variants={"a": {"judge.api_key_env": "SECOND"}})
    assert judgelab("run", f"judge.base_url={second.url}").status == 0
    assert sent(second) == {""}


@pytest.mark.parametrize("sweep", [[], ["-m"]])
def test_a_credential_that_is_named_with_the_new_address_goes_there(servers, sweep):
    first, second = servers
    study(first)
    target = f"{second.url},{second.url}/b" if sweep else second.url
    overrides = [f"app.target={target}", "app.headers_env.X-Key=SECOND", f"judge.base_url={second.url}"]
    assert judgelab("run", *sweep, *overrides, "judge.api_key_env=FIRST", "--adopt").status == 0
    assert {("messages" in call.body, *map(call.headers.get, ("authorization", "x-key"))) for call in second.calls} == {
        (True, f"Bearer {TOKEN}", None),
        (False, None, "second-0123456789"),
    }
    assert all(variant.app.headers_env == {"X-Key": "SECOND"} for variant in read_params().each_variant().values())


def test_adopting_another_address_leaves_a_sound_params_file(servers):
    first, second = servers
    settings = ["judge=lexical", "app.headers_env.Authorization=FIRST"]
    assert judgelab("init", ".", "--app", first.url, "--questions", "q.jsonl", *settings).status == 0
    assert judgelab("run", f"app.target={second.url}", "--adopt").status == 0
    assert (read_params().app.target, read_params().app.headers_env) == (second.url, {})


def test_another_path_on_one_server_keeps_it():
    app = {"target": "https://bot.example/v1", "headers_env": {"X-Key": "FIRST"}}
    targets = {"same": "https://BOT.example:443/v2", "plain": "http://bot.example/v1"}
    variants = config(app=app, variants={name: {"app.target": url} for name, url in targets.items()}).each_variant()
    assert (variants["same"].app.headers_env, variants["plain"].app.headers_env) == ({"X-Key": "FIRST"}, {})


def test_a_key_with_no_address_cannot_go_to_two(servers):
    first, second = servers
    jury = [{"base_url": server.url} for server in servers]
    judge = {"backend": "llm", "model": "mock", "api_key_env": "FIRST"}
    with pytest.raises(InputError, match="no address"):
        config(judge=judge | {"jury": jury}).resolved_variants()
    study(first, judge=judge)
    assert "no address" in judgelab("run", "-m", f"judge.base_url={first.url},{second.url}").err
    assert second.requests == 0


@pytest.mark.parametrize(("section", "options"), [("judge.custom", []), ("arena.judge", ["--pairs"])])
def test_probe_sends_no_header_to_another_judge(servers, section, options):
    first, second = servers
    settings = [f"{section}.target={first.url}", f"{section}.headers_env.Authorization=FIRST", f"{section}.retries=0"]
    backend = "judge.backend=" + ("lexical" if options else "custom")
    judgelab("probe", LOGS, *options, backend, *settings, "--judge", second.url, "--limit", 2)
    assert sent(second) == {""}


def test_an_echoed_credential_reaches_no_file(servers, cache, monkeypatch):
    monkeypatch.setenv("FIRST", f"Bearer {TOKEN}")
    monkeypatch.setenv("VENDOR_API_KEY", f"vendor-{TOKEN}")
    code = "import os\ndef say(*_):\n    return os.environ['VENDOR_API_KEY']\ndef check(record):\n    return 1, say()"
    write_files({"mine.py": code, "conf/rubrics/own.yaml": "checks: [function: mine.py:check]"})
    custom = {"target": servers[0].url, "headers_env": {"Authorization": "FIRST"}}
    judge = {"backend": "custom", "custom": custom, "metrics": ["groundedness", "own"]}
    study(servers[0], judge=judge, variants={"url": {}, "function": {"app.target": "mine.py:say"}})
    done = judgelab("run")
    assert "You sent Bearer [hidden]" in Path("reports/index.html").read_text()
    for file in filter(Path.is_file, [*Path().rglob("*"), *cache.rglob("*")]):
        content = str(pl.read_parquet(file).rows()).encode() if file.suffix == ".parquet" else file.read_bytes()
        assert b"0123456789" not in content + done.err.encode(), file


@pytest.mark.parametrize(
    ("header", "value", "reply", "expected"),
    [
        ("X-Api-Key", "swordfish", "It is swordfish.", "It is [hidden]."),
        ("Cookie", "id=s3cr3t; theme=on", "id s3cr3t is on", "id [hidden] is on"),
        ("X-Env", "production", "Deploy to production.", "Deploy to production."),
        ("X-Version", "2024-10-21", "Due 2024-10-21.", "Due 2024-10-21."),
    ],
)
def test_a_header_that_is_no_secret_leaves_the_answer_whole(monkeypatch, header, value, reply, expected):
    monkeypatch.setenv("MINE", value)
    assert reply_cleaner({header: "MINE"})({"answer": [reply]}) == {"answer": [expected]}
