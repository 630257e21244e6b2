"""A study in a clone, a worktree or a CI runner uses that checkout's files."""

import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from ruamel.yaml import YAML

from judgelab.core.user_code import source_files
from judgelab.pipeline.config import read_params
from tests.studies import ROOT, judgelab, shell, write_files, write_inputs, write_lines
from tests.test_docs import blocks

APP = {
    "bot.py": "from shop.facts import reply\n\ndef answer(question):\n    return reply(question)\n",
    "src/shop/__init__.py": "",
    "src/shop/facts.py": "def reply(question):\n    return f'It costs {question.split()[-1][:-1]}0 euros.'\n",
}
INIT = ["init", "study", "--app", "bot.py:answer", "--questions", "q.jsonl", "judge=lexical"]
BROKEN = {"src/shop/facts.py": "def reply(question):\n    return 'It is free.'\n"}


@pytest.fixture
def project(here, monkeypatch):
    monkeypatch.delenv("JUDGELAB_CACHE")
    write_files(APP)
    write_lines("q.jsonl", [{"question": f"What is item {n}?", "reference": f"{n}0 euros"} for n in range(1, 41)])
    shell("git init -q -b main")
    assert judgelab(*INIT, "judge.metrics=[correctness]").status == 0
    return here


def correctness(study):
    return json.loads((study / "reports/metrics.json").read_text())["systems"]["app"]["correctness"]


def test_both_recipes_for_ci_fail_a_change_that_breaks_the_application(project, tmp_path):
    page = ROOT / "docs/gating.md"
    job = YAML().load(blocks(page, "yaml")[0][1])["jobs"]["gate"]
    *steps, with_remote = [step["run"] for step in job["steps"] if "run" in step and "pip install" not in step["run"]]
    (with_worktree,) = [code for _, code in blocks(page, "sh") if "git worktree" in code]
    shell(f"dvc remote add -d storage {tmp_path / 'remote'} && dvc repro && dvc push", project / "study")
    shell("git add -A && git commit -qm start && git checkout -qb change")
    write_files(BROKEN)
    shell(f"git commit -qam break && git clone -q . {tmp_path / 'runner'}")
    write_files(APP)  # the runner must not see this

    study = tmp_path / "runner" / job["defaults"]["run"]["working-directory"]
    # As after `pip install -e .`, the runner's checkout can be imported from anywhere.
    ci = {"GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"), "RUNNER_TEMP": str(tmp_path)}
    ci["PYTHONPATH"] = str(tmp_path / "runner/src")
    shell(" && ".join(steps), study, **ci)
    assert "worse" in (tmp_path / "summary.md").read_text()
    for recipe in (with_remote, f"set -e\n{with_worktree}"):
        done = shell(recipe, study, check=False, **ci)
        assert (done.status, bool(re.search(r"FAIL .* -100\.0", done.out))) == (1, True), done

    # A run that fails, at any point, leaves nothing that a gate would pass.
    write_files({"bot.py": "raise ImportError('no')"}, tmp_path / "runner")
    assert shell("dvc repro", study, check=False).status
    for command in ("gate", "compare origin/main", "gate app"):
        done = shell(f"judgelab {command}", study, check=False)
        assert (done.status, "failed, was stopped" in done.err) == (2, True)
    shell("git commit -qam 'a lock that is behind'", study)
    assert "from a run that failed" in shell("judgelab gate HEAD", study, check=False).err


def test_init_writes_paths_from_the_study(here, tmp_path):
    write_inputs()
    write_files({"pkg/judges.py": "", "bm25/x": "", "data/labels.jsonl": "", "../outside.py": ""})
    shell("git init -q")
    options = ["--documents", here / "docs", "--questions", "questions.jsonl", "judge.backend=custom"]
    options += ["judge.custom.target=pkg/judges.py:grade", f"arena.judge.target={tmp_path}/outside.py:pick"]
    assert judgelab("init", "evals/study", *options).status == 0
    config = read_params(Path("evals/study"))
    assert str(here) not in Path("evals/study/params.yaml").read_text()
    assert (config.world.documents, config.questions.file) == ("../../docs", "../../questions.jsonl")
    assert (config.judge.custom.target, config.labels.file) == ("../../pkg/judges.py:grade", "data/labels.jsonl")
    assert (config.retrieve.method, config.arena.judge.target) == ("bm25", f"{tmp_path}/outside.py:pick")


def test_a_module_of_the_project_is_found_from_the_study(project, monkeypatch):
    write_files({"web/__init__.py": "", "web/chat.py": "from .rules import answer\n", "web/rules.py": APP["bot.py"]})
    assert judgelab("init", "other", "--app", "web.chat:answer", *INIT[4:]).status == 0
    shell("judgelab run", "other")
    assert correctness(project / "other") == 1


def test_absolute_paths_of_an_older_study_lead_to_this_checkout(project, tmp_path, monkeypatch):
    params = project / "study/params.yaml"
    portable = params.read_text()
    params.write_text(portable.replace("../", f"{project}/") + "# My note.\n")
    shell(f"git add -A && git commit -qm start && git worktree add -qd {tmp_path / 'before'}")
    write_files(BROKEN | {"bot.py": APP["bot.py"].replace("reply(question)", "'No.'")})
    done = shell("judgelab run", tmp_path / "before/study")
    assert ("--upgrade" in done.err, correctness(tmp_path / "before/study")) == (True, 1)

    shutil.move(project, tmp_path / "moved")
    monkeypatch.chdir(tmp_path / "moved")
    assert "app.target" in judgelab("init", "study", "--upgrade").out
    assert YAML().load(Path("study/params.yaml")) == YAML().load(portable)
    assert Path("study/params.yaml").read_text().endswith("# My note.\n")


def test_an_editable_install_of_another_checkout_gives_way_to_this_one(project, tmp_path, monkeypatch):
    shell(f"mkdir libs && mv src libs/core && git add -A && git commit -qm start && git clone -q . {tmp_path / 'b'}")
    monkeypatch.syspath_prepend(project / "libs/core")
    monkeypatch.chdir(tmp_path / "b/study")
    assert source_files("../bot.py:answer")[-1] == tmp_path / "b/libs/core/shop/facts.py"


def test_an_adopted_path_is_relative(project, monkeypatch):
    monkeypatch.chdir("study")
    shutil.copy("../q.jsonl", "../more.jsonl")
    assert judgelab("run", f"questions.file={project}/more.jsonl", "--adopt").status == 0
    assert "file: ../more.jsonl" in Path("params.yaml").read_text()
    assert pl.read_parquet("data/records.parquet").height == 40


def test_upgrade_keeps_edits_to_stages_and_says_so(project):
    graph = Path("study/dvc.yaml").read_text()
    edited = graph.replace("cmd: python stages/judge.py", "cmd: nice python stages/judge.py  # mine")
    edited = edited.replace("[data/plan/judge.json, ", "[data/plan/judge.json, mine.parquet, ")
    Path("study/dvc.yaml").write_text(edited.replace(", persist: true", "").replace(", data/judging.parquet]", "]"))
    write_files({"study/stages/judge.py": "# Mine.\n"})
    Path("study/stages/audit.py").unlink()
    done = judgelab("init", "study", "--upgrade")
    assert "Kept your edits to study/stages/judge.py" in done.out and "Added study/stages/audit.py" in done.out
    assert Path("study/stages/judge.py").read_text() == "# Mine.\n"
    assert YAML(typ="safe").load(Path("study/dvc.yaml")) == YAML(typ="safe").load(edited)
    assert "# mine" in Path("study/dvc.yaml").read_text()


def test_a_new_study_outside_any_repository_takes_input_from_one(project, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert judgelab("init", "study", "--records", ROOT / "examples/logs.csv").status == 0
    assert Path(read_params(Path("study")).world.records) == ROOT / "examples/logs.csv"


@pytest.mark.parametrize("marker", ["config.json", "modules.json", "adapter_config.json"])
def test_init_finds_a_models_folder_from_the_working_directory(project, marker):
    write_files({f"tuned/{marker}": "{}"})
    assert judgelab("init", "other", *INIT[2:], "judge.relevance.embedder=tuned").status == 0
    assert read_params(Path("other")).judge.relevance.embedder == "../tuned"
