"""A table that is read in batches is the table that is read whole."""

import json
from types import MappingProxyType

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from judgelab.core.errors import InputError
from judgelab.tables import batches
from judgelab.tables.batches import Spool, in_batches
from judgelab.tables.parquet import to_parquet, write_whole
from judgelab.tables.records import read_records
from tests.studies import read_table, write_lines

ROWS = [
    {"question": "q1", "code": 1, "weight": 1, "tags": [], "faithfulness": 1},
    {"question": "q2", "code": 2, "weight": 2, "tags": []},
    {"question": "q1", "answer": "a", "code": "x7", "weight": 0.5, "tags": ["t"], "faithfulness": "unknown"},
    {"question": "q3", "answer": "b", "contexts": ["c"], "late": True, "about": {"topic": "t"}},
    {"question": "q1", "answer": "c", "weight": None},
]
TABLE = pl.DataFrame(
    {"question": ["q1", "q2", "q1", "q3", "q1"], "answer": list("abcde"), "code": ["1", "2", "3", "007", None]}
)


@pytest.fixture
def in_twos(monkeypatch):
    def start():
        monkeypatch.setattr(batches, "BATCH_ROWS", 2)
        monkeypatch.setattr("judgelab.tables.formats.json._BLOCK", 8)

    return start


@pytest.mark.parametrize("read", [read_records, read_table])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.jsonl", lambda path: write_lines(path, ROWS)),
        ("indented.jsonl", lambda path: path.write_text("\n".join(json.dumps(row, indent=1) for row in ROWS))),
        ("t.json", lambda path: path.write_text(json.dumps(ROWS, indent=1))),
        ("t.csv", TABLE.write_csv),
        ("total.csv", lambda path: path.write_text("question,answer,n\n,,\n,,\nq,a,1\nr,b,2\nTotal,,3\n,,\n,,\n")),
        ("t.parquet", TABLE.write_parquet),
    ],
)
def test_the_size_of_a_batch_changes_nothing(tmp_path, in_twos, read, name, write):
    write(tmp_path / name)
    whole = read(tmp_path / name)
    in_twos()
    assert read(tmp_path / name).equals(whole)
    assert read(tmp_path / name).schema == whole.schema


@pytest.mark.parametrize("read", [read_records, read_table])
def test_a_list_of_dicts_is_read_like_json_lines(tmp_path, in_twos, read):
    expected = read(write_lines(tmp_path / "t.jsonl", ROWS))
    assert_frame_equal(read(ROWS), expected)
    in_twos()
    assert_frame_equal(read(tuple(map(MappingProxyType, ROWS))), expected)


def test_a_list_of_dicts_may_hold_tuples_and_numpy_values():
    rows = [
        {"question": "q", "answer": np.int64(7), "contexts": ("a", "b"), 5: np.float32(0.5)},
        {"question": "r", "answer": np.nan, "contexts": np.array(["c"])},
    ]
    assert read_records(rows).select("answer", "contexts", "5").rows() == [("7", ["a", "b"], 0.5), (None, ["c"], None)]


@pytest.mark.parametrize(
    "rows",
    [
        [],
        [ROWS[2], "text"],
        [ROWS[2], {"answer": "a"}],
        [ROWS[2], {"question": "q", "contexts": "['cut"}],
        [ROWS[2], {"question": json.loads("[" * 200 + "]" * 200)}],
        ROWS[:2],
    ],
)
def test_a_list_of_dicts_has_the_errors_of_json_lines(tmp_path, rows):
    path = write_lines(tmp_path / "t.jsonl", rows)
    with pytest.raises(InputError) as from_file:
        read_records(path)
    with pytest.raises(InputError) as from_list:
        read_records(rows)
    assert str(from_list.value) == str(from_file.value).replace(str(path), "The table").replace(", line", ", item")


def test_trials_and_types_are_settled_over_the_whole_file(tmp_path, in_twos):
    in_twos()
    TABLE.write_csv(tmp_path / "t.csv")
    records = read_records(tmp_path / "t.csv")
    assert records["trial"].to_list() == [0, 0, 1, 0, 2]
    assert records["code"].to_list() == ["1", "2", "3", "007", None]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"question": " ", "answer": "a", "trial": 0}', "line 6: question is blank"),
        ('{"question": "q0", "answer": "a", "trial": 0}', "line 6: trial 0 of 'q0' .* the one in line 1"),
        ('{"question": "q",\n "answer" "a"}', "line 7: not valid JSON .* starts on line 6"),
    ],
)
def test_a_fault_in_a_late_batch_names_its_line(tmp_path, in_twos, last, message):
    in_twos()
    good = "".join(json.dumps({"question": f"q{n}", "answer": "a", "trial": 0}) + "\n" for n in range(4))
    (tmp_path / "t.jsonl").write_text(f"{good}\n{last}\n")
    with pytest.raises(InputError, match=message):
        read_records(tmp_path / "t.jsonl")


def test_a_spool_scans_as_the_table_that_went_in(in_twos):
    in_twos()
    parts = list(in_batches(TABLE.lazy()))
    assert [len(part) for part in parts] == [1, 2, 2]
    spooled = Spool(parts).scan()
    assert spooled.collect().equals(TABLE)
    assert spooled.head(2).collect().equals(TABLE.head(2))
    assert spooled.filter(question="q1").select("answer").collect()["answer"].to_list() == ["a", "c", "e"]


def test_a_files_bytes_do_not_depend_on_its_batches(tmp_path):
    table = pl.select(n=pl.int_range(25_000)).with_columns(text=pl.format("row {}", "n"), share=pl.col("n") / 7)
    write_whole(tmp_path / "t.parquet", Spool(table.iter_slices(3_331)).scan())
    assert (tmp_path / "t.parquet").read_bytes() == to_parquet(table)
