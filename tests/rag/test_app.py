"""The user's own application."""

from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from aiohttp import web

from judgelab.core.errors import InputError, RunStopped
from judgelab.rag.app import AppFields, read_app_reply
from tests.mock_endpoint import MockEndpoint, error
from tests.studies import estimates, judgelab, run, shell, write_inputs

APP = """
from pathlib import Path

def answer(question):
    with open("asked.txt", "a") as log:
        log.write(question + "\\n")
    if "Norvik" in question and Path("crash").exists():
        import os; os._exit(9)
    return {"answer": "The Tarn.", "contexts": [{"text": "Eskholm lies on the river Tarn.", "doc_id": "eskholm.md"}]}
"""


@pytest.fixture
def study(here):
    write_inputs()
    Path("bot.py").write_text(APP)
    return {"questions.file": "questions.jsonl", "app.target": "bot.py:answer", "judge.backend": "lexical"}


def asked():
    return len(Path("asked.txt").read_text().splitlines())


def command(values):
    return "judgelab run --out out " + " ".join(f"{key}={value}" for key, value in values.items())


def test_a_function_is_called_afresh_by_every_dvc_run_and_recall_works(study):
    judgelab("init", ".", "--app", "bot.py:answer", "--questions", "questions.jsonl", "judge=lexical")
    for calls, stage in ((4, "generate"), (8, "report")):
        shell(f"dvc repro {stage}")
        assert asked() == calls
    assert estimates({"summary": pl.read_parquet("data/summary.parquet")}, "recall") == {"app": pytest.approx(1 / 3)}


def test_with_a_version_it_is_called_once(study):
    for version, calls in (("1", 4), ("1", 4), ("2", 8)):
        assert judgelab(*command(study | {"app.version": version}).split()[1:]).status == 0
        assert asked() == calls


def test_a_killed_run_resumes_on_request(study):
    Path("crash").touch()
    assert shell(command(study), check=False).status == 9
    Path("crash").unlink()
    assert "Resuming" in shell(command(study), JUDGELAB_RESUME="1").err
    assert asked() == 4 + 1


def test_an_endpoint_with_its_own_fields_and_a_header(study, monkeypatch):
    def reply(call):
        if "Norvik" in call.body["input"]["query"]:
            return error(400, f"Refused {call.headers['x-key']}")
        return web.json_response({"result": {"text": "Tarn", "sources": [{"body": "The Tarn.", "ref": "eskholm.md"}]}})

    fields = {"question": "input.query", "answer": "result.text", "contexts": "result.sources"}
    with MockEndpoint(script=reply) as server:
        values = study | {"app.target": server.url, "app.headers_env": {"X-Key": "BOT_PASS"}}
        values |= {"app.fields": fields | {"text": "body", "doc_id": "ref"}}
        with pytest.raises(InputError, match="not set"):
            run(values)
        monkeypatch.setenv("BOT_PASS", "hunter2-hunter2")
        outputs = run(values)
    assert outputs["records"]["status"].to_list() == ["ok", "rejected", "ok", "ok"]
    assert "Refused [hidden]" in outputs["records"]["error"][1]
    assert estimates(outputs, "recall") == {"baseline": 0.5}
    assert estimates(outputs, "recall", "unscored") == {"baseline": 1}


def test_a_wrong_mapping_stops_the_run_and_names_the_fields(study):
    with pytest.raises(RunStopped, match=r"it has: answer, contexts.*app.fields.answer"):
        run(study | {"app.fields.answer": "text"})


@pytest.mark.parametrize(
    ("reply", "passages"),
    [
        ("Yes", None),
        (("Yes", ["A", " "]), [{"body": "A"}]),
        (
            SimpleNamespace(answer="Yes", contexts=[SimpleNamespace(page_content="A", metadata={"source": 7})]),
            [{"body": "A", "doc_id": "7", "date": None}],
        ),
    ],
)
def test_the_shapes_that_functions_return(reply, passages):
    assert read_app_reply(reply, AppFields()) == {"answer": "Yes", "passages": passages}
