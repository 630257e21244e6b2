"""An input format is one new module in tables/formats/, and nothing else."""

import gzip
import json
import sys
from pathlib import Path

import pytest

from judgelab.core.errors import InputError
from judgelab.pipeline.fingerprint import library_files
from judgelab.tables import formats
from judgelab.tables.documents import read_documents
from judgelab.tables.questions import brings_questions, read_questions
from judgelab.tables.records import read_records

MODULE = """
import gzip
import json

from judgelab.tables.objects import dig, extracted_table, object_batches
from judgelab.tables.registry import DatasetFormat, ExportFormat, PageFormat, TableFormat


def read_gzip(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        yield from object_batches(str(path), enumerate(map(json.loads, file), start=1), "line")


def acme_rows(items):
    for item in items:
        yield {"question": item["acme"]["asked"], "answer": item["acme"]["said"]}


def quiz_documents(path):
    return extracted_table(str(path), "Quiz", ({"text": text} for text in path.read_text().split()), "word")


def quiz_questions(path, documents):
    return extracted_table(str(path), "Quiz", ({"question": f"{text}?"} for text in documents["text"]), "word")


FORMATS = [
    TableFormat([".jsonl.gz"], read_gzip),
    ExportFormat("Acme", lambda items: bool(dig(items[0], "acme")), acme_rows),
    PageFormat([".rst"], lambda path: {"text": path.read_text()}),
    DatasetFormat(lambda path: path.suffix == ".quiz", quiz_documents, quiz_questions),
]
"""


@pytest.fixture(autouse=True)
def new_module(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("formats")
    (folder / "acme.py").write_text(MODULE)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(folder)])
    yield
    sys.modules.pop(f"{formats.__name__}.acme", None)


def compressed(path, rows):
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    return path


def test_a_new_file_type_gets_the_aliases_and_errors_of_the_others(tmp_path):
    rows = [{"user_input": "q", "response": "a"}]
    assert read_records(compressed(tmp_path / "log.jsonl.gz", rows)).equals(read_records(rows))
    with pytest.raises(InputError, match=r"log\.jsonl\.gz, line 2: question is blank"):
        read_records(compressed(tmp_path / "log.jsonl.gz", [*rows, {"response": "b"}]))
    with pytest.raises(InputError, match=r"ends in one of: \.jsonl\.gz, \.csv"):
        read_records(compressed(tmp_path / "log.gz", rows))


def test_a_new_export_is_recognised_in_any_container(tmp_path):
    rows = [{"acme": {"asked": "q", "said": "a"}}]
    (tmp_path / "log.json").write_text(json.dumps({"data": rows}))
    for source in (rows, tmp_path / "log.json", compressed(tmp_path / "log.jsonl.gz", rows)):
        assert read_records(source).select("question", "answer").rows() == [("q", "a")]
    with pytest.raises(InputError, match="record 2: this looks like a file of Acme, but 'said' is missing"):
        read_records([*rows, {"acme": {"asked": "r"}}])


def test_a_new_page_type(tmp_path, capsys):
    (tmp_path / "esk.rst").write_text("Old.")
    (tmp_path / "logo.png").touch()
    assert read_documents(tmp_path).rows() == [("esk.rst", "esk", None, "Old.")]
    assert "skipped logo.png (not .rst, .txt" in capsys.readouterr().err


def test_a_new_data_set(tmp_path):
    path = tmp_path / "towns.quiz"
    path.write_text("Eskholm Norvik")
    assert brings_questions(path)
    assert read_questions(path, read_documents(path))["question"].to_list() == ["Eskholm?", "Norvik?"]


def test_a_stage_that_reads_tables_depends_on_every_format():
    assert set(Path(formats.__file__).parent.glob("*.py")) <= library_files("judgelab.tables.reader")
