import subprocess
import sys

import polars as pl
import pytest

from judgelab.errors import InputError
from judgelab.tables import limits
from judgelab.tables.records import read_records

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from judgelab.errors import InputError
from judgelab.tables.records import read_records
for path in sys.argv[1:]:
    try:
        read_records(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_huge_cells_and_deep_nesting_are_refused_within_a_gigabyte(tmp_path, monkeypatch):
    huge, deep = "word " * 20_000_000, "[" * 10_000 + "]" * 10_000
    files = {
        "huge.csv": (f"question,answer\nq,a\nq,{huge}\n", "row 3: a cell is longer"),
        "huge.jsonl": (f'{{"question": "q", "answer": "a", "contexts": ["{huge}"]}}', "line 1: a cell is longer"),
        "deep.json": (deep, "nested more than 100 deep"),
        "deep.jsonl": ('{"question": "q", "answer": ' + '{"a":' * 10_000 + "1" + "}" * 10_001, "nested more than"),
        "deep.csv": (f"question,answer,contexts\nq,a,{deep}\n", "nested more than"),
    }
    for name, (text, _) in files.items():
        (tmp_path / name).write_text(text)
    pl.DataFrame({"question": ["q"], "answer": [huge]}).write_parquet(tmp_path / "huge.parquet")
    files["huge.parquet"] = ("", "row 1: a cell is longer")
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")  # each thread's stack counts towards the cap
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    command = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in files)]
    messages = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for message, (name, (_, cause)) in zip(messages, files.items(), strict=True):
        assert name in message
        assert cause in message
        (tmp_path / name).unlink()


def test_nesting_that_python_could_parse_is_refused_too(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"answer": "a"}\n{"answer": ' + "[" * 200 + "]" * 200 + "}")
    with pytest.raises(InputError, match="line 2: values are nested"):
        read_records(tmp_path / "t.jsonl")


def test_a_context_as_long_as_a_book_is_read(tmp_path):
    book = "It's a line.\n" * 400_000
    pl.DataFrame({"question": ["q"], "answer": ["a"], "contexts": [repr([book])]}).write_csv(tmp_path / "t.csv")
    assert read_records(tmp_path / "t.csv")["contexts"].to_list() == [[book]]


def test_too_many_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    (tmp_path / "t.csv").write_text("question,answer\n" + "q,a\n" * 3)
    with pytest.raises(InputError, match="rows, which is the limit"):
        read_records(tmp_path / "t.csv")
