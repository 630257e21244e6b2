"""Imports point one way, and starting up loads nothing heavy."""

import ast
import subprocess
import sys

import pytest

from tests.studies import ROOT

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
