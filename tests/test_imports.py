"""Imports point one way, and starting up loads nothing heavy."""

import ast
import re
import subprocess
import sys
from collections import defaultdict

import polars as pl
import pytest

from tests.studies import ROOT, judgelab, shell, write_inputs

LEXICAL = ["generate=lexical", "judge=lexical"]

# Each package imports only those before it.
LAYERS = """stats core text tables models rag graders arena auditing evalsets analysis labelling induction worlds report
    pipeline cli"""
LEVEL = {package: level for level, package in enumerate(LAYERS.split())}


def imports(package):
    for file in (ROOT / "judgelab" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from ((file.name, f"{node.module}.{alias.name}".split(".")) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((file.name, alias.name.split(".")) for alias in node.names)


def test_every_package_has_a_layer():
    assert {file.parent.name for file in ROOT.glob("judgelab/*/__init__.py")} == set(LEVEL)


@pytest.mark.parametrize("package", LEVEL)
def test_imports_point_down(package):
    ours = {(file, name[1]) for file, name in imports(package) if name[0] == "judgelab" and name[1] != package}
    assert {(file, target) for file, target in ours if LEVEL.get(target, LEVEL["cli"]) > LEVEL[package]} == set()


@pytest.mark.parametrize("package", sorted(set(LEVEL) - {"pipeline"}))
def test_only_the_pipeline_knows_dvc_and_hydra(package):
    assert {name[0] for _, name in imports(package)}.isdisjoint({"dvc", "hydra", "omegaconf"})


def test_help_loads_nothing_heavy():
    code = "import sys, judgelab.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"polars", "numpy", "pydantic", "hydra", "matplotlib"}.isdisjoint(loaded)


def test_only_one_module_outside_the_worlds_imports_them():
    outside = [found for package in set(LEVEL) - {"worlds"} for found in imports(package)]
    importers = {file for file, name in outside if name[:2] == ["judgelab", "worlds"]}
    assert importers == {"simulation.py"}


def test_a_real_study_holds_and_loads_nothing_of_the_simulator(here):
    write_inputs()
    assert judgelab("init", "study", "--documents", "docs", "--questions", "questions.jsonl", *LEXICAL).status == 0
    code = "import sys; from judgelab.cli.main import app; app(standalone_mode=False); print(*sys.modules)"
    loaded = shell(f'python -c "{code}" run variants.only.retrieve.method=bm25', "study").out
    assert "judgelab.pipeline.stages.report" in loaded
    assert "judgelab.worlds" not in loaded
    files = [file for file in (here / "study").rglob("*") if file.is_file() and "/." not in str(file.relative_to(here))]
    texts = {f.name: str(pl.read_parquet_schema(f)) if f.suffix == ".parquet" else f.read_text() for f in files}
    assert {"params.yaml", "records.parquet", "index.html"} <= texts.keys()
    assert [name for name, text in texts.items() if re.search(r"(?i)\b(varn|orrin|towns?|simulator)\b", text)] == []


def test_no_name_means_two_things():
    """Modules of one kind, such as two worlds, use one name for one meaning. Commands are named as the API is."""
    alike = """Params plan run READS_RUN METRICS FORMATS SECTION ENGLISH MULTILINGUAL embed
        build_corpus build_questions read_question simulate_answers"""
    homes = defaultdict(list)
    for file in (ROOT / "judgelab").rglob("*.py"):
        for node in ast.parse(file.read_text()).body:
            if isinstance(node, ast.ClassDef) or (isinstance(node, ast.FunctionDef) and file.parent.name != "cli"):
                homes[node.name].append(file.name)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and not ast.unparse(node.value).startswith("TypeVar"):
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                for name in re.findall(r"\w+", ast.unparse(target)):
                    homes[name].append(file.name)
    public = {name: files for name, files in homes.items() if not name.startswith("_") and name not in alike.split()}
    assert {name: files for name, files in public.items() if len(files) > 1} == {}
