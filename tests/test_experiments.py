"""Every experiment runs at its smallest size, and docs/findings.md has every finding."""

import pytest

from benchmarks.findings.__main__ import FINDINGS, PAGE
from benchmarks.findings.finding import run
from tests.studies import ROOT

EXPERIMENTS = sorted(file.stem for file in (ROOT / "conf/experiment").glob("*.yaml"))
SMALLEST = "world.towns=4 generate.trials=1 questions.limit=12"


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_scores_every_variant(here, name):
    sweep = "-m retrieve.k=2,3 " * (name == "grid")
    tables = run(f"{sweep}experiment={name} {SMALLEST}")
    assert set(tables["leaderboard"].drop_nulls("estimate")["system"]) == set(tables["records"]["system"]) != set()


def test_the_page_has_every_finding_and_every_experiment():
    page = PAGE.read_text(encoding="utf-8")
    assert [finding.claim for finding in FINDINGS if finding.claim not in page] == []
    assert [name for name in EXPERIMENTS if f"experiment={name}" not in page] == []
