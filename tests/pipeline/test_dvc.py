"""The pipeline as DVC runs it, from a fresh clone and from an installed package."""

import json
import shutil
import sysconfig
from pathlib import Path

import polars as pl
import pytest

from judgelab.pipeline.stage import stages_needed
from tests.studies import ROOT, judgelab, label_all, shell, write_inputs

SWEEP = ["retrieve.method=bm25,dense,hybrid", "retrieve.k=2,3,4,5", "generate.prompt=plain,strict"]


def parquet_bytes(folder):
    return {file.name: file.read_bytes() for file in Path(folder).glob("*.parquet")}


@pytest.fixture
def clone(here):
    """The working tree as a repository of its own."""
    for name in shell("git ls-files --cached --others --exclude-standard", ROOT).out.splitlines():
        if (ROOT / name).is_file():
            (here / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, here / name)
    shell("git init -q -b main && git add -A && git commit -qm start")
    return here


def test_the_default_study(clone, tmp_path, monkeypatch):
    shell("dvc repro", HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "no-models"))
    assert shell("git status --short -- . ':!dvc.lock'").out == "", "The results changed. Run `dvc repro`, and commit."
    assert "computing" not in shell("dvc repro").err

    with monkeypatch.context() as patch:
        patch.setenv("JUDGELAB_CACHE", str(tmp_path / "cold"))
        assert judgelab("run", "--out", tmp_path / "again").status == 0
    again = parquet_bytes(tmp_path / "again")
    assert "scores.parquet" in again
    assert again.items() <= parquet_bytes("data").items()
    assert (tmp_path / "again/index.html").read_bytes() == Path("reports/index.html").read_bytes()

    swept = judgelab("run", "-m", *SWEEP, "--out", tmp_path / "sweep")
    assert "index: computing" not in swept.err
    assert swept.err.count("judge: computing") == 22  # two are variants of the default study
    board = pl.read_parquet(tmp_path / "sweep/leaderboard.parquet")
    assert len(board) == 24
    assert board.filter("is_baseline")["system"].to_list() == ["method=bm25 k=3 prompt=plain"]
    assert "hybrid" in board["system"][0]
    assert board["estimate"].max() - board["estimate"].min() > 0.25


def test_experiments_and_diffs(here, tmp_path):
    judgelab("init", ".", "world.towns=6")
    shell("dvc repro && git add -A && git commit -qm start && git branch before")
    tried = shell("dvc exp run -S retrieve.k=5")
    assert "retrieve: computing" in tried.err
    assert "index: computing" not in tried.err
    shell(f"git commit -qam k5 && git branch after && git clone -q . {tmp_path / 'fresh'}")
    diff = shell("dvc metrics diff origin/before origin/after --md", tmp_path / "fresh").out
    assert "systems.baseline.correctness" in diff
    assert len(diff.splitlines()) < 40
    shell("dvc plots diff origin/before origin/after --out plots", tmp_path / "fresh")
    assert "hybrid_strict" in (tmp_path / "fresh/plots/index.html").read_text()

    # Labels that are given after an experiment outlive its being applied, and DVC's files still count as ours.
    label_all("ann")
    shell("git add -A && git commit -qm labels && dvc exp save -n early")
    label_all("bob")
    given = Path("data/labels.jsonl").read_text()
    shell("dvc exp apply early && dvc exp apply early")
    assert '"bob"' not in Path("data/labels.jsonl").read_text()
    done = judgelab("gate")
    assert (done.status, "Restored" in done.err, Path("data/labels.jsonl").read_text()) == (0, True, given)
    Path("reports/.judgelab/written.v1").write_text("index.html results 0\nmetrics.json results 0\n")
    shell("git stash -q && git checkout -q before && dvc checkout")
    assert judgelab("run").status == 0


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_makes_a_study_that_runs(clone, tmp_path, source):
    venv, study = tmp_path / "venv", tmp_path / "study"
    if source == "wheel":
        shell(f"python -m build --wheel --no-isolation --outdir {tmp_path / 'dist'}")
    package = next((tmp_path / "dist").glob("*.whl")) if source == "wheel" else f"git+file://{clone}"
    shell(f"python -m venv --without-pip {venv}")
    site = next(venv.glob("lib/*/site-packages"))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))  # its libraries, but not its judgelab
    shell(f"{venv}/bin/python -m pip install -q --no-deps --no-build-isolation --ignore-installed {package}", tmp_path)
    inputs = write_inputs(tmp_path)
    options = f"--documents {inputs['world.documents']} --questions {inputs['questions.file']}"
    settings = "generate=lexical judge=lexical variants.only.retrieve.k=1"
    shell(f"PATH={venv}/bin:$PATH; judgelab init study {options} {settings} && cd study && dvc repro", tmp_path)
    assert str(site) in shell(f'{venv}/bin/python -c "import judgelab; print(judgelab.__file__)"', study).out
    assert json.loads((study / "reports/metrics.json").read_text())["systems"]["only"]["correctness"] == 1


def test_a_time_limit_may_be_infinite(here, monkeypatch):
    app = ["--app", f"{ROOT}/examples/bot.py:answer", "--questions", ROOT / "examples/questions.csv"]
    assert judgelab("init", "study", *app, "judge=lexical", "app.timeout=inf").status == 0
    monkeypatch.chdir("study")
    for name in ["plan", *stages_needed("generate", set())]:
        shell(f"python stages/{name}.py")
    assert set(pl.read_parquet("data/records.parquet")["status"]) == {"ok"}
