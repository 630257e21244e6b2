import json
from pathlib import Path

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from judgelab.cli.questions import questions
from judgelab.core.errors import InputError
from judgelab.evalsets.tasks import WritingSettings
from judgelab.evalsets.writers import LexicalWriter
from judgelab.evalsets.writing import write_questions
from judgelab.tables.documents import read_documents
from judgelab.tables.questions import read_questions
from judgelab.tables.sheets import WRITERS, write_table
from judgelab.worlds.varn.corpus import build_corpus
from judgelab.worlds.varn.questions import build_questions
from tests import studies

app = typer.Typer()
app.command()(questions)


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_written_set_is_read_back_whole(here, suffix):
    documents = build_corpus(8, 0)[0].with_columns(doc_id=pl.int_range(pl.len()).cast(pl.String).str.zfill(3))
    documents.write_parquet("docs.parquet")
    found = json.loads(
        command("docs.parquet", "questions.write.backend=lexical", "-n", "30", "--out", f"set{suffix}", "--json")
    )
    expected = write_questions(documents, WritingSettings(count=30), LexicalWriter(), 0).questions
    assert read_questions(Path(f"set{suffix}"), documents).equals(expected)
    assert Path(f"set_rejected{suffix}").exists()
    assert json.loads(command("docs.parquet", "--check", f"set{suffix}", "--json")) == found


def test_no_file_is_overwritten(here):
    studies.write_inputs()
    command("docs")
    assert "临川镇" in (before := Path("questions.csv").read_text())
    with pytest.raises(InputError, match=r"questions\.csv exists"):
        command("docs", "-n", "1")
    assert Path("questions.csv").read_text() == before


@pytest.mark.parametrize("name", ["007", "Zoë's 文档, [new] a=b", "back\\slash"])
def test_the_name_of_the_documents_is_taken_as_it_is(here, name):
    studies.write_inputs()
    Path("docs").rename(name)
    assert "coverage" in command(name, "-n", "2", "questions.write.backend=lexical")


def test_a_set_is_checked_without_documents(here):
    Path("set.csv").write_text("Frage\nWhen did he die?\nWho built Eskholm?\nwho built eskholm\n")
    found = json.loads(command("--check", "set.csv", "--column", "question=Frage", "--json"))
    assert {row["check"]: row["count"] for row in found} == {"size": 3, "not_standalone": 1, "duplicates": 1}


@pytest.mark.parametrize(
    ("spans", "cause"),
    [
        ('[{"doc_id": "norvik.txt", "start": 9, "end": 2}]', "Write it as"),
        ('[{"doc_id": "norvik.txt", "start": 0', "Write it as"),
        ('[{"doc_id": "norvik.txt", "start": 0, "end": 900}]', "Has the document changed"),
    ],
)
def test_a_bad_span_is_refused_by_row(here, spans, cause):
    studies.write_inputs()
    write_table(pl.DataFrame({"question": ["Who?", "Why?"], "gold_spans": [None, spans]}), Path("set.csv"))
    with pytest.raises(InputError, match=f"row 3: .*{cause}"):
        read_questions(Path("set.csv"), read_documents(Path("docs")))


def test_against_peoples_questions_the_naive_recipe_is_caught(here):
    write_table(build_questions(build_corpus(40, 0)[1], False).gather_every(3), Path("people.csv"))
    variants = {"bare": {"index.header": "none", "retrieve.method": "dense"}, "whole": {"index.chunk": "document"}}
    study = {
        "retrieve": {"k": 1},
        "variants": variants,
        "generate": {"backend": "none"},
        "judge": {"metrics": ["recall"]},
    }
    Path("params.yaml").write_text(json.dumps(study))
    assert json.loads(command("--against", "people.csv", "--json"))[0]["tau"] == 1
    said = command("--against", "people.csv", "questions.write.recipe=naive", "-n", "400")
    assert "this set clearly prefers bare, and people's questions whole" in said
    assert not Path("questions.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Name the documents"),
        (["docs", "--out", "set.doc"], "must end in"),
        (["docs", "--against", "questions.jsonl"], "two variants"),
        (["docs", "questions.write.backend=llm"], "generate.base_url"),
        (["--check", "questions.jsonl", "-n", "5"], "writes none"),
    ],
)
def test_what_cannot_work_is_refused(here, arguments, cause):
    studies.write_inputs()
    with pytest.raises(InputError, match=cause):
        command(*arguments)


def test_canaries_are_written_once(here):
    assert studies.judgelab("questions", "--canaries", 3).status == 0
    canaries = pl.read_csv("canaries.csv")
    assert canaries["canary"].n_unique() == 3
    assert studies.judgelab("questions", "--canaries", 3).status == 2
    assert pl.read_csv("canaries.csv").equals(canaries)
