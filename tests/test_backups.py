"""Labels and paid replies outlive git and a prune. test_dvc.py covers `dvc exp apply`."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from judgelab.core.backups import back_up_plan, protect_all
from judgelab.labelling.store import LABELS_FILE, read_labels
from tests.mock_endpoint import MockEndpoint
from tests.studies import LOGS, judgelab, label_all, shell, write_files


@pytest.fixture(autouse=True)
def repository(here, monkeypatch):
    monkeypatch.delenv("JUDGELAB_CACHE")
    shell("git init -q -b main && git commit -q --allow-empty -m start")


@pytest.fixture
def paid():
    """Scores the logs, and returns how many calls that took."""
    with MockEndpoint() as mock:

        def score():
            before, judge = mock.requests, ["judge.backend=llm", "judge.model=mock", f"judge.base_url={mock.url}"]
            assert judgelab("score", LOGS, *judge, "judge.metrics=[correctness]").status == 0
            return mock.requests - before

        yield score


def test_paid_replies_outlive_git_clean_and_the_removal_of_a_worktree(paid):
    calls = paid()
    shell("git clean -ffdxq")
    assert not Path(".judgelab").exists()
    assert f"{calls} entries" in judgelab("cache").out
    shell("git clean -fdXq")
    assert (calls > 0, paid()) == (True, 0)
    for expected in (calls, 0):
        shell("git worktree add -qd ../other")
        with chdir("../other"):
            assert paid() == expected
        shell("git worktree remove --force ../other")


def test_replies_that_were_paid_for_before_there_was_a_repository_are_protected_too(paid):
    shutil.move(".git", "../git")
    paid()
    shutil.move("../git", ".git")
    judgelab("cache")
    shell("git clean -fdXq")
    assert paid() == 0


def test_a_prune_deletes_paid_replies_only_when_asked(paid):
    calls, before = paid(), judgelab("cache").out
    assert "Did you mean 'mock'" in judgelab("cache", "--prune", "--paid", "--model", "mokc").err
    assert judgelab("cache", "--prune", "--model", "mock").status == 0
    assert judgelab("cache").out == before
    judgelab("cache", "--prune")
    assert paid() == 0
    judgelab("cache", "--prune", "--paid", "--model", "mock")
    assert paid() == calls


@pytest.mark.parametrize("loss", ["git checkout data", "git stash -q", "rm -r data/*.jsonl data/sample.csv"])
def test_labels_and_their_plan_come_back(loss):
    judgelab("init", ".", "world.towns=4", "variants.a.seed=0", "labels.simulator.count=0")
    judgelab("run")
    judgelab("sample", "-n", 12)
    label_all("ann")
    shell("git add -A && git commit -qm labels")
    judgelab("sample", "-n", 12)
    label_all("bob")
    given, plan = read_labels(LABELS_FILE), Path("data/sample.csv").read_bytes()
    shell(loss)
    assert "Restored" in judgelab("run").err
    assert (read_labels(LABELS_FILE).equals(given), Path("data/sample.csv").read_bytes()) == (True, plan)
    assert "Restored" not in judgelab("run").err


def test_a_plan_comes_back_while_its_sheet_is_out():
    judgelab("init", ".", "world.towns=4", "variants.a.seed=0", "metrics.primary=groundedness")
    shell("git add -A && git commit -qm study")
    for command in (["run"], ["sample", "-n", 12], ["label", "--sheet", "../out.csv"]):
        judgelab(*command)
    shell("git clean -fdq")
    assert "Restored the sampling plan" in judgelab("label", "--sheet", "../again.csv").err
    assert Path("../again.csv").read_bytes() == Path("../out.csv").read_bytes()


def test_a_plan_that_cannot_be_written_back_stops_nothing_and_is_restored_later(capsys):
    write_files({"data/sample.csv": "record_hash,sample_round\na,1\n"})
    back_up_plan(Path("data/sample.csv"))
    shutil.rmtree("data")
    Path("data").touch()  # unlike a read-only folder, this also stops root
    protect_all(Path())
    assert "Restored" not in capsys.readouterr().err
    Path("data").unlink()
    protect_all(Path())
    assert Path("data/sample.csv").is_file()


def test_labels_on_another_branch_stay_there_until_it_is_deleted():
    label_all("ann", LOGS)
    shell("git add data/labels.jsonl && git commit -qm ann && git checkout -qb more")
    label_all("bob", LOGS)
    shell("git commit -qam bob && git checkout -q main")
    assert set(read_labels(LABELS_FILE)["annotator"]) == {"ann"}
    assert shell("git status --short -uno").out == ""
    shell("git branch -qD more")
    assert set(read_labels(LABELS_FILE)["annotator"]) == {"ann", "bob"}


def test_a_correction_by_hand_stands_and_the_message_says_how_to_delete_for_good():
    label_all("an", LOGS)
    LABELS_FILE.write_text(LABELS_FILE.read_text().replace('"an"', '"ann"'))
    assert set(read_labels(LABELS_FILE)["annotator"]) == {"ann"}
    LABELS_FILE.unlink()
    message = judgelab("label", LOGS, "--export", "out.csv").err
    assert set(read_labels(LABELS_FILE)["annotator"]) == {"ann"}
    LABELS_FILE.unlink()
    Path(message.split("also delete ")[1].strip().rstrip(".")).unlink()
    assert read_labels(LABELS_FILE).is_empty()
