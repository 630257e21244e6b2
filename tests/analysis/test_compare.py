"""Comparing variants, runs and revisions, and the held-out split."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy.stats import binomtest

from judgelab import compare
from judgelab.core.errors import InputError
from judgelab.core.printing import Grid, Theirs, as_markdown
from judgelab.evalsets import held_out
from tests.studies import judgelab, shell

OLD, NEW = [1] * 50 + [0] * 50, [0] * 3 + [1] * 77 + [0] * 20


def test_the_difference_its_test_and_the_flips(write_run, command):
    write_run("data", {"old": OLD, "new": NEW})
    (row,) = json.loads(command("compare", "old", "new", "--json").out)
    assert (row["n"], row["mean_a"], row["mean_b"], row["verdict"]) == (100, 0.5, 0.77, "better")
    assert (row["difference"], row["p"]) == pytest.approx((0.27, binomtest(3, 33).pvalue))
    assert [flip["question_id"] for flip in row["flips"] if flip["now"] == "failing"] == ["0", "1", "2"]
    assert "30 questions now passing" in command("compare", "old", "new").out
    assert compare("new", "old").differences["verdict"].to_list() == ["worse"]


def test_fewer_wrong_abstentions_are_better(write_run):
    write_run("data", {"old": OLD, "new": NEW}, "wrong_abstention")
    result = compare("old", "new")
    assert result.differences["verdict"][0] == "worse" and len(result.flips.filter(now="failing")) == 30


def test_only_the_slice_that_moved_is_listed(write_run):
    rng, slices = np.random.default_rng(0), np.repeat(np.arange(30), 40)
    old, new = (rng.random((2, 1200)) < 0.8) * 1.0
    write_run("data", {"old": old, "new": new * (slices != 7)}, slice=slices.astype(str))
    assert compare("old", "new").slices["slice"].to_list() == ["7"]


def test_runs_are_compared_system_by_system(write_run):
    write_run("before", {"x": OLD, "y": NEW, "gone": OLD})
    write_run("after", {"y": OLD, "x": OLD}, judge="another")
    result = compare("before", "after")
    assert result.differences["a", "b", "verdict"].rows() == [
        ("before:y", "after:y", "worse"),
        ("before:x", "after:x", "tied"),
    ]
    assert "before:gone" in result.notes[0] and "not judged alike" in result.notes[1]
    assert compare("before:x", "before:y").differences["verdict"].to_list() == ["better"]


def test_unscored_rows_and_other_questions_are_owned_up_to(write_run):
    write_run("data", {"old": OLD, "new": [1] * 40 + [None] * 60, "short": [1] * 30, "none": [None] * 100})
    result = compare("old")
    assert result.differences["unscored", "verdict"].rows() == [(60, "tied"), (0, "better"), (100, "unknown")]
    assert "asked 100 and 30 questions" in str(result) and "160 unscored answers" in str(result)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["olb", "new"], "Did you mean 'old'"),
        (["data:nwe"], "Did you mean 'new'"),
        (["old", "new", "--metric", "corectness"], "Did you mean 'correctness'"),
        (["both"], "Write :both for a variant"),
        (["old", "--held-out"], "one choice"),
        ([""], "empty"),
    ],
)
def test_bad_names(write_run, command, arguments, hint):
    write_run("data", {"old": OLD, "new": NEW, "both": OLD})
    write_run("both", {"old": OLD})
    done = command("compare", *arguments)
    assert done.status == 2 and hint in done.err and held_out.uses() == 0


def test_a_name_may_hold_a_colon(write_run):
    write_run("data", {"llama3:8b": OLD, "llama3:70b": NEW})
    assert compare("llama3:8b", "data:llama3:70b").differences["verdict"][0] == "better"


@given(st.lists(st.sampled_from([*"`|\\\n\r <>*_[]()@#&a\0\u202e", "<b>", "http://a.b", "![x](y)"])).map("".join))
@example("@team see #12 <img src=x> [a](b) `` | \\|\n\n# Title")
def test_users_text_stays_text_in_markdown(text):
    markdown = as_markdown([Grid(["first", "second"], [[Theirs(text), "end"]])])
    cells = [token for token in MarkdownIt().enable("table").parse(markdown) if token.type == "inline"]
    assert [child.type for child in cells[2].children] == ["code_inline"]
    assert [cell.content for cell in cells[3:]] == ["end"]


def test_every_piece_of_users_text_is_in_a_code_span(write_run):
    names = {"slice": ["@x a", "@x b"] * 50, "question": ["@x"] * 100, "answer": ["@x"] * 100}
    write_run("@x1", {"@x": OLD, "@x gone": OLD}, "@x", **names)
    write_run("@x2", {"@x": NEW, "@x new": NEW}, "@x", **names)
    result = compare("@x1", "@x2")
    parts = [part for token in MarkdownIt().enable("table").parse(result.markdown()) for part in token.children or []]
    assert len(result.slices) and {part.type for part in parts if "@x" in part.content} == {"code_inline"}


def test_the_held_out_split_opens_only_on_request_and_is_logged(write_run, command):
    lucky = [q % 5 != 4 for q in range(100)]
    write_run("data", {"old": OLD, "new": NEW, "lucky": lucky}, split="dev")
    assert compare("old", "lucky").differences["split", "n", "mean_b"].row(0) == ("dev", 80, 1)
    assert not held_out.HELD_OUT_LOG.exists()

    first = compare(held_out=True)
    assert first.differences["a", "b", "n", "verdict"].row(0) == ("old", "lucky", 20, "worse")
    assert first.flips.is_empty() and "first use" in first.notes[0]
    logged = held_out.HELD_OUT_LOG.read_bytes().rstrip()
    held_out.HELD_OUT_LOG.write_bytes(logged)
    assert "opened 2 times" in command("compare", "old", "new", "--held-out").out
    assert held_out.HELD_OUT_LOG.read_bytes().startswith(logged) and held_out.uses() == 2


def test_thresholdout_spends_its_budget_only_on_overfitting(write_run):
    overfit = {f"v{k}": [q % 5 != 4 and q > k for q in range(500)] for k in (0, 1, 2, 5, 6, 7, 10, 11, 12, 15, 16)}
    write_run("data", {"old": [0] * 500, "sound": [1] * 250 + [0] * 250, **overfit}, split="dev")

    def asked(*names):
        return compare(*names, thresholdout=True).differences["difference"][0]

    assert asked("old", "sound") == 0.5 and held_out.budget_left() == 10
    answer = asked("old", "v0")
    assert 0 < abs(answer) < 0.06 and asked("v0", "old") == -answer and held_out.budget_left() == 9
    for name in list(overfit)[1:-1]:
        asked("old", name)
    with pytest.raises(InputError, match="budget is spent"):
        asked("old", "v16")


@pytest.mark.parametrize("overfit", [0, 0.08, 0.2])
def test_the_margin_of_thresholdout_covers(overfit):
    rng, error = np.random.default_rng(0), 0.5 / np.sqrt(120)
    draws = enumerate(zip(rng.normal(overfit, error / 2, 1000), rng.normal(0, error, 1000), strict=True))
    answers = [held_out.thresholdout(dev, held, 120, str(n), 1 + n % 10, 1.96 * error) for n, (dev, held) in draws]
    assert np.mean([abs(answer) <= margin for answer, margin, _ in answers]) >= 0.94


def test_git_revisions_come_from_the_cache_and_then_the_remote(here, tmp_path):
    assert judgelab("init", ".", "world.towns=6").status == 0
    shell("git commit -q --allow-empty -m empty && git tag empty")
    assert judgelab("run").status == 0
    (here / "dvc.yaml").write_text(
        "stages: {all: {cmd: run, outs: [data/scores.parquet, data/records.parquet, data/summary.parquet,"
        " data/leaderboard.parquet]}}"
    )
    shell(f"dvc commit -f && git add -A && git commit -qm first && dvc remote add -d store {tmp_path / 'remote'}")
    shutil.copytree("data", "first")
    assert judgelab("run", "seed=1").status == 0
    expected = compare("./first").differences.drop("a")
    assert expected["difference"].abs().max() > 0 and compare("HEAD").differences.drop("a").equals(expected)

    shutil.move(".dvc/cache", tmp_path / "remote")
    assert compare("HEAD:baseline").differences["difference"][0] == expected.filter(b="baseline")["difference"][0]
    shutil.rmtree(tmp_path / "remote")
    with pytest.raises(InputError, match="dvc push"):
        compare("HEAD")
    with pytest.raises(InputError, match=r"commit dvc\.lock"):
        compare("empty")


def test_a_baseline_that_wins_is_confirmed_against_the_runner_up(write_run):
    write_run("data", {"base": [1] * 50, "worst": [0] * 50, "second": [0, 1] * 25}, split="dev")
    assert compare(held_out=True).differences["a", "b", "n"].row(0) == ("second", "base", 10)
