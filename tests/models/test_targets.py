"""Budgets, time-outs and Ctrl-C, for each kind of application and judge."""

import signal
import subprocess
import time
from pathlib import Path

import polars as pl
import pytest
from aiohttp import web

from tests.mock_endpoint import MockEndpoint
from tests.studies import LOGS, environment, judgelab, write_files, write_lines

CODE = """
import asyncio, socket, threading, time

def count(*_):
    with open("calls.txt", "a") as log:
        log.write("x")
    return "Oslo"

def fails(*_):
    raise ConnectionError(count())

def grade(*_):
    return count() and 1

async def pick(*_):
    return count() and "a"

def plain(question):
    if "2" in str(question):
        count()
        ends = socket.socketpair()
        ends[0].recv(1)
    return "Oslo"

async def blocking(question):
    return plain(question)

async def cancelled(question):
    if "2" in question:
        raise asyncio.CancelledError
    return "Oslo"

async def threaded(question):
    return await asyncio.to_thread(plain, question)
"""
RUN = ["run", "--out", "out", "questions.file=q.jsonl", "judge=lexical", "judge.metrics=[correctness]"]
SCORE = ["score", LOGS, "judge.metrics=[correctness]"]


@pytest.fixture(autouse=True)
def files(here):
    write_files({"mine.py": CODE, "calls.txt": "", "conf/rubrics/own.yaml": "checks: [function: mine.py:plain]"})
    write_lines("q.jsonl", [{"question": f"Where is {n}?", "reference": "Oslo"} for n in range(8)])


def calls():
    return len(Path("calls.txt").read_text())


def started(*arguments):
    return subprocess.Popen(["judgelab", *map(str, arguments)], env=environment(), stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    "command",
    [
        [*RUN, "app.target=mine.py:count", "app.concurrency=8"],
        [*RUN, "app.target=mine.py:fails"],
        [*RUN, "app.target=URL"],
        [*SCORE, "judge.backend=custom", "judge.custom.target=mine.py:grade"],
        [*SCORE, "judge.backend=custom", "judge.custom.target=URL"],
        [*SCORE, "judge=lexical", "arena.pairs=all", "arena.judge.target=mine.py:pick"],
        ["probe", LOGS, "--judge", "mine.py:grade"],
    ],
)
def test_a_budget_of_calls_holds(command):
    with MockEndpoint(latency=0.02, script=lambda _: web.json_response({"answer": "Oslo", "score": 1})) as mock:
        done = judgelab(*(str(word).replace("URL", mock.url) for word in command), "budget.calls=3")
    assert (done.status, calls() + mock.requests, "budget of 3 calls" in done.err) == (3, 3, True)


def test_an_application_that_cancels_itself_fails_only_that_row():
    assert judgelab(*RUN, "app.target=mine.py:cancelled", "metrics.max_unscored=1").status == 0
    assert pl.read_parquet("out/records.parquet")["answer"].null_count() == 1


def test_a_row_that_hangs_times_out_and_the_process_ends():
    kinds = ("plain", "blocking", "threaded")
    variants = [f"variants.{kind}.app.target=mine.py:{kind}" for kind in kinds]
    run = started(*RUN, *variants, "app.timeout=0.5", "app.retries=0", "metrics.max_unscored=1", "metrics.split=all")
    assert run.wait(60) == 0, run.communicate()
    failed = pl.read_parquet("out/records.parquet").filter(pl.col("status") != "ok")
    assert failed["system", "question", "status"].rows() == [(kind, "Where is 2?", "timeout") for kind in kinds]


@pytest.mark.parametrize(
    "settings",
    [["app.target=mine.py:plain"], ["app.target=mine.py:threaded"], ["app.target=mine.py:str", "judge.metrics=[own]"]],
)
def test_ctrl_c_ends_a_call_that_hangs(settings):
    write_files({"mine.py": CODE + "\nstr = str\n"})
    run = started(*RUN, *settings)
    while not calls() and run.poll() is None:
        time.sleep(0.02)
    time.sleep(0.1)
    run.send_signal(signal.SIGINT)
    message = run.communicate(timeout=30)[1]
    assert (run.returncode, "Stopped: interrupted" in message, "Traceback" in message) == (3, True, False)
