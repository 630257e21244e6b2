import subprocess
import sys

import pytest

from judgelab.core.errors import InputError
from judgelab.labelling.store import Label, question_hash, read_labels
from judgelab.tables.files import append_lines
from judgelab.tables.schemas import LABELS


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "labels.jsonl"


def label(record="a", value=1.0, annotator="ann", **fields):
    return Label(record_hash=record, metric="correctness", value=value, annotator=annotator, **fields)


def test_no_file_is_no_labels(path):
    append_lines([], path)
    assert not path.exists()
    assert read_labels(path).schema == LABELS
    assert read_labels(path).is_empty()


def test_each_annotators_latest_label_stands_and_no_line_is_lost(path):
    append_lines([label(value=1), label(value=1, annotator="bo"), label("b")], path)
    before = path.read_bytes()
    append_lines([label(value=0, reason="wrong year"), label("b", None)], path)
    assert path.read_bytes().startswith(before)
    assert read_labels(path).select("record_hash", "annotator", "value", "reason").rows() == [
        ("a", "ann", 0, "wrong year"),
        ("a", "bo", 1, ""),
        ("b", "ann", None, ""),
    ]


def test_the_order_of_merged_lines_does_not_matter(path):
    append_lines([label(value=0, time="2026-05-02T00:00:00Z"), label(value=1, time="2026-05-01T00:00:00Z")], path)
    assert read_labels(path)["value"].to_list() == [0]


def test_a_pair_is_one_thing_either_way_round(path):
    append_lines([label("a", other_hash="b"), label("b", other_hash="a"), label("a")], path)
    assert read_labels(path).select("record_hash", "other_hash").rows() == [("b", "a"), ("a", None)]


def test_a_line_cut_at_any_byte_spoils_no_other(path):
    line = label("cut", 0.25, reason='北京 🙂 "} \\ \x01').model_dump_json().encode()
    path.parent.mkdir()
    for length in range(len(line)):
        path.write_bytes(line[:length])
        assert read_labels(path).is_empty()
        append_lines([label("later")], path)
        assert read_labels(path)["record_hash"].to_list() == ["later"]


def test_a_file_saved_by_an_editor_reads_the_same(path):
    append_lines([label("a"), label("b")], path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    append_lines([label("c")], path)
    assert read_labels(path)["record_hash"].to_list() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<<<<<<< HEAD", "not valid JSON"),
        ('{"format": 2, "grade": "A"}', "format 2, from a newer judgelab"),
        ('{"record_hash": "a", "metric": "m", "value": 5, "annotator": "ann"}', "value: .* 1"),
        ('{"metric": "m", "value": 1, "annotator": "ann"}', "record_hash"),
        ("[1]", "object"),
    ],
)
def test_a_bad_line_is_named(path, line, cause):
    append_lines([label()], path)
    path.write_text(path.read_text() + line + "\n")
    with pytest.raises(InputError, match=f"labels.jsonl, line 2: .*{cause}"):
        read_labels(path)


def test_processes_append_at_once(path):
    script = """
import sys, pathlib
from judgelab.labelling.store import Label
from judgelab.tables.files import append_lines
for n in range(30):
    label = Label(record_hash=str(n), metric="m", value=1, annotator=sys.argv[2], answer="x" * 20_000)
    append_lines([label], pathlib.Path(sys.argv[1]))
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, path, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert read_labels(path).height == len(path.read_bytes().splitlines()) == 90


def test_a_review_binds_to_the_question_and_its_references():
    assert question_hash("Who?", ["a", "b"]) == question_hash("Who?", ("b", "a")) != question_hash("Who?", ["a"])
