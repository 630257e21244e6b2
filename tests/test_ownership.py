"""judgelab replaces or deletes only what it wrote, unchanged since."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import judgelab as package
from judgelab.core.errors import InputError
from judgelab.pipeline.stage import stages
from judgelab.report.section import all_sections
from tests.induction.test_ratings import rated
from tests.mock_endpoint import MockEndpoint
from tests.studies import LOGS, ROOT, judgelab, label_all, shell, write_files, write_inputs

pytestmark = pytest.mark.usefixtures("here")

VERDICTS = [ROOT / "examples/verdicts.csv", "--judge", "judge", "--human", "human"]
SCORE = ["score", LOGS, "judge=lexical"]
OUTPUTS = [path for stage in stages().values() for path in stage.outputs if path.suffix]
FIGURES = [f"figures/{name}.svg".replace(r"\d+", "1") for each in all_sections().values() for name in each.figures]
NAMES = [
    *map(str, OUTPUTS),
    *(f"reports/{name}" for name in (*FIGURES, "figures/fig1.png")),
    *(f"{folder}/{name}" for folder in (".", "report") for name in (*FIGURES, *(path.name for path in OUTPUTS))),
    *(f"data/{name}.jsonl" for name in ("labels", "held_out", "search", "regression", "streaks")),
    *("data/sample.csv", "data/plan/world.json", "data/sentinels_groundedness.json", "mine.csv", "mine.xml"),
    *("questions.csv", "questions_rejected.csv", "canaries.csv", "conf/fitted/groundedness.yaml", "dvc.lock"),
    *("conf/rubrics/mine.yaml", "store/judge/mine/notes.txt", "models/v1/mine/weights.bin", "calls/v1/mine/call.txt"),
]


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.mark.parametrize("text", ["question,human\nMine?,1\n", '{"mine": true}\n'])
def test_every_command_leaves_the_users_files_alone(here, monkeypatch, text):
    monkeypatch.setenv("JUDGELAB_CACHE", str(here))  # so that a prune, too, works among them
    write_inputs()
    rated().write_ndjson("rated.jsonl")
    assert judgelab("init", ".", "world.towns=2", "variants.a.seed=0", "variants.b.seed=1").status == 0
    assert judgelab("run", "--out", "done").status == 0
    label_all("ann", LOGS, "--labels", "kept.jsonl")
    judgelab("label", LOGS, "--sheet", "filled.csv")
    pl.read_csv("filled.csv").with_columns(label=pl.lit("pass")).write_csv("filled.csv")
    refused = {
        ("init", "."): "is a study already",
        ("run",): "reports/metrics.json",
        ("run", "-m", "seed=1,2", "--adopt"): "data/labels.parquet",
        ("run", "--out", "."): "figures/leaderboard.svg",
        ("run", "metrics.split=all", "--out", "new"): "data/held_out.jsonl",
        (*SCORE,): "report/leaderboard.csv",
        (*SCORE, "--out", "mine.csv"): "mine.csv",
        ("audit", *VERDICTS, "--out", "report"): "report",
        ("audit", *VERDICTS, "--disagreements", "mine.csv"): "mine.csv",
        ("sample", *VERDICTS, "-n", 9, "--out", "mine.csv"): "mine.csv",
        ("label", LOGS, "--sheet", "mine.csv"): "mine.csv",
        ("label", LOGS, "--labels", "kept.jsonl", "--export", "mine.csv"): "mine.csv",
        ("label", LOGS, "--import", "filled.csv"): "data/labels.jsonl",
        ("gate", "done", "--junit", "mine.xml"): "mine.xml",
        ("gate", "done", "--graduate"): "data/",
        ("compare", "done:a", "done:b", "--held-out"): "data/held_out.jsonl",
        ("questions", "docs"): "questions.csv",
        ("questions", "--canaries", 2): "canaries.csv",
        ("search",): "data/search.jsonl",
        ("fit", "rated.jsonl"): "conf/fitted/groundedness.yaml",
        ("probe", LOGS, "judge=lexical", "--drift"): "data/sentinels_groundedness.json",
        ("induce", "rated.jsonl", "--rating", "stars", "--name", "mine", "judge=lexical"): "mine",
    }
    write_files(dict.fromkeys(NAMES, text))
    before = {file: content for file, content in contents().items() if file.parts[0] not in ("store", "run")}
    before[Path("store/judge/mine/notes.txt")] = text.encode()
    for command, named in refused.items():
        done = judgelab(*command)
        assert (done.status, named in done.err, "computing" in done.err) == (2, True, False), (command, done.err)
    for command in (("init", ".", "--upgrade"), ("cache", "--prune", "--paid")):
        assert judgelab(*command).status == 0
    assert "reports/figures/fig1.png" in shell("python stages/plan.py", check=False).err
    for name in ("records", "scores", "leaderboard"):
        shutil.copy(f"done/{name}.parquet", "data")
        before[Path(f"data/{name}.parquet")] = Path(f"done/{name}.parquet").read_bytes()
    assert "data/sample.csv" in judgelab("sample", "-n", 9).err
    assert before.items() <= contents().items()


def test_init_names_all_that_a_run_would_delete_and_writes_nothing():
    names = ["reports/figures/fig1.png", "reports/metrics.json", "data/labels.parquet", "data/plan/mine.txt"]
    write_files(dict.fromkeys([*names, "data/raw.csv", "reports/paper.md"], "Mine."))
    before, done = contents(), judgelab("init", ".")
    assert (done.status, [name for name in names if name not in done.err], contents()) == (2, [], before)
    for name in names:
        Path(name).unlink()
    assert judgelab("init", ".").status == 0


def test_a_refusal_comes_before_any_paid_call():
    write_files({"results/answer.txt": "Mine."})
    with MockEndpoint() as mock:
        judge = {"backend": "llm", "model": "mock", "base_url": mock.url}
        with pytest.raises(InputError, match=r"results/answer\.txt"):
            package.score(LOGS, "results", judge=judge)
        assert judgelab("score", LOGS, "--out", "results", *(f"judge.{k}={v}" for k, v in judge.items())).status == 2
    assert mock.requests == 0


def test_a_report_replaces_its_own_files_until_one_is_edited():
    mine = {"report/figures/fig1.png": "Mine.", "report/figures/diagram.svg": "Mine.", "report/notes.txt": "Mine."}
    write_files(mine)
    assert judgelab(*SCORE).status == 0
    shutil.copy("report/figures/triad.svg", "report/figures/triad for the talk.svg")
    shutil.move("report", "moved")
    again = [*SCORE, "judge.metrics=[correctness]", "--out", "moved"]
    assert judgelab(*again).status == 0
    figures = {file.name for file in Path("moved/figures").iterdir()}
    assert "triad.svg" not in figures and {"fig1.png", "diagram.svg", "triad for the talk.svg"} <= figures
    for name in ("index.html", "metrics.json", "leaderboard.csv", "answer.txt", "figures/leaderboard.svg"):
        file = Path("moved", name)
        file.write_bytes((ours := file.read_bytes()) + b"My note.\n")
        done = judgelab(*again)
        assert (done.status, str(file) in done.err, file.read_bytes()) == (2, True, ours + b"My note.\n")
        file.write_bytes(ours)


def test_an_input_is_never_replaced_even_if_judgelab_wrote_it():
    shutil.copy(LOGS, "leaderboard.csv")
    assert judgelab("score", "leaderboard.csv", "judge=lexical", "--out", ".").status == 2
    assert Path("leaderboard.csv").read_bytes() == LOGS.read_bytes()
    judgelab(*SCORE, "--out", "data")
    assert "is an input" in judgelab("score", "data/records.parquet", "judge=lexical", "--out", "data").err
    assert judgelab("score", "data/records.parquet", "judge=lexical").status == 0


def test_an_export_replaces_only_an_export_that_nobody_has_edited():
    judgelab(*SCORE)
    label_all("ann", LOGS)
    shutil.copy(ROOT / "examples/verdicts.csv", "old.csv")
    for name in ("old.csv", "report/scores.parquet", "report/leaderboard.csv"):
        before = Path(name).read_bytes()
        assert (judgelab("label", LOGS, "--export", name).status, Path(name).read_bytes()) == (2, before)
    assert [judgelab("label", LOGS, "--export", "out.csv").status for _ in range(2)] == [0, 0]
    Path("out.csv").write_text(Path("out.csv").read_text().replace("annual", "yearly"))
    assert judgelab("label", LOGS, "--export", "out.csv").status == 2


def test_a_file_that_git_brought_from_a_colleague_is_still_ours():
    judgelab(*SCORE)
    assert judgelab("gate", "--junit", "gate.xml").status == 0
    Path("gate.xml").write_text(Path("gate.xml").read_text().replace("old", "theirs"))
    assert judgelab("gate", "--junit", "gate.xml").status == 2
    shell("git init -q && git add gate.xml")
    assert judgelab("gate", "--junit", "gate.xml").status == 0
