import sys

from benchmarks import run as bench
from benchmarks.measuring import Row, Timing, cpu_row, measure, run
from benchmarks.peers.environments import Peer


def test_a_ratio_is_against_the_best_peer():
    assert Row("cost", 1, {"a": 8, "b": 3}, 1 / 4).cells()[3:] == ["1/3", "≤ 1/4", "**no**"]
    assert Row("rate", 30, {"a": 5, "b": 10}, 2.5, more_is_better=True).cells()[3:] == ["3", "≥ 2.5", "yes"]


def test_a_peer_that_did_not_run_is_named_and_qualifies_the_verdict():
    absent = measure(len, [], Peer("Absent", "absent==0"))["any step"]
    cells = Row("cost", 1, {"a": 8, "b": absent}, 1 / 4).cells()
    assert cells[2:] == ["a: 8; b: could not be installed", "1/8", "≤ 1/4", "against those that ran"]


def test_a_peer_with_another_result_gives_no_ratio():
    row = cpu_row("work", Timing(1, 1, [0.5]), {"a": Timing(9, 9, [0.6])}, 1, tolerance=0.01)
    assert row.cells()[2:] == ["a: gave another result", "", "≤ 1", "not measured"]


def test_a_tool_gets_no_keys_and_its_failure_is_no_time(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    script = "import os; raise SystemExit(4 if 'OPENAI_API_KEY' in os.environ else 3)"
    assert run([sys.executable, "-c", script], tmp_path) == "failed with status 3"


def test_writing_replaces_only_the_table(tmp_path, monkeypatch):
    page = bench.PAGE.read_text()
    monkeypatch.setattr(bench, "PAGE", tmp_path / "page.md")
    bench.PAGE.write_text(page)
    bench.write(["first"])
    bench.write(["second"])
    before, after = page.partition(bench.BEGIN)[0], page.partition(bench.END)[2]
    assert bench.PAGE.read_text() == f"{before}{bench.BEGIN}\nsecond\n{bench.END}{after}"
