import os
import re
import subprocess
import sys

import polars as pl
import pytest

from judgelab.core.errors import InputError
from judgelab.tables import files as limits
from judgelab.tables.records import read_records

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from judgelab.core.errors import InputError
from judgelab.tables.records import read_records
try:
    read_records(sys.argv[1])
except InputError as error:
    print(error)
"""
DEEP = "[" * 10_000 + "]" * 10_000


def refusal_within_a_gigabyte(path):
    if sys.platform != "linux":
        pytest.skip("the cap is Linux's")
    threads = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}  # each thread's stack counts towards the cap
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, path], capture_output=True, text=True, env=os.environ | threads
    )
    path.unlink()
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("container", ["csv", "ndjson", "parquet"])
def test_a_100_mb_cell_is_refused(tmp_path, container):
    path = tmp_path / f"huge.{container}"
    getattr(pl.DataFrame({"question": ["q"], "answer": ["word " * 20_000_000]}), f"write_{container}")(path)
    assert re.search(rf"{path.name}, \w+ \d: a cell is longer than the limit of 20 MB", refusal_within_a_gigabyte(path))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("deep.json", DEEP),
        ("deep.jsonl", '{"a":' * 10_000 + "1" + "}" * 10_000),
        ("deep.csv", f"question,answer,contexts\nq,a,{DEEP}\n"),
    ],
    ids=["lists", "objects", "cell"],
)
def test_nesting_10000_deep_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert re.search(f"{name}.*nested more than 100 deep", refusal_within_a_gigabyte(tmp_path / name))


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
